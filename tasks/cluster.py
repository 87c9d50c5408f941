"""Running independent jobs: here, one after another, or on the Ray cluster that `compute.ray_address` names.

A job is a function of no arguments that can be pickled. It reads files by path, and never opens the warehouse.
"""

import logging
import socket
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

from storage.errors import NewsvaneError
from storage.settings import Compute

if TYPE_CHECKING:
    from prefect.futures import PrefectFuture

log = logging.getLogger("newsvane")

Result = TypeVar("Result")

MOST_JOBS_WAITING = 256  # Each holds its inputs in memory.
RETRIES = 5  # Of a job whose process or node died. One that raises an error is not tried again.


def run_jobs(compute: Compute, name: str, jobs: Iterable[Callable[[], Result]]) -> Iterator[Result]:
    """The results, in the order of the jobs."""
    if not compute.ray_address:
        yield from (job() for job in jobs)
        return
    waiting: deque[PrefectFuture[Result]] = deque()
    for job in jobs:
        waiting.append(_submit(compute, name, job))
        if len(waiting) == MOST_JOBS_WAITING:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()


def _submit(compute: Compute, name: str, job: Callable[[], Result]) -> "PrefectFuture[Result]":
    from prefect import task
    from prefect.cache_policies import NO_CACHE
    from prefect.context import TaskRunContext

    runner, gpus = _connect(compute.ray_address, compute.device)
    from prefect_ray.context import remote_options

    remote = task(name=name, cache_policy=NO_CACHE, persist_result=False)(lambda: job())
    # Prefect would send along the arguments of the step that is running, with the workspace and any loaded model.
    step = TaskRunContext.__var__.set(None)  # type: ignore[arg-type]
    try:
        with remote_options(num_cpus=compute.ray_cpus, num_gpus=compute.ray_gpus * gpus, max_retries=RETRIES):
            future: PrefectFuture[Result] = runner.submit(remote, {})
            return future
    finally:
        TaskRunContext.__var__.reset(step)


@cache
def _connect(address: str, device: str) -> tuple[Any, bool]:
    """A task runner for the life of this process, and whether jobs should ask for GPUs."""
    try:
        import ray
        from prefect_ray import RayTaskRunner
    except ImportError as error:
        raise NewsvaneError("compute.ray_address needs Ray. Install newsvane with its `ray` extra.") from error
    try:  # Ray itself would try for many minutes.
        head = urlsplit(address if "://" in address else f"//{address}")
        socket.create_connection((head.hostname, head.port or 0), timeout=10).close()
    except (OSError, ValueError) as error:
        raise NewsvaneError(f"No Ray cluster answers at {address} ({error}). Check compute.ray_address.") from error
    runner = RayTaskRunner(address, {"logging_level": logging.ERROR, "log_to_driver": False}).__enter__()
    gpus = ray.cluster_resources().get("GPU", 0)
    if device == "cuda" and not gpus:
        raise NewsvaneError(f'compute.device is "cuda", but the Ray cluster at {address} has no GPU.')
    log.info("Using the Ray cluster at %s, which has %d GPUs.", address, gpus)
    return runner, bool(gpus) and device != "cpu"
