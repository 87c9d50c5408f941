import numpy as np
import pytest

from models.text.intents import INTENTS, vendor_intents

SCORES = np.linspace(-1, 1, 2001)


def test_rows_are_float32_probabilities():
    intents = vendor_intents(SCORES)
    assert (intents.shape, intents.dtype) == ((2001, 3), np.float32)
    assert intents.min() >= 0
    np.testing.assert_allclose(intents.sum(axis=1), 1, atol=1e-6)


def test_a_higher_score_is_a_little_more_bullish_and_less_bearish():
    steps = np.diff(vendor_intents(SCORES), axis=0)
    assert (steps[:, 0] < 0).all()
    assert (steps[:, 2] > 0).all()
    assert np.abs(steps).max() < 0.005


@pytest.mark.parametrize(
    ("score", "largest"),
    [(-0.15001, "bearish"), (-0.14999, "neutral"), (0.0, "neutral"), (0.14999, "neutral"), (0.15001, "bullish")],
)
def test_the_largest_intent_changes_where_the_vendors_label_does(score, largest):
    assert INTENTS[vendor_intents(np.array([score])).argmax()] == largest


def test_opposite_scores_mirror_each_other():
    np.testing.assert_allclose(vendor_intents(-SCORES), vendor_intents(SCORES)[:, ::-1], atol=1e-7)


def test_no_scores_give_no_rows():
    assert vendor_intents(np.empty(0)).shape == (0, 3)
