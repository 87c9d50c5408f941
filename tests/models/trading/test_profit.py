import bt
import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from models.evaluation.bootstrap import DayBootstrap
from models.trading import performance
from models.trading.profit import Costs, delayed, round_trips
from models.trading.skill import calibration, rank_correlation, returns_by_quantile
from models.trading.strategies import strategy_weights


class OrderShares(bt.Algo):
    """Buys each weight's worth of shares at an open, and sells all at the close."""

    def __init__(self, weights):
        super().__init__()
        self.weights = weights

    def __call__(self, target):
        capital = target.value
        for ticker, security in target.children.items():
            is_open = target.now in self.weights.index
            security.transact(
                capital * self.weights.loc[target.now, ticker] / security.price if is_open else -security.position
            )
        return True


@pytest.mark.parametrize(("seed", "strategy"), [(0, "gated"), (1, "rank"), (2, "scaled")])
def test_profits_agree_with_bt(seed, strategy):
    rng, shape, bps = np.random.default_rng(seed), (25, 6), 5 * (seed + 1)
    p_up, log_volatility = rng.random(shape), rng.normal(-4.5, 0.5, shape)
    weights = strategy_weights(strategy, p_up, log_volatility, rng.integers(-1, 2, shape), long_only=False)
    steps = 100 * np.exp(rng.normal(0, 0.02, (2 * shape[0], shape[1])).cumsum(axis=0))
    prices = pd.DataFrame(steps, pd.date_range("2024-01-01", periods=len(steps)), list("ABCDEF"))
    orders = OrderShares(pd.DataFrame(weights, prices.index[::2], prices.columns))
    engine = bt.Backtest(
        bt.Strategy("theirs", [orders], [bt.Security(name) for name in prices]),
        prices,
        initial_capital=1e6,
        commissions=lambda shares, price: abs(shares) * price * bps / 10_000,
        integer_positions=False,
    )
    engine.run()

    ours = round_trips(weights, steps[1::2] / steps[::2] - 1, Costs(bps, borrow_bps=0))
    assert performance.equity(ours.daily_net) == pytest.approx(
        engine.strategy.values[prices.index[1::2]].to_numpy() / 1e6
    )


def test_only_a_short_position_pays_for_borrowing():
    trades = round_trips(np.array([[0.5, -0.5]]), np.zeros((1, 2)), Costs(0, borrow_bps=252))
    assert trades.cost[0] == pytest.approx([0, 0.5e-4])


def test_a_delay_moves_orders_to_the_next_day():
    assert delayed(np.array([[1.0], [2.0]])).tolist() == [[0], [1]]


def test_drawdown_is_measured_from_the_starting_capital():
    assert performance.drawdowns(np.array([-0.1, -1 / 6])).min() == pytest.approx(-0.25)


def test_the_sharpe_ratio_is_the_annualised_mean_over_the_deviation():
    returns = np.random.default_rng(0).normal(0.005, 0.01, 200)
    sharpe = performance.annual_sharpe(returns, DayBootstrap(200, seed=0))
    assert sharpe.value == pytest.approx(returns.mean() / returns.std(ddof=1) * 252**0.5)
    assert 0 < sharpe.low < sharpe.value < sharpe.high
    assert performance.annual_sortino(np.array([0.03, -0.01])) == pytest.approx(0.01 / 0.00005**0.5 * 252**0.5)


def test_the_best_of_many_lucky_variants_passes_alone_but_not_once_deflated():
    tries = np.random.default_rng(0).normal(0, 0.01, (40, 100, 250))
    winners = [max(variants, key=performance.sharpe) for variants in tries]
    assert np.mean([performance.deflated_sharpe(returns, 1) > 0.95 for returns in winners]) > 0.9
    assert np.mean([performance.deflated_sharpe(returns, 100) > 0.95 for returns in winners]) <= 0.05


def test_ranking_and_calibration_of_true_probabilities():
    rng = np.random.default_rng(0)
    p_up = np.where(rng.random((200, 50)) < 0.1, np.nan, rng.uniform(0.2, 0.8, (200, 50)))
    returns = np.where(rng.random(p_up.shape) < p_up, 1, -1) * rng.random(p_up.shape)
    plain = np.mean([spearmanr(*day, nan_policy="omit").statistic for day in zip(p_up, returns, strict=True)])
    means = [mean for *_, mean in returns_by_quantile(p_up, returns)]

    assert rank_correlation(p_up, returns, DayBootstrap(200, 0)).value == pytest.approx(plain)
    assert (len(means), means) == (5, sorted(means))
    assert max(abs(said - rose) for *_, said, rose in calibration(p_up, returns)) < 0.05
