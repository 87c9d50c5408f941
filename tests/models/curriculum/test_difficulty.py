from itertools import pairwise

import numpy as np
import pytest

from models.curriculum.difficulty import difficulty, easy_to_hard, groups_of, model_complexity, uses_alpha, uses_reviews
from models.curriculum.recipe import Recipe


@pytest.mark.parametrize(
    ("p_up", "confidence"),
    [
        ([0.8, 0.7, 0.3], 0.6),
        ([0.4, 0.4, 1.0], 0.4),  # the majority says down, though the mean says up
        ([0.6, 0.2, np.nan], 0.6),  # a tied vote
    ],
)
def test_model_complexity_is_volatility_error_plus_inverse_confidence(p_up, confidence):
    errors = np.array([[0.5], [-1.5], [np.nan]])
    assert model_complexity(np.array(p_up)[:, None], errors) == pytest.approx([1 + 1 / confidence])


def test_both_complexities_are_scaled_before_they_are_mixed():
    mixed = difficulty(model=np.array([2.0, 4.0, 12.0]), stock=np.array([0.3, 0.2, 0.1]), alpha=0.25)
    assert mixed == pytest.approx([0.75, 0.425, 0.25])


@pytest.mark.parametrize(
    ("scores", "equal_counts", "expected"),
    [
        ([1.0, 0.0, 0.1, 0.2, 0.3], False, [[1, 2, 3], [4], [0]]),
        ([1.0, 0.0, 0.1, 0.2, 0.3], True, [[1, 2], [3], [4], [0]]),
        ([0.5, 0.5], False, [[0, 1]]),
    ],
)
def test_groups_run_from_easy_to_hard_and_none_is_empty(scores, equal_counts, expected):
    assert [group.tolist() for group in easy_to_hard(np.array(scores), 4, equal_counts)] == expected


def test_each_curriculum_orders_by_its_own_scores_and_the_controls_keep_the_sizes():
    rng = np.random.default_rng(0)
    reviewed, entropies = rng.random(200), rng.random((200, 3))

    def groups(name):
        alpha = 0.5 if uses_alpha(name) else None
        return groups_of(reviewed if uses_reviews(name) else None, entropies, alpha, Recipe(name, groups=4), rng)

    own = {
        "model": reviewed,
        "price": entropies[:, 0],
        "text": entropies[:, 1:].sum(axis=1),
        "price_text": entropies.sum(axis=1),
    }
    for name, scores in own.items():
        assert all(scores[easier].max() < scores[harder].min() for easier, harder in pairwise(groups(name)))
    whole, shuffled, backwards = (
        [list(group) for group in groups(name)] for name in ("all", "random", "hardest_first")
    )
    assert (groups("none"), backwards) == ([], whole[::-1])
    assert list(map(len, shuffled)) == list(map(len, whole))
    assert shuffled != whole
