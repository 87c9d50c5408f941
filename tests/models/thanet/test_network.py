import dataclasses

import numpy as np
import pytest
import torch

from models.thanet.initial import new_network
from models.thanet.packing import Feed
from models.thanet.predict import predict
from models.thanet.training import batch_loss
from tests.models.thanet.padded import pad, padded_outputs
from tests.models.thanet.synthetic import make_samples, opinionated_network

CPU = torch.device("cpu")
DAY_LENGTHS = {
    "one text": [[0], [0], [1], [0], [0]],
    "no, one and two texts": [[0, 2], [1, 0], [2, 0], [0, 1], [1, 0], [2, 0]],
    "full days": [[30]] * 6,
    "mixed": np.random.default_rng(0).integers(-8, 15, (9, 6)).clip(min=0),
}


@pytest.mark.parametrize("lengths", DAY_LENGTHS.values(), ids=DAY_LENGTHS)
@pytest.mark.parametrize(("variant", "context"), [("whole", 0), ("whole", 4), ("no_attention", 0), ("plain", 0)])
def test_packed_equals_padded_in_outputs_and_gradients(lengths, variant, context):
    rng = np.random.default_rng(0)
    samples = make_samples(np.array(lengths), width=12, rng=rng, context=context)
    network = opinionated_network(samples, hidden=8, rng=rng, variant=variant)
    batch = rng.choice(len(samples.windows), 20)
    feed = Feed(samples, batch, CPU)
    days, windows = feed.windows(batch)

    packed, padded = network(feed.days(days), windows), padded_outputs(network, pad(samples, batch))

    torch.testing.assert_close(packed, padded, atol=1e-5, rtol=1e-4)
    weights = dict(network.named_parameters())
    gradients = [torch.autograd.grad(network.loss(each, feed.labels(batch)), weights) for each in (packed, padded)]
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-3)


def test_equal_closes_and_equal_texts_give_a_finite_loss_and_gradient():
    rng = np.random.default_rng(0)
    samples = make_samples(np.array(DAY_LENGTHS["no, one and two texts"]), width=12, rng=rng)
    flat = dataclasses.replace(
        samples,
        vectors=np.ones_like(samples.vectors),
        text_gap=np.zeros_like(samples.text_gap),
        up=np.ones_like(samples.up),
        log_volatility=np.full_like(samples.up, np.log(1e-4)),
    )
    batch = np.arange(len(flat.windows))
    network = new_network(flat, batch, 8, rng)

    loss = batch_loss(network, Feed(flat, batch, CPU), batch)

    assert loss.isfinite()
    assert all(gradient.isfinite().all() for gradient in torch.autograd.grad(loss, list(network.parameters())))


def test_the_time_between_texts_matters(network, samples, everything):
    later = dataclasses.replace(samples, text_gap=samples.text_gap * 100)
    assert not np.allclose(predict([network], samples, everything, CPU), predict([network], later, everything, CPU))


def test_old_news_is_told_from_fresh_news(network, samples):
    windows = np.array([[0, -1, -1, -1, -1], [-1, -1, -1, -1, 0]], np.int32)
    p_up, _ = predict([network], dataclasses.replace(samples, windows=windows), np.arange(2), CPU)
    assert abs(p_up[0] - p_up[1]) > 1e-3
