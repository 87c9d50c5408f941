import dataclasses

import numpy as np
import pytest
import torch

from models.errors import ModelError
from models.thanet.initial import new_network
from models.thanet.predict import predict
from models.thanet.weighing import attention_weights
from tests.models.thanet.padded import pad, padded_outputs
from tests.models.thanet.synthetic import make_samples

CPU = torch.device("cpu")


def test_a_long_period_equals_the_padded_version_and_reads_each_day_once(network, monkeypatch):
    monkeypatch.setattr("models.thanet.predict._TEXTS_AT_ONCE", 2048)
    rng = np.random.default_rng(0)
    samples = make_samples(rng.poisson(2, (60, 40)), network.shape.width, rng)
    indices = rng.permutation(len(samples.windows))
    texts_read = []
    hook = network.intraday.input.register_forward_pre_hook(lambda _, inputs: texts_read.append(len(inputs[0])))

    p_up, log_volatility = predict([network], samples, indices, CPU)

    hook.remove()
    with torch.no_grad():
        expected = padded_outputs(network, pad(samples, indices, slots=10))
    np.testing.assert_allclose(p_up, expected[:, 0].sigmoid().numpy(), atol=1e-5, strict=True)
    np.testing.assert_allclose(log_volatility, expected[:, 1].numpy(), atol=1e-4, strict=True)
    assert len(texts_read) > 1
    assert sum(texts_read) == len(samples.text_vector)


def test_unlabelled_samples_on_a_read_only_memory_map(network, samples, everything, tmp_path):
    np.save(tmp_path / "vectors.npy", samples.vectors)
    unknown = np.full_like(samples.up, np.nan)
    mapped = dataclasses.replace(
        samples, vectors=np.load(tmp_path / "vectors.npy", mmap_mode="r"), up=unknown, log_volatility=unknown
    )
    np.testing.assert_array_equal(
        predict([network], mapped, everything, CPU), predict([network], samples, everything, CPU)
    )


def test_no_samples_give_no_predictions(network, samples):
    assert np.shape(predict([network], samples, np.arange(0), CPU)) == (2, 0)


def test_vectors_of_another_encoder_are_refused(network, samples, everything):
    with pytest.raises(ModelError, match="width 12, but these have width 6"):
        predict([network], dataclasses.replace(samples, vectors=samples.vectors[:, :6]), everything, CPU)


def test_an_ensemble_takes_each_output_from_the_members_that_were_trained_for_it(samples, everything):
    members = [
        new_network(samples, everything, 8, np.random.default_rng(0), focus=one) for one in ("direction", "volatility")
    ]
    members[1].heads.bias.data += 1
    joint = new_network(samples, everything, 8, np.random.default_rng(0))
    (p_up, volatility), (joint_p_up, joint_volatility) = (
        predict(own, samples, everything, CPU) for own in (members, [joint])
    )
    assert (p_up, volatility) == (
        pytest.approx(joint_p_up),
        pytest.approx(joint_volatility + float(joint.output_scale[1]), abs=1e-5),
    )


def test_attention_weights_are_those_of_each_sample_alone(network, samples):
    weights = attention_weights([network], samples, CPU)
    for sample in (0, 7, len(samples.windows) - 1):
        alone = attention_weights([network], dataclasses.replace(samples, windows=samples.windows[[sample]]), CPU)
        own = weights.sample == sample
        assert weights.text[own].tolist() == alone.text.tolist()
        assert (weights.of_day * weights.in_day)[own] == pytest.approx(alone.of_day * alone.in_day, abs=1e-5)
        assert (alone.of_day * alone.in_day).sum() == pytest.approx(1, abs=1e-5)
