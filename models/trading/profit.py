"""What weights earn. Arrays are (days, tickers), and all amounts are shares of the day's capital."""

from dataclasses import dataclass

import numpy as np

TRADING_DAYS_A_YEAR = 252


@dataclass(frozen=True)
class Costs:
    each_way_bps: float
    """Commission and half the spread."""
    borrow_bps: float
    """A year. A short position pays one trading day's share."""


@dataclass(frozen=True)
class Trades:
    weight: np.ndarray
    """0 where nothing was traded."""
    gross: np.ndarray
    cost: np.ndarray
    traded: np.ndarray
    """The value bought and sold."""

    @property
    def daily_gross(self) -> np.ndarray:
        return np.asarray(self.gross.sum(axis=1))

    @property
    def daily_net(self) -> np.ndarray:
        return np.asarray(self.daily_gross - self.cost.sum(axis=1))


def round_trips(weight: np.ndarray, open_to_close: np.ndarray, costs: Costs) -> Trades:
    """In at the open and out at the close, so the overnight gap earns nothing. With no bar, no order is filled."""
    weight, moves = weight * np.isfinite(open_to_close), np.nan_to_num(open_to_close)
    traded = np.abs(weight) * (2 + moves)
    cost = (traded * costs.each_way_bps - weight.clip(max=0) * costs.borrow_bps / TRADING_DAYS_A_YEAR) / 10_000
    return Trades(weight, weight * moves, cost, traded)


def holdings(weight: np.ndarray, since_last_close: np.ndarray) -> Trades:
    """Never sold, so they keep the overnight gap and pay nothing."""
    weight = weight * np.isfinite(since_last_close)
    return Trades(weight, weight * np.nan_to_num(since_last_close), np.zeros_like(weight), np.zeros_like(weight))


def delayed(weight: np.ndarray) -> np.ndarray:
    """The same orders, placed a day late."""
    return np.pad(weight, ((1, 0), (0, 0)))[:-1]
