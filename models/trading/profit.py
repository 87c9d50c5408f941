"""What positions earn, and how good the resulting daily returns are. All returns are shares of the day's capital."""

from dataclasses import dataclass

import numpy as np

from models.evaluation.bootstrap import DayBootstrap, Estimate, ratio

TRADING_DAYS_A_YEAR = 252


@dataclass(frozen=True)
class Performance:
    total_return: float
    max_drawdown: float
    sharpe: Estimate | None
    """Annualised. None where the returns don't vary, as when nothing was traded."""
    is_profitable: bool
    """Whether the whole interval of the Sharpe ratio lies above 0."""


def round_trip_cost(weight: np.ndarray, open_to_close: np.ndarray, cost_bps: float) -> np.ndarray:
    """Paid on what a position is worth at the open, and again on what it is worth at the close."""
    cost: np.ndarray = np.abs(weight) * (2 + open_to_close) * cost_bps / 10_000
    return cost


def max_drawdown(daily_returns: np.ndarray) -> float:
    """The deepest fall from a peak, as a negative share. The starting capital counts as a peak."""
    equity = np.cumprod(np.append(1, 1 + daily_returns))
    return float((equity / np.maximum.accumulate(equity) - 1).min())


def performance(daily_returns: np.ndarray, bootstrap: DayBootstrap) -> Performance:
    sharpe = None
    if np.ptp(daily_returns) > 0:
        sharpe = bootstrap.estimate(_annual_sharpe, daily_returns, daily_returns**2, np.ones_like(daily_returns))
    return Performance(
        total_return=float(np.prod(1 + daily_returns) - 1),
        max_drawdown=max_drawdown(daily_returns),
        sharpe=sharpe,
        is_profitable=sharpe is not None and bootstrap.shows_above_zero(sharpe),
    )


def _annual_sharpe(total: np.ndarray, total_of_squares: np.ndarray, days: np.ndarray) -> np.ndarray:
    """The mean over the standard deviation, with no risk-free rate, as in the paper; times the root of 252."""
    variance = np.maximum(total_of_squares - total**2 / days, 0) / (days - 1)
    return ratio(total / days * TRADING_DAYS_A_YEAR**0.5, np.sqrt(variance))
