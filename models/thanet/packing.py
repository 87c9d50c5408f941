"""Turns sample indices into tensors with no padding.

Sequences (the texts of a day, the days of a window) are laid out step by step, longest first: every first item,
then every second item, and so on. Each step of a recurrence is then one slice of rows. The layout is worked out
on the host, so a GPU is never waited for.
"""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.dlpack import from_dlpack

from models.device import sent
from models.thanet.samples import Indices, Samples


@dataclass(frozen=True)
class Layout:
    """Where the items of some sequences lie among the packed rows."""

    sizes: list[int]
    """How many sequences reach each step; never increasing."""
    owner: Tensor
    """(rows,) the sequence that each row belongs to."""
    last: Tensor
    """(sequences,) the row of each sequence's last item."""


@dataclass(frozen=True)
class PackedDays:
    """The texts of some days."""

    layout: Layout
    vectors: Tensor
    """(rows, width) float16."""
    gaps: Tensor
    """(rows,) minutes since the previous text."""


@dataclass(frozen=True)
class PackedWindows:
    """The days with text of some samples."""

    layout: Layout
    days: Tensor
    """(rows,) each row's place among the samples' distinct days."""
    ages: Tensor
    """(rows,) trading days from the row's day to the newest of its window."""
    context: Tensor
    """(samples, features) each sample's own features, then the market's."""


class Feed:
    """Serves the samples `indices`. A GPU gets a copy of their vectors, once."""

    def __init__(self, samples: Samples, indices: Indices, device: torch.device) -> None:
        self.samples = samples
        self.device = device
        if device.type == "cpu":
            self._vectors, self._text_vector = from_dlpack(samples.vectors), samples.text_vector
        else:
            rows = samples.vectors_of(indices)
            self._vectors = self.tensor(samples.vectors[rows])
            self._text_vector = rows.searchsorted(samples.text_vector).astype(np.int32)

    def tensor(self, array: NDArray[np.generic]) -> Tensor:
        return sent(array, self.device)

    def days(self, days: Indices) -> PackedDays:
        """The texts of `days`; sequence `i` is `days[i]`."""
        layout, owner, step = self._lay_out(self.samples.day_lengths(days))
        texts = self.samples.day_offsets[days][owner] + step
        rows = self.tensor(self._text_vector[texts])
        return PackedDays(layout, self._vectors.index_select(0, rows), self.tensor(self.samples.text_gap[texts]))

    def windows(self, indices: Indices) -> tuple[Indices, PackedWindows]:
        """The distinct days of the samples `indices`, and their windows; sequence `i` is `indices[i]`."""
        windows = self.samples.windows[indices]
        is_empty = windows < 0
        layout, owner, step = self._lay_out((~is_empty).sum(axis=1))
        slots = np.argsort(is_empty, axis=1, kind="stable")[owner, step]
        days, places = np.unique(windows[owner, slots], return_inverse=True)
        ages = (windows.shape[1] - 1 - slots).astype(np.float32)
        return days, PackedWindows(layout, self.tensor(places), self.tensor(ages), self.context(indices))

    def context(self, indices: Indices) -> Tensor:
        return self.tensor(np.hstack([self.samples.context[indices], self.samples.market[indices]]))

    def labels(self, indices: Indices) -> Tensor:
        """(samples, 2) direction and log volatility."""
        return self.tensor(np.column_stack([self.samples.up[indices], self.samples.log_volatility[indices]]))

    def _lay_out(self, lengths: Indices) -> tuple[Layout, Indices, Indices]:
        """The layout of sequences of these lengths, and each row's sequence and step."""
        longest_first = np.argsort(-lengths, kind="stable")
        step, rank = np.nonzero(np.arange(lengths.max())[:, None] < lengths[longest_first])
        owner = longest_first[rank]
        sizes = np.bincount(step)
        last = (sizes.cumsum() - sizes)[lengths - 1] + np.argsort(longest_first)
        return Layout(sizes.tolist(), self.tensor(owner), self.tensor(last)), owner, step
