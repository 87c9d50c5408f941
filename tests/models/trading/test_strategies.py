import numpy as np
import pytest

from models.trading.strategies import gated_positions, strategy_weights

NAN = np.nan


def test_the_rule_trades_only_confident_and_calm_predictions():
    p_up = np.array([0.8, 0.2, 0.7, 0.31, 0.9, 0.1])
    log_volatility = np.array([-5, -4, -5, -5, -3.9, -6.1])
    assert gated_positions(p_up, log_volatility, 0.7, -5, 1).tolist() == [1, -1, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("strategy", "p_up", "long_only", "expected"),
    [
        ("gated", [0.8, 0.2, 0.5, NAN], False, [1 / 3, -1 / 3, 0, 0]),
        ("gated", [0.8, 0.2, 0.5, NAN], True, [1 / 3, 0, 0, 0]),
        ("rank", [0.52, 0.51, 0.53, NAN], False, [0, -0.5, 0.5, 0]),
        ("rank", [0.5, 0.5, 0.5, 0.5], False, [0, 0, 0, 0]),
        ("rank", [0.9, NAN, NAN, NAN], False, [0, 0, 0, 0]),
        ("scaled", [0.6, 0.4, 0.5, NAN], False, [2 / 3, -1 / 3, 0, 0]),
    ],
)
def test_each_strategy_gives_its_weights(strategy, p_up, long_only, expected):
    p_up, log_volatility = np.array([p_up]), np.log([[0.01, 0.02, 0.01, 0.01]])
    position = np.where(np.isnan(p_up), NAN, gated_positions(np.nan_to_num(p_up), log_volatility, 0.7, -4.3, 1))
    assert strategy_weights(strategy, p_up, log_volatility, position, long_only)[0] == pytest.approx(expected)
