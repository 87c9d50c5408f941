"""Files and folders that appear whole or not at all, whenever the process is killed."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from storage.home import Home


def write_whole(file: Path, content: bytes, mode: int = 0o666) -> None:
    draft = file.with_name(f"{file.name}.{os.getpid()}.draft")
    try:
        draft.touch(mode)
        draft.write_bytes(content)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def scratch_folder(home: Home) -> Iterator[Path]:
    """A temporary folder on the home's disk. Those that killed processes left behind are cleared away first."""
    parent = home.folder("scratch")
    with FileLock(home.folder("locks") / "scratch.lock"):
        _clear_abandoned(parent)
        folder = Path(tempfile.mkdtemp(dir=parent))
        in_use = FileLock(folder / "in-use")
        in_use.acquire()
    try:
        (work := folder / "work").mkdir()
        yield work
    finally:
        shutil.rmtree(folder / "work", ignore_errors=True)
        in_use.release()


def _clear_abandoned(parent: Path) -> None:
    for folder in parent.iterdir():
        try:
            with FileLock(folder / "in-use", timeout=0):
                shutil.rmtree(folder)
        except Timeout:
            continue
