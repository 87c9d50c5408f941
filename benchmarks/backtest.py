"""From the weights of 500 tickers on 2,500 days to daily returns after costs and their measures, beside vectorbt.

vectorbt gets each day as two bars, the open and the close, and is compiled before it is timed.
"""

from functools import partial

import numpy as np
import pandas as pd
import vectorbt

from benchmarks.timing import Comparison, race
from models.trading import performance
from models.trading.profit import Costs, round_trips
from models.trading.strategies import strategy_weights

DAYS, TICKERS = 2500, 500
COSTS = Costs(each_way_bps=5, borrow_bps=0)  # vectorbt has no fee for borrowing.
INVESTED = 0.9  # The rest pays the fees, or vectorbt would cut the last order short.
TOLERANCE = 1e-6  # Of the capital, in a day.


def run(_: object) -> list[Comparison]:
    rng = np.random.default_rng(0)
    opens = 100 * np.exp(rng.normal(0, 0.02, (DAYS, TICKERS)).cumsum(axis=0))
    moves, p_up = rng.normal(0, 0.015, opens.shape), rng.beta(20, 20, opens.shape)
    log_volatility = rng.normal(-4.5, 0.3, opens.shape)
    weights = {
        name: INVESTED * strategy_weights(name, p_up, log_volatility, 0 * p_up, long_only=False)
        for name in ("rank", "scaled")
    }
    return [_compare(name, own, opens, opens * (1 + moves)) for name, own in weights.items()]


def _compare(strategy: str, weights: np.ndarray, opens: np.ndarray, closes: np.ndarray) -> Comparison:
    _vectorbt(weights[:5], opens[:5], closes[:5])
    ours, peer = race(partial(_ours, weights, opens, closes), partial(_vectorbt, weights, opens, closes))
    np.testing.assert_allclose(ours.result[0], peer.result[0], atol=TOLERANCE)
    np.testing.assert_allclose(ours.result[1:], peer.result[1:], rtol=1e-3)
    details = {"seconds": ours.seconds, "peer_seconds": peer.seconds}
    return Comparison(f"{TICKERS} tickers, {DAYS:,} days, {strategy}", "vectorbt", peer.seconds / ours.seconds, details)


def _ours(weights: np.ndarray, opens: np.ndarray, closes: np.ndarray) -> tuple[object, ...]:
    net = round_trips(weights, closes / opens - 1, COSTS).daily_net
    return net, performance.sharpe(net), performance.drawdowns(net).min()


def _vectorbt(weights: np.ndarray, opens: np.ndarray, closes: np.ndarray) -> tuple[object, ...]:
    prices, targets = (
        pd.DataFrame(np.stack(pair, axis=1).reshape(-1, TICKERS)) for pair in ((opens, closes), (weights, 0 * weights))
    )
    portfolio = vectorbt.Portfolio.from_orders(
        prices,
        targets,
        size_type="targetpercent",
        fees=COSTS.each_way_bps / 10_000,
        init_cash=1e9,
        cash_sharing=True,
        group_by=True,
    )
    net = pd.Series(np.append(1e9, portfolio.value().to_numpy()[1::2])).pct_change()[1:]
    returns = net.vbt.returns(freq="1D", year_freq="1D")
    return net.to_numpy(), returns.sharpe_ratio(), returns.max_drawdown()
