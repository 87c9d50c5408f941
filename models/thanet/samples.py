"""What THA-Net reads. Nothing is padded, and nothing is stored twice."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.integer]


@dataclass(frozen=True)
class Samples:
    """S samples that look back over shared days, which hold N texts, which share V vectors."""

    vectors: NDArray[np.float16]
    """(V, width) one for each distinct text. It may be a memory map."""
    text_vector: NDArray[np.int32]
    """(N,) each text's row in `vectors`. Texts are grouped by day, in time order."""
    text_gap: NDArray[np.float32]
    """(N,) minutes since the previous text of that day; 0 for the first."""
    day_offsets: NDArray[np.int64]
    """(days + 1,) day `d` holds the texts `day_offsets[d]:day_offsets[d + 1]`, and at least one."""
    windows: NDArray[np.int32]
    """(S, T) each sample's days, oldest first. -1 is an empty day; at least one day is not."""
    context: NDArray[np.float32]
    """(S, features) of the sample's own prices, news volume and sentiment; NaN where one is unknown."""
    market: NDArray[np.float32]
    """(S, features) of the market on the sample's day."""
    up: NDArray[np.float32]
    """(S,) 1 for a rise and 0 for a fall; NaN for a sample that is only predicted."""
    log_volatility: NDArray[np.float32]
    """(S,) ln |return|; NaN for a sample that is only predicted."""

    @property
    def width(self) -> int:
        return int(self.vectors.shape[1])

    def texts_alone(self) -> "Samples":
        """What the paper's network reads."""
        return replace(self, context=self.context[:, :0], market=self.market[:, :0])

    def day_lengths(self, days: Indices) -> Indices:
        """How many texts each of `days` holds."""
        return self.day_offsets[days + 1] - self.day_offsets[days]

    def days_of(self, indices: Indices) -> Indices:
        """The distinct days that the samples `indices` read, in ascending order."""
        windows = self.windows[indices]
        return np.unique(windows[windows >= 0])

    def vectors_of(self, indices: Indices) -> Indices:
        """The distinct rows of `vectors` that the samples `indices` read, in ascending order."""
        is_read = np.zeros(len(self.day_offsets) - 1, dtype=bool)
        is_read[self.days_of(indices)] = True
        return np.unique(self.text_vector[np.repeat(is_read, np.diff(self.day_offsets))])
