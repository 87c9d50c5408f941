"""What every benchmark shares: the stopwatch and the result."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

import torch


@dataclass(frozen=True)
class Comparison:
    """One case timed for us and for a peer. `ratio` is the peer's time over ours."""

    case: str
    peer: str
    ratio: float
    details: dict[str, float] = field(default_factory=dict)


def race(ours: Callable[[], object], peer: Callable[[], object], rounds: int = 3) -> tuple[float, float]:
    """The best time of each in seconds. They take turns, so that a busy spell hits both."""
    turns = [(_seconds(ours), _seconds(peer)) for _ in range(rounds)]
    return min(turn[0] for turn in turns), min(turn[1] for turn in turns)


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    if torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
        torch.cuda.synchronize()
    return time.perf_counter() - started
