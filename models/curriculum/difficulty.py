"""How hard each sample is, and the groups that follow from it (section 3 of the paper)."""

import numpy as np
from numpy.typing import NDArray

from models.curriculum.recipe import Curriculum, Recipe
from models.thanet.samples import Indices

# The entropies (price, intraday, interday) that each curriculum of Table 1 adds up. The controls reorder the whole one.
STOCK_ENTROPIES = {"price": [0], "text": [1, 2], "price_text": [0, 1, 2]}
WHOLE = ("all", "random", "hardest_first")


def uses_alpha(curriculum: Curriculum) -> bool:
    return curriculum in WHOLE


def uses_reviews(curriculum: Curriculum) -> bool:
    return curriculum in (*WHOLE, "model")


def groups_of(
    reviewed: NDArray[np.floating] | None,
    entropies: NDArray[np.floating],
    alpha: float | None,
    recipe: Recipe,
    rng: np.random.Generator,
) -> list[Indices]:
    """Positions of the training samples, in the groups and the order of the recipe's curriculum.

    `random` and `hardest_first` have groups of the same sizes as `all`, and so take the same number of steps.
    """
    if recipe.curriculum == "none":
        return []
    if reviewed is None:
        scores = entropies[:, STOCK_ENTROPIES[recipe.curriculum]].sum(axis=1)
    else:
        scores = difficulty(reviewed, entropies.sum(axis=1), 1 if alpha is None else alpha)
    if recipe.curriculum == "random":
        scores = rng.permutation(scores)
    groups = easy_to_hard(scores, recipe.groups, recipe.equal_counts)
    return groups[::-1] if recipe.curriculum == "hardest_first" else groups


def model_complexity(p_up: NDArray[np.floating], volatility_error: NDArray[np.floating]) -> NDArray[np.float64]:
    """M_d (samples,): the reviewers' mean absolute error in log volatility, plus 1 / their mean confidence.

    Both arguments are (reviewers, samples), and NaN where a reviewer has seen the sample. The confidence is that in
    the direction which most reviewers predict, right or wrong; a tied vote goes to the more confident side.
    """
    mean_up = np.nanmean(p_up, axis=0, dtype=np.float64)
    lead = (p_up >= 0.5).sum(axis=0) - (p_up < 0.5).sum(axis=0)
    says_up = np.where(lead == 0, mean_up >= 0.5, lead > 0)
    confidence = np.where(says_up, mean_up, 1 - mean_up)
    complexity: NDArray[np.float64] = np.nanmean(np.abs(volatility_error), axis=0) + 1 / confidence
    return complexity


def difficulty(model: NDArray[np.floating], stock: NDArray[np.floating], alpha: float) -> NDArray[np.float64]:
    """Equation 1, alpha M_d + (1 - alpha) S_d, with each first scaled to [0, 1] so that alpha means what it says."""
    return alpha * _unit_range(model) + (1 - alpha) * _unit_range(stock)


def easy_to_hard(scores: NDArray[np.float64], count: int, equal_counts: bool) -> list[Indices]:
    """Positions in `scores`, in `count` groups of equal score ranges or of equal sizes. Empty groups are left out."""
    if equal_counts:
        groups = np.array_split(np.argsort(scores, kind="stable"), count)
    else:
        ranges = np.minimum((_unit_range(scores) * count).astype(int), count - 1)
        groups = [np.flatnonzero(ranges == number) for number in range(count)]
    return [group for group in groups if len(group)]


def _unit_range(values: NDArray[np.floating]) -> NDArray[np.float64]:
    above_least = values.astype(np.float64) - float(values.min())
    return above_least / (float(above_least.max()) or 1.0)
