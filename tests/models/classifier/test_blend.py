import numpy as np
import pytest
from scipy.special import expit

from models.classifier.blend import Blend, fit_blend


def test_an_overconfident_model_with_a_stale_prior_is_calibrated_and_noise_is_ignored():
    rng = np.random.default_rng(0)
    logits = rng.normal(-2, 1.5, (6000, 2))
    truth = rng.random(logits.shape) < expit(logits)
    features = np.stack([3 * logits + 2, rng.normal(size=logits.shape), np.ones_like(logits)], axis=-1)
    evidence = np.stack([np.zeros_like(features), features], axis=2).astype(np.float32)

    blend = fit_blend("topics", evidence, np.stack([~truth, truth], axis=-1))
    probabilities = blend.probabilities(evidence)

    assert np.abs(probabilities[..., 1] - expit(logits)).mean() < 0.01
    assert blend.weights[:, 1] == pytest.approx(0, abs=0.08)
    assert blend.decide(probabilities).mean() > (probabilities[..., 1] > 0.5).mean()


def test_a_threshold_never_gives_the_less_likely_direction():
    eager_for_bearish = Blend(np.ones((1, 1)), np.array([[2.0, 0, 0]]))
    probabilities = np.array([[[0.12, 0.43, 0.45]], [[0.16, 0.48, 0.36]], [[0.2, 0.7, 0.1]]])
    assert eager_for_bearish.decide(probabilities).ravel().tolist() == [2, 1, 0]
