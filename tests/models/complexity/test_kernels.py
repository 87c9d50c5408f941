import numpy as np
import ordpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from models.complexity.entropy import permutation_entropy
from models.complexity.warping import warping_distance
from tests.models.complexity.plain import library_warping, pooled_entropy

quick = settings(max_examples=100, deadline=None, derandomize=True, database=None)


def series(channels, shortest):
    often_tied = st.sampled_from([0.0, 0.5, 1.0]) | st.floats(0, 1)
    return arrays(np.float64, st.tuples(st.integers(shortest, 30), st.just(channels)), elements=often_tied)


@quick
@given(series(channels=1, shortest=3))
def test_entropy_agrees_with_ordpy(values):
    assert permutation_entropy(values) == pytest.approx(ordpy.permutation_entropy(values[:, 0]), abs=1e-9)


@quick
@given(series(channels=3, shortest=0))
def test_entropy_pools_the_patterns_of_all_channels(values):
    assert permutation_entropy(values) == pytest.approx(pooled_entropy(values), abs=1e-9)


@quick
@given(series(channels=3, shortest=3))
def test_equal_entropies_are_equal_to_the_last_bit(values):
    distinct = values.argsort(axis=0).astype(float)
    assert permutation_entropy(distinct) == permutation_entropy(-distinct)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([], 0),
        ([2, 1], 0),
        ([1, 1, 1, 2, 2], 0),  # ties keep time order, so this only rises
        ([4, 7, 9, 10, 6, 11, 3], 1.5219 / np.log2(6)),  # Bandt and Pompe's own example
    ],
)
def test_known_entropies(values, expected):
    assert permutation_entropy(np.array(values, dtype=float).reshape(-1, 1)) == pytest.approx(expected, abs=1e-4)


@quick
@given(series(channels=3, shortest=1), series(channels=3, shortest=1))
def test_warping_agrees_with_dtaidistance(first, second):
    assert warping_distance(first, second) == pytest.approx(library_warping(first, second), abs=1e-9)


def test_warping_adds_distances_and_not_their_squares():
    assert warping_distance(np.array([[0.0, 0.0]]), np.array([[3.0, 4.0], [5.0, 12.0]])) == 18
