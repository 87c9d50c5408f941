"""The choices that define one FinCLASS training."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """How to train THA-Net through the curriculum."""

    hidden: int = 128
    """Width of both recurrent states."""
    learning_rate: float = 1e-3
    weight_decay: float = 1e-5
    batch_size: int = 256
    groups: int = 10
    """The paper's B: the number of cross-review shards and of difficulty groups."""
    epochs_per_group: int = 10
    review_epochs: int = 3
    """Passes that each cross-review copy makes over its own shard."""
    max_epochs: int = 20
    """Most passes over all the data, after the groups."""
    patience: int = 3
    """Passes over all the data without a better validation loss before training stops."""
    alphas: tuple[float, ...] = (0.25, 0.5, 0.75)
    """Candidate weights of model complexity against stock complexity (equation 1); validation data picks one."""
    equal_counts: bool = False
    """Groups of equal size, instead of the paper's equal ranges of difficulty."""
