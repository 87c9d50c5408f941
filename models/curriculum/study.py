"""What every piece of one training reads. The pieces share nothing else, so they can run on different machines."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from models.curriculum.recipe import Recipe
from models.thanet.packing import Feed
from models.thanet.samples import Indices, Samples

Result = TypeVar("Result")
Progress = Callable[[str, int, int], None]
"""Is told a stage's name, the steps done and the steps in all."""


@dataclass(frozen=True)
class Study:
    samples: Samples
    train: Indices
    validation: Indices
    """These samples make every choice. None but they and `train` are read."""
    entropies: NDArray[np.floating]
    """(samples, 3) the price, intraday and interday entropies."""
    recipe: Recipe
    seed: int
    device: torch.device
    progress: Progress = lambda *_: None

    @cached_property
    def feed(self) -> Feed:
        samples = self.samples if self.recipe.context else self.samples.texts_alone()
        return Feed(samples, np.concatenate([self.train, self.validation]), self.device)


class Spread(Protocol):
    """Calls each piece with the study, or with an equal one elsewhere, and gives the results in order."""

    def __call__(self, study: Study, pieces: Sequence[Callable[[Study], Result]], /) -> Iterable[Result]: ...


def one_by_one(study: Study, pieces: Sequence[Callable[[Study], Result]]) -> Iterable[Result]:
    return (piece(study) for piece in pieces)
