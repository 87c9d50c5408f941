"""Everything that a fine-tuning needs to carry on after it was killed, in one file."""

import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn


@dataclass
class Course:
    """How far a fine-tuning has come."""

    step: int = 0
    seconds: float = 0
    train_losses: list[float] = field(default_factory=list)
    """Of each step."""
    validation_losses: list[float] = field(default_factory=list)
    """Of each epoch."""
    ended_by: str = ""

    @property
    def best_epoch(self) -> int:
        """Counted from 1."""
        return 1 + self.validation_losses.index(min(self.validation_losses, default=math.inf))


class State:
    def __init__(self, network: nn.Module, optimiser: torch.optim.Optimizer, file: Path) -> None:
        self.course = Course()
        self._weights = {name: weight for name, weight in network.named_parameters() if weight.requires_grad}
        self._best: dict[str, Tensor] = {}
        self._optimiser, self._file = optimiser, file
        if file.exists():
            self._load()

    def keep_as_best(self) -> None:
        self._best = {name: weight.detach().to("cpu", copy=True) for name, weight in self._weights.items()}

    def return_to_best(self) -> None:
        self._assign(self._best)

    def save(self) -> None:
        """Once the training has ended, only the best weights are of use."""
        parts = {"best": self._best}
        if not self.course.ended_by:
            parts["now"] = dict(self._weights)
            parts |= {str(number): state for number, state in self._optimiser.state_dict()["state"].items()}
        tensors = {f"{part}/{name}": one.detach().cpu() for part, own in parts.items() for name, one in own.items()}
        draft = self._file.with_suffix(".part")
        save_file(tensors, draft, {"course": json.dumps(asdict(self.course))})
        draft.replace(self._file)

    def _load(self) -> None:
        with safe_open(self._file, "pt") as saved:
            self.course = Course(**json.loads(saved.metadata()["course"]))
        parts: dict[str, dict[str, Tensor]] = {}
        for key, tensor in load_file(self._file).items():
            part, name = key.split("/")
            parts.setdefault(part, {})[name] = tensor
        self._best = parts.pop("best", {})
        self._assign(parts.pop("now", {}))
        moments = {int(number): state for number, state in parts.items()}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})

    @torch.no_grad()
    def _assign(self, weights: dict[str, Tensor]) -> None:
        for name, weight in weights.items():
            self._weights[name].copy_(weight)
