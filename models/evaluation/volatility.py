"""The volatility label, and the HAR baseline that a model has to beat."""

import numpy as np

FLOOR = 1e-4
RANGE_SPANS = (1, 5, 22, 66)
RETURN_SPANS = (5, 22, 66)
HAR_FEATURES = len(RANGE_SPANS + RETURN_SPANS)


def log_volatility(returns: np.ndarray) -> np.ndarray:
    """Equation 6, floored so that an unchanged price has a finite label. NaN stays NaN."""
    labels: np.ndarray = np.log(np.maximum(np.abs(returns), FLOOR))
    return labels


def har_features(ranges: np.ndarray, returns: np.ndarray) -> np.ndarray:
    """(tickers, days, 7) logs of the mean high-low range and mean absolute return over the days *before* each day.

    Both inputs are (tickers, days), with NaN where there is no value. A span that holds none gives NaN.
    """
    means = [trailing_mean(ranges, span) for span in RANGE_SPANS]
    means += [trailing_mean(np.abs(returns), span) for span in RETURN_SPANS]
    return log_volatility(np.stack(means, axis=-1))


def har_forecast(fit_features: np.ndarray, fit_labels: np.ndarray, features: np.ndarray) -> np.ndarray:
    """A linear fit on one set of samples, applied to another. A missing feature takes its mean in the first."""
    means = np.nan_to_num(np.ma.masked_invalid(fit_features).mean(axis=0).filled(0))
    weights, *_ = np.linalg.lstsq(np.nan_to_num(fit_features - means), fit_labels - fit_labels.mean())
    forecast: np.ndarray = fit_labels.mean() + np.nan_to_num(features - means) @ weights
    return forecast


def trailing_mean(values: np.ndarray, span: int) -> np.ndarray:
    """(tickers, days): the mean of the finite values of the `span` days before each day; NaN where there is none."""

    def trailing_sum(terms: np.ndarray) -> np.ndarray:
        before = np.pad(terms.cumsum(axis=1), ((0, 0), (span + 1, 0)))
        total: np.ndarray = before[:, span:-1] - before[:, : -span - 1]
        return total

    counts = trailing_sum(np.isfinite(values))
    return np.where(counts > 0, trailing_sum(np.nan_to_num(values)) / np.maximum(counts, 1), np.nan)
