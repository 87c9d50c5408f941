"""How good a strategy's (days,) returns are. There is no risk-free rate, as in the paper."""

import numpy as np
from scipy import stats

from models.evaluation.bootstrap import DayBootstrap, Estimate, ratio
from models.trading.profit import TRADING_DAYS_A_YEAR, Trades

ANNUAL = TRADING_DAYS_A_YEAR**0.5


def equity(returns: np.ndarray) -> np.ndarray:
    return np.cumprod(1 + returns)


def drawdowns(returns: np.ndarray) -> np.ndarray:
    """How far below its peak the capital is, as a negative share. The starting capital counts as a peak."""
    return np.asarray(equity(returns) / np.maximum.accumulate(equity(returns)).clip(min=1) - 1)


def sharpe(returns: np.ndarray) -> float | None:
    """The mean over the standard deviation, by the day. None where the returns don't vary, as with no trades."""
    return float(returns.mean() / returns.std(ddof=1)) if np.ptp(returns) > 0 else None


def annual_sharpe(returns: np.ndarray, bootstrap: DayBootstrap) -> Estimate | None:
    def of_totals(total: np.ndarray, total_of_squares: np.ndarray, days: np.ndarray) -> np.ndarray:
        variance = np.maximum(total_of_squares - total**2 / days, 0) / (days - 1)
        return ratio(total / days * ANNUAL, np.sqrt(variance))

    return (
        None if sharpe(returns) is None else bootstrap.estimate(of_totals, returns, returns**2, np.ones_like(returns))
    )


def annual_sortino(returns: np.ndarray) -> float | None:
    downside = np.sqrt(np.mean(returns.clip(max=0) ** 2))
    return float(returns.mean() / downside * ANNUAL) if downside > 0 else None


def deflated_sharpe(returns: np.ndarray, variants: int) -> float | None:
    """The probability that the Sharpe ratio beats the best of so many variants that have no edge.

    It is the deflated Sharpe ratio of Bailey and López de Prado, with the variants' spread taken from that null.
    """
    if (observed := sharpe(returns)) is None:
        return None
    tops = stats.norm.ppf([1 - 1 / variants, 1 - 1 / (variants * np.e)]) if variants > 1 else np.zeros(2)
    luck = tops @ [1 - np.euler_gamma, np.euler_gamma] / np.sqrt(len(returns) - 1)
    variance = 1 - stats.skew(returns) * observed + (stats.kurtosis(returns) + 2) / 4 * observed**2
    return float(stats.norm.cdf((observed - luck) * np.sqrt((len(returns) - 1) / max(variance, 1e-12))))


def activity(trades: Trades) -> dict[str, float | None]:
    """Exposure and turnover are daily means. A hit is a trade that made money before costs."""
    count = np.count_nonzero(trades.weight)
    return {
        "trades": count,
        "hit_rate": (trades.gross > 0).sum() / count if count else None,
        "exposure": np.abs(trades.weight).sum(axis=1).mean(),
        "turnover": trades.traded.sum(axis=1).mean(),
        "costs": trades.cost.sum(),
    }
