import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, matthews_corrcoef, mean_squared_error

from models.evaluation.bootstrap import Estimate
from models.evaluation.scores import Scorer
from models.evaluation.volatility import har_features, har_forecast, log_volatility


@pytest.mark.parametrize("seed", range(3))
def test_scores_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    day, up, volatility = rng.integers(40, size=500), rng.integers(2, size=500), rng.normal(size=500)
    p_up, forecast = 0.3 * up + 0.7 * rng.random(500), volatility + rng.normal(0, 0.5, 500)
    scorer = Scorer(day, up, volatility, seed)

    assert scorer.accuracy(p_up)[0] == pytest.approx(accuracy_score(up, p_up > 0.5))
    assert scorer.mcc(p_up)[0] == pytest.approx(matthews_corrcoef(up, p_up > 0.5))
    assert scorer.mse(forecast)[0] == pytest.approx(mean_squared_error(volatility, forecast))
    assert scorer.mcc(np.stack([p_up, np.ones(500)])) == pytest.approx(scorer.mcc(p_up) / 2)
    assert Estimate.of(scorer.mse(np.zeros(500)) - scorer.mse(forecast)).low > 0


def test_one_coin_toss_a_day_for_many_stocks_is_seldom_taken_for_an_edge():
    rng, day, zeros = np.random.default_rng(0), np.repeat(np.arange(60), 50), np.zeros(3000)
    tosses = [(rng.integers(2, size=60)[day], rng.random(60)[day]) for _ in range(20)]
    assert sum(Estimate.of(Scorer(day, up, zeros, 0).mcc(p_up)).low > 0 for up, p_up in tosses) <= 2


def test_an_unchanged_price_has_a_finite_label():
    assert log_volatility(np.array([0, -0.01])) == pytest.approx(np.log([1e-4, 0.01]))


def test_har_features_are_trailing_means_that_end_the_day_before():
    rng = np.random.default_rng(0)
    ranges, returns = np.where(rng.random((2, 3, 90)) < 0.1, np.nan, rng.uniform(0.01, 0.05, (2, 3, 90)))
    spans = [(ranges, 1), (ranges, 5), (ranges, 22), (ranges, 66), (returns, 5), (returns, 22), (returns, 66)]
    plain = [pd.DataFrame(values.T).rolling(span, min_periods=1).mean().shift().T for values, span in spans]
    np.testing.assert_allclose(har_features(ranges, -returns), np.log(np.stack(plain, axis=-1)))


def test_har_recovers_a_linear_law_and_fills_missing_features_with_their_mean():
    features = np.random.default_rng(0).normal(size=(50, 2))
    labels = features @ [1, -2] + 3
    forecast = har_forecast(features, labels, np.array([[1, 1], [np.nan, np.nan]]))
    assert forecast == pytest.approx([2, labels.mean()])
