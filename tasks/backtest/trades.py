"""The trades of each strategy and baseline, from predictions and what their days returned."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from models.trading.profit import Costs, Trades, holdings, round_trips
from models.trading.strategies import Strategy, one_unit_each, strategy_weights
from storage.settings import Trading

STRATEGIES: dict[Strategy, str] = {
    "gated": "the paper's rule",
    "rank": "long-short by rank",
    "scaled": "volatility scaling",
}
BASELINES = {"sentiment_sign": "sign of sentiment", "hold_all": "hold everything"}
NAMES: dict[str, str] = {**{str(name): label for name, label in STRATEGIES.items()}, **BASELINES}
HELD_THROUGH_DAYS = 20  # `hold_all` keeps a ticker this long after its last prediction, so that a halt is scored.


@dataclass(frozen=True)
class Record:
    """Days by tickers. NaN where there is no prediction, or no bar."""

    days: pd.DatetimeIndex
    tickers: pd.Index
    kinds: np.ndarray
    """Of each prediction: live, replayed or held out; else empty."""
    p_up: np.ndarray
    log_volatility: np.ndarray
    position: np.ndarray
    tone: np.ndarray
    open_to_close: np.ndarray
    since_last_close: np.ndarray

    @classmethod
    def of(cls, rows: pd.DataFrame) -> "Record":
        (day, days), (ticker, tickers) = (pd.factorize(rows[name], sort=True) for name in ("day", "ticker"))

        def spread(values: np.ndarray, fill: object) -> np.ndarray:
            cells = np.full((len(days), len(tickers)), fill, values.dtype)
            cells[day, ticker] = values
            return cells

        numbers = ("p_up", "log_volatility", "position", "tone", "open_to_close", "since_last_close")
        grids = {name: spread(rows[name].to_numpy(float, na_value=np.nan), np.nan) for name in numbers}
        return cls(days, tickers, spread(rows.kind.fillna("").to_numpy("U8"), ""), **grids)


def costs_of(trading: Trading) -> Costs:
    return Costs(trading.commission_bps + trading.spread_bps / 2, trading.borrow_bps)


def make_trades(record: Record, trading: Trading) -> dict[str, Trades]:
    weights: dict[str, np.ndarray] = {
        name: strategy_weights(name, record.p_up, record.log_volatility, record.position, trading.long_only)
        for name in STRATEGIES
    }
    weights["sentiment_sign"] = one_unit_each(np.sign(record.tone.round(6)).clip(min=0 if trading.long_only else -1))
    is_held = pd.DataFrame(0 * record.p_up + 1).ffill(limit=HELD_THROUGH_DAYS).to_numpy()
    trades = {name: round_trips(own, record.open_to_close, costs_of(trading)) for name, own in weights.items()}
    return trades | {"hold_all": holdings(one_unit_each(is_held), record.since_last_close)}


def trade_rows(record: Record, trades: dict[str, Trades]) -> pd.DataFrame:
    def rows(name: str, own: Trades) -> pd.DataFrame:
        at = np.nonzero(own.weight)
        amounts = {"weight": own.weight[at], "gross_return": own.gross[at], "cost": own.cost[at]}
        return pd.DataFrame({"ticker": record.tickers[at[1]], "day": record.days[at[0]], "strategy": name, **amounts})

    return pd.concat([rows(name, own) for name, own in trades.items()], ignore_index=True)
