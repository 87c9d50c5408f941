"""Locks that wait, and that name their holder when the wait runs out."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from storage.errors import NewsvaneError

log = logging.getLogger("newsvane")

QUIET_SECONDS = 2.0


@contextmanager
def waiting_lock(path: Path, what: str, seconds: float, setting: str) -> Iterator[None]:
    """Holds `path` against every other thread and process. The system releases it if the holder is killed."""
    lock, holder_file = FileLock(path), path.with_suffix(".holder")
    if not _acquire(lock, min(seconds, QUIET_SECONDS)):
        log.info("Waiting up to %g s for %s, held by %s.", seconds, what, _holder(holder_file))
        if not _acquire(lock, max(seconds - QUIET_SECONDS, 0)):
            raise gave_up(what, _holder(holder_file), seconds, setting)
    try:
        with suppress(OSError):  # On a full disk, what is stored can still be read.
            holder_file.write_text(f"newsvane (PID {os.getpid()})")
        yield
    finally:
        lock.release()


def is_held(path: Path) -> bool:
    try:
        with FileLock(path, timeout=0):
            return False
    except Timeout:
        return True


def gave_up(what: str, holder: str, seconds: float, setting: str) -> NewsvaneError:
    return NewsvaneError(f"After {seconds:g} s, {what} is still held by {holder}. Close that, or raise {setting}.")


def _acquire(lock: FileLock, seconds: float) -> bool:
    try:
        lock.acquire(timeout=seconds)
    except Timeout:
        return False
    return True


def _holder(holder_file: Path) -> str:
    return holder_file.read_text() if holder_file.exists() else "another newsvane process"
