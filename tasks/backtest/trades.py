"""The trades of the paper's rule and of its baselines. Each predicted ticker has an equal share of the capital."""

import numpy as np
import pandas as pd

from models.trading.profit import round_trip_cost

STRATEGIES = {"gated": "the paper's rule", "sentiment_sign": "sign of sentiment", "hold_all": "hold everything"}


def make_trades(predictions: pd.DataFrame, cost_bps: float) -> pd.DataFrame:
    """A position is opened at the open and closed at the close, so the overnight gap earns nothing.

    `hold_all` never sells: it keeps the gap, and pays nothing. On a day with no bar no order is filled.
    """
    unit = 1 / predictions.groupby("day").ticker.transform("size")
    intraday = predictions.open_to_close

    def round_trips(direction: pd.Series) -> pd.DataFrame:
        weight = direction * unit
        return _trades(predictions, weight, intraday, round_trip_cost(weight, intraday, cost_bps))

    by_strategy = {
        "gated": round_trips(predictions.position),
        "sentiment_sign": round_trips(np.sign(predictions.tone.round(6))),
        "hold_all": _trades(predictions, unit, predictions.close_to_close.fillna(intraday), 0.0),
    }
    return pd.concat([trades.assign(strategy=name) for name, trades in by_strategy.items()], ignore_index=True)


def _trades(predictions: pd.DataFrame, weight: pd.Series, returns: pd.Series, cost: object) -> pd.DataFrame:
    trades = predictions[["ticker", "day"]].assign(weight=weight, gross_return=weight * returns, cost=cost)
    return trades[(weight != 0) & returns.notna()]
