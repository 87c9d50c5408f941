import subprocess
import sys

import numpy as np
import pytest

from models.complexity.stock import stock_complexity
from tests.models.complexity.plain import plain_complexity

SHORT_DAYS = (np.array([[0.7, 0.2, 0.1], [0.1, 0.2, 0.7], [0.3, 0.4, 0.3]], np.float32), np.array([0, 1, 3]))


@pytest.mark.parametrize("lookback", [4, 5, 10])
def test_agrees_with_the_libraries_sample_by_sample(lookback):
    rng = np.random.default_rng(lookback)
    offsets = np.append(0, rng.integers(1, 8, 12).cumsum())
    intents = rng.dirichlet(np.ones(3), offsets[-1])
    windows = rng.integers(-6, 12, (100, lookback)).clip(min=-1).astype(np.int32)
    prices = rng.integers(10, 14, (100, lookback, 4)).astype(float)
    prices[rng.random((100, lookback)) < 0.2] = np.nan

    inputs = (intents, offsets, windows, prices)
    np.testing.assert_allclose(stock_complexity(*inputs), plain_complexity(*inputs), atol=1e-9)


@pytest.mark.parametrize("price", [100.0, np.nan], ids=["equal closes", "halted for a week"])
def test_days_with_no_one_and_two_texts_have_finite_complexity(price):
    windows = np.array([[-1, -1, -1, 0, 1]], np.int32)
    complexity = stock_complexity(*SHORT_DAYS, windows, np.full((1, 5, 4), price))
    assert complexity.tolist() == [[0, 0, 0]]


def test_a_missing_bar_makes_no_pattern():
    rising = np.repeat([[[1.0], [2.0], [np.nan], [3.0], [4.0]]], 4, axis=2)
    assert stock_complexity(*SHORT_DAYS, np.zeros((1, 5), np.int32), rising)[0, 0] == 0


@pytest.mark.parametrize(("samples", "lookback"), [(0, 5), (3, 1), (3, 2)])
def test_too_little_to_rank_gives_zeros(samples, lookback):
    windows, prices = np.zeros((samples, lookback), np.int32), np.ones((samples, lookback, 4))
    np.testing.assert_array_equal(stock_complexity(*SHORT_DAYS, windows, prices), np.zeros((samples, 3)), strict=True)


def test_features_and_settings_need_no_torch(pytestconfig):
    modules = "models.complexity.stock, models.thanet.samples, models.curriculum.recipe"
    program = f"import sys, {modules}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], cwd=pytestconfig.rootpath, check=False).returncode == 0
