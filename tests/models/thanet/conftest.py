import numpy as np
import pytest

from tests.models.thanet.synthetic import make_samples, opinionated_network, stocknet_day_lengths


@pytest.fixture
def samples():
    rng = np.random.default_rng(0)
    return make_samples(stocknet_day_lengths(tickers=30, days=10, rng=rng), width=12, rng=rng)


@pytest.fixture
def everything(samples):
    return np.arange(len(samples.windows))


@pytest.fixture
def network(samples):
    return opinionated_network(samples, hidden=8, rng=np.random.default_rng(1))
