"""The runs in progress. Each holds a lock, which the system releases if it is killed, beside a note, which stays."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from storage.files import write_whole
from storage.home import Home


@dataclass(frozen=True)
class FlowRun:
    id: str
    flow: str
    as_of: date | None
    url: str | None
    """Of its page in Prefect."""


@contextmanager
def in_progress(home: Home, run: FlowRun) -> Iterator[None]:
    note = _folder(home) / f"{run.id}.json"
    with FileLock(note.with_suffix(".lock")):
        try:
            write_whole(note, TypeAdapter(FlowRun).dump_json(run))
            yield
        finally:
            _forget(note)


def is_in_progress(home: Home, run_id: str) -> bool:
    """Or was, when it was killed, and is still to be found by `killed_runs`."""
    return (_folder(home) / f"{run_id}.json").exists()


def killed_runs(home: Home) -> Iterator[FlowRun]:
    """Each is forgotten once the caller has dealt with it, and is given to no other caller meanwhile."""
    for note in sorted(_folder(home).glob("*.json")):
        with suppress(Timeout), FileLock(note.with_suffix(".lock"), timeout=0):
            if note.exists() and (content := note.read_bytes()):  # A power cut can empty it.
                yield TypeAdapter(FlowRun).validate_json(content)
            _forget(note)


def _forget(note: Path) -> None:
    note.unlink(missing_ok=True)
    note.with_suffix(".lock").unlink(missing_ok=True)


def _folder(home: Home) -> Path:
    (folder := home.folder("locks") / "runs").mkdir(exist_ok=True)
    return folder
