"""What every benchmark shares: the stopwatch and the result."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch


@dataclass(frozen=True)
class Comparison:
    """One case timed for us and for a peer. `ratio` is the peer's time over ours."""

    case: str
    peer: str
    ratio: float
    details: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Lap:
    seconds: float
    result: Any


def race(*runners: Callable[[], object], rounds: int = 3) -> list[Lap]:
    """The best lap of each. They take turns, so that a busy spell hits all."""
    turns = [list(map(_lap, runners)) for _ in range(rounds)]
    return [min(laps, key=lambda lap: lap.seconds) for laps in zip(*turns, strict=True)]


def _lap(work: Callable[[], object]) -> Lap:
    started = time.perf_counter()
    result = work()
    if torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
        torch.cuda.synchronize()
    return Lap(time.perf_counter() - started, result)
