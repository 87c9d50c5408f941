import dataclasses

import numpy as np
import pytest
import torch

from models.errors import ModelError
from models.thanet.predict import predict
from tests.models.thanet.padded import pad, padded_outputs
from tests.models.thanet.synthetic import make_samples

CPU = torch.device("cpu")


def test_a_long_period_equals_the_padded_version_and_reads_each_day_once(network):
    rng = np.random.default_rng(0)
    samples = make_samples(rng.poisson(2, (60, 40)), network.width, rng)
    indices = rng.permutation(len(samples.windows))
    texts_read = []
    network.intraday.register_forward_pre_hook(lambda _, inputs: texts_read.append(len(inputs[0])))

    p_up, log_volatility = predict(network, samples, indices, CPU)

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
    np.testing.assert_array_equal(predict(network, mapped, everything, CPU), predict(network, samples, everything, CPU))


def test_no_samples_give_no_predictions(network, samples):
    assert np.shape(predict(network, samples, np.arange(0), CPU)) == (2, 0)


def test_vectors_of_another_encoder_are_refused(network, samples, everything):
    with pytest.raises(ModelError, match="width 12, but these have width 6"):
        predict(network, dataclasses.replace(samples, vectors=samples.vectors[:, :6]), everything, CPU)
