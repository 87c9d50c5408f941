import dataclasses

import numpy as np
import pytest
import torch

from models.curriculum.recipe import Recipe
from models.curriculum.review import cross_review
from models.curriculum.study import Study, one_by_one
from tests.models.thanet.synthetic import make_samples


def reviewed(samples):
    indices = np.arange(5, len(samples.windows))
    study = Study(samples, indices, np.arange(0), np.empty(0), Recipe(groups=3), 0, torch.device("cpu"))
    return cross_review(study, 8, one_by_one)


@pytest.mark.parametrize("position", [0, 7, 29])
def test_no_sample_is_scored_by_a_copy_that_saw_it(position):
    """A sample's direction can reach a score only by being learned, so it must move the other shards' scores alone."""
    samples = make_samples(np.full((39, 1), 2), width=6, rng=np.random.default_rng(0))
    flipped = samples.up.copy()
    flipped[5 + position] = 1 - flipped[5 + position]

    unmoved = reviewed(samples) == reviewed(dataclasses.replace(samples, up=flipped))

    assert unmoved[position]
    assert unmoved.sum() == len(unmoved) / 3
