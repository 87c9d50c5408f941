"""Snapshots: immutable folders of arrays, named by their content, from which a model is trained."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from storage.files import scratch_folder
from storage.home import Home

FORMAT_VERSION = 1
MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Snapshot:
    folder: Path

    @property
    def digest(self) -> str:
        return self.folder.name

    @property
    def facts(self) -> dict[str, Any]:
        facts: dict[str, Any] = json.loads((self.folder / MANIFEST).read_text("utf-8"))
        return facts

    def array(self, name: str) -> np.ndarray:
        """Mapped, not read. torch wants it writable, but a change would stay in memory."""
        array: np.ndarray = np.load(self.folder / f"{name}.npy", mmap_mode="c", allow_pickle=False)
        return array


def save_snapshot(home: Home, arrays: Mapping[str, np.ndarray], facts: Mapping[str, Any]) -> Snapshot:
    with scratch_folder(home) as draft:
        manifest = json.dumps({"format_version": FORMAT_VERSION, **facts}, indent=2, sort_keys=True, default=str)
        (draft / MANIFEST).write_text(manifest, "utf-8")
        for name, array in arrays.items():
            np.save(draft / f"{name}.npy", array, allow_pickle=False)
        folder = home.folder("snapshots") / _digest(draft)
        if not folder.exists():
            draft.rename(folder)
        os.utime(folder)  # Old ones are pruned, and this one is in use.
    return Snapshot(folder)


def _digest(folder: Path) -> str:
    whole = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        with path.open("rb") as file:
            whole.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()[:20]
