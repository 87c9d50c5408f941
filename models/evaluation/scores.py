"""How well direction and volatility were predicted, beside the baselines."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from models.evaluation.bootstrap import DayBootstrap, Estimate, ratio


@dataclass(frozen=True)
class Scores:
    days: int
    accuracy: Estimate
    always_up_accuracy: Estimate
    mcc: Estimate
    volatility_mse: Estimate
    baseline_mse: dict[str, Estimate]
    predicts_direction: bool
    """Whether the whole interval of the MCC lies above 0."""
    beaten_baselines: tuple[str, ...]
    """The volatility baselines whose error exceeds the model's over the whole interval of the paired difference."""


def score(
    day: np.ndarray,
    up: np.ndarray,
    volatility: np.ndarray,
    p_up: np.ndarray,
    forecast: np.ndarray,
    baselines: Mapping[str, np.ndarray],
    seed: int,
) -> Scores:
    """All arrays are (samples,): each sample's day, its two labels, the model's two outputs, and rival forecasts."""
    days, day_number = np.unique(day, return_inverse=True)
    bootstrap = DayBootstrap(len(days), seed)

    def per_day(values: np.ndarray) -> np.ndarray:
        return np.bincount(day_number, weights=values, minlength=len(days))

    def mean(values: np.ndarray) -> Estimate:
        return bootstrap.estimate(ratio, per_day(values), np.bincount(day_number))

    rose, said_up = up > 0.5, p_up > 0.5
    confusion = (rose & said_up, ~rose & ~said_up, ~rose & said_up, rose & ~said_up)
    mcc = bootstrap.estimate(matthews, *map(per_day, confusion))
    errors = (forecast - volatility) ** 2
    rivals = {name: (rival - volatility) ** 2 for name, rival in baselines.items()}
    return Scores(
        days=len(days),
        accuracy=mean(rose == said_up),
        always_up_accuracy=mean(rose),
        mcc=mcc,
        volatility_mse=mean(errors),
        baseline_mse={name: mean(rival) for name, rival in rivals.items()},
        predicts_direction=bootstrap.shows_above_zero(mcc),
        beaten_baselines=tuple(name for name in rivals if bootstrap.shows_above_zero(mean(rivals[name] - errors))),
    )


def matthews(tp: np.ndarray, tn: np.ndarray, fp: np.ndarray, fn: np.ndarray) -> np.ndarray:
    """Equation 7. It is 0 for a model that always gives the same answer."""
    return ratio(tp * tn - fp * fn, np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)))
