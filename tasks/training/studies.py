"""FinCLASS on a snapshot. On a cluster, each node opens the snapshot for itself."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields
from functools import partial

from models.curriculum.recipe import Recipe
from models.curriculum.study import Result, Spread, Study, one_by_one
from models.device import choose_device
from storage.settings import Compute, Training
from storage.snapshots import Snapshot
from tasks.cluster import run_jobs
from tasks.training.snapshot import read_samples, read_split


def recipe_of(training: Training) -> Recipe:
    return Recipe(**{field.name: getattr(training, field.name) for field in fields(Recipe)})


def open_study(snapshot: Snapshot, recipe: Recipe, seed: int, device: str) -> Study:
    split, entropies = read_split(snapshot), snapshot.array("complexity")
    return Study(read_samples(snapshot), split.train, split.validation, entropies, recipe, seed, choose_device(device))


def spread_over(compute: Compute, snapshot: Snapshot) -> Spread:
    def on_the_cluster(study: Study, pieces: Sequence[Callable[[Study], Result]]) -> Iterable[Result]:
        reopen = partial(open_study, snapshot, study.recipe, study.seed, compute.device)
        return run_jobs(compute, "train", [partial(_piece, piece, reopen) for piece in pieces])

    return on_the_cluster if compute.ray_address else one_by_one


def _piece(piece: Callable[[Study], Result], reopen: Callable[[], Study]) -> Result:
    return piece(reopen())
