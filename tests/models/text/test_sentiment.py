import tomllib

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from models.errors import ModelError
from models.text.checkpoint import resolve_checkpoint
from models.text.sentiment import SentimentModel
from tests.tiny_models import build_sentiment


@pytest.fixture
def score(tmp_path):
    """Scores a text with a model that gives each of its labels a known probability."""

    def score(probabilities, labels=None):
        folder = build_sentiment(tmp_path, labels=tuple(probabilities))
        weights = load_file(folder / "model.safetensors")
        weights["classifier.weight"] = torch.zeros_like(weights["classifier.weight"])
        weights["classifier.bias"] = torch.tensor(list(probabilities.values())).log()
        save_file(weights, folder / "model.safetensors")
        model = SentimentModel(resolve_checkpoint(str(folder)), torch.device("cpu"), labels or {})
        return pytest.approx(np.squeeze(model.score(["Shares rose"])).tolist(), abs=0.01)  # Room for bfloat16.

    return score


@pytest.mark.parametrize(
    "probabilities",
    [
        {"positive": 0.7, "negative": 0.1, "neutral": 0.2},
        {"Neutral": 0.2, "Positive": 0.7, "Negative": 0.1},
        {"BULLISH": 0.7, "NEUTRAL": 0.2, "BEARISH": 0.1},
    ],
)
def test_labels_are_matched_by_name_in_any_order_and_case(score, probabilities):
    assert score(probabilities) == [0.1, 0.2, 0.7]


def test_unnamed_labels_are_refused_with_a_setting_that_works(score):
    probabilities = {"LABEL_0": 0.1, "LABEL_1": 0.2, "LABEL_2": 0.7}
    with pytest.raises(ModelError, match=r"features\.sentiment_labels") as refusal:
        score(probabilities)
    setting = tomllib.loads(str(refusal.value).split("form: ")[1].rstrip("."))
    assert score(probabilities, setting["features"]["sentiment_labels"]) == [0.1, 0.2, 0.7]


def test_the_setting_maps_labels_in_any_case_and_may_merge_them(score):
    labels = {"label_0": "bullish", "label_1": "bullish", "LABEL_2": "Bearish"}
    assert score({"LABEL_0": 0.3, "LABEL_1": 0.4, "LABEL_2": 0.1, "neutral": 0.2}, labels) == [0.1, 0.2, 0.7]


@pytest.mark.parametrize(
    "labels", [{"a": "bearish"}, {"a": "bearish", "b": "up"}, {"a": "bullish", "b": "bullish"}], ids=str
)
def test_a_partial_or_one_sided_mapping_is_refused(score, labels):
    with pytest.raises(ModelError, match=r"features\.sentiment_labels"):
        score({"a": 0.5, "b": 0.5}, labels)


@pytest.mark.parametrize(
    ("positive", "expected"), [(0.5, [0, 1, 0]), (0.8, [0.12, 0.4, 0.48]), (0.1, [0.72, 0.2, 0.08])]
)
def test_a_two_label_model_is_neutral_as_far_as_it_is_in_doubt(score, positive, expected):
    assert score({"POSITIVE": positive, "NEGATIVE": 1 - positive}) == expected
