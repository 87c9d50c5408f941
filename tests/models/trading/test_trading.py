import numpy as np
import pytest

from models.evaluation.bootstrap import DayBootstrap
from models.trading.profit import max_drawdown, performance
from models.trading.rule import gated_positions


def test_the_rule_trades_only_confident_and_calm_predictions():
    p_up = np.array([0.8, 0.2, 0.7, 0.31, 0.9, 0.1])
    log_volatility = np.array([-5, -4, -5, -5, -3.9, -6.1])
    assert gated_positions(p_up, log_volatility, 0.7, -5, 1).tolist() == [1, -1, 0, 0, 0, 0]


def test_drawdown_is_measured_from_the_starting_capital():
    assert max_drawdown(np.array([-0.1, -1 / 6])) == pytest.approx(-0.25)


def test_a_strategy_that_never_trades_has_no_sharpe_ratio():
    result = performance(np.zeros(30), DayBootstrap(30, seed=0))
    assert (result.sharpe, result.is_profitable, result.total_return) == (None, False, 0)


def test_the_sharpe_ratio_is_the_annualised_mean_over_the_deviation():
    returns = np.random.default_rng(0).normal(0.005, 0.01, 200)
    result = performance(returns, DayBootstrap(200, seed=0))
    assert result.sharpe.value == pytest.approx(returns.mean() / returns.std(ddof=1) * 252**0.5)
    assert 0 < result.sharpe.low < result.sharpe.value < result.sharpe.high
    assert result.is_profitable


def test_a_few_lucky_days_prove_nothing():
    assert not performance(np.array([0.01, 0.02, 0.015, 0.01]), DayBootstrap(4, seed=0)).is_profitable
