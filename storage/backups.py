"""A backup is a zip file of a home's lasting parts, with a manifest.

The warehouse is copied first, then MLflow's database, then the files. A run writes them in the opposite order, so
whatever a copy refers to is in the backup, even while runs go on.
"""

import json
import os
import sqlite3
import tempfile
import zlib
from contextlib import closing, suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from storage.errors import NewsvaneError, UsageError
from storage.files import scratch_folder
from storage.home import Home
from storage.warehouse import Warehouse

FORMAT_VERSION = 1
MANIFEST = "newsvane-backup.json"
MLFLOW_DATABASE = "mlflow/mlflow.db"
FOLDERS = ("raw", "networks", "snapshots", "mlflow/artifacts", "reports", "trials")
INCOMPRESSIBLE = (".duckdb", ".gz", ".npy", ".safetensors", ".png")


def write_backup(home: Home, warehouse: Warehouse, target: Path) -> Path:
    made_at = datetime.now(UTC)
    is_folder = target.is_dir() or not target.suffix
    file = target / f"newsvane-{made_at:%Y%m%dT%H%M%SZ}.zip" if is_folder else target
    if file.exists():
        raise UsageError(f"{file} exists already. Choose another name, or name a folder.")
    file.parent.mkdir(parents=True, exist_ok=True)
    # Beside the backup, so that a home on a full disk can still be saved.
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".backup-") as drafts:
        copies, draft = Home(Path(drafts)), Path(drafts) / "backup.zip"
        databases = _copy_databases(home, warehouse, copies)
        draft.touch(0o600)
        with ZipFile(draft, "w", strict_timestamps=False) as archive:
            manifest = {"format_version": FORMAT_VERSION, "newsvane": version("newsvane"), "made_at": made_at}
            archive.writestr(MANIFEST, json.dumps(manifest, default=str))
            _add(archive, copies, databases)
            _add(archive, home, [home.settings_file, *(one for name in FOLDERS for one in _files(home.root / name))])
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        draft.rename(file)
    return file


def restore_backup(home: Home, file: Path) -> datetime:
    """Nothing is put in place until all of it is unpacked and its checksums hold. Returns when it was made."""
    try:
        with ZipFile(file) as archive, scratch_folder(home) as unpacked:
            made_at = _read_manifest(archive, file)
            names = sorted({name.split("/")[0] for name in archive.namelist()} - {MANIFEST})
            if taken := [name for name in names if _holds_something(home.root / name)]:
                raise UsageError(
                    f"{home.root} already holds {', '.join(taken)}, which would be lost. Restore into a new folder, "
                    "with --home."
                )
            archive.extractall(unpacked)
            for name in sorted(names, key=lambda name: name == home.warehouse_file.name):
                (unpacked / name).replace(home.root / name)
    except (BadZipFile, zlib.error, EOFError) as error:
        raise NewsvaneError(f"{file} is damaged, or is no backup: {error}. Nothing was restored.") from error
    return made_at


def _copy_databases(home: Home, warehouse: Warehouse, copies: Home) -> list[Path]:
    warehouse.copy_to(copies.warehouse_file)
    if not (home.root / MLFLOW_DATABASE).exists():
        return [copies.warehouse_file]
    copies.folder("mlflow")
    with (
        closing(sqlite3.connect(home.root / MLFLOW_DATABASE, timeout=60)) as source,
        closing(sqlite3.connect(copies.root / MLFLOW_DATABASE)) as copy,
    ):
        source.backup(copy)
    return [copies.warehouse_file, copies.root / MLFLOW_DATABASE]


def _files(folder: Path) -> list[Path]:
    return [Path(parent, name) for parent, _, names in os.walk(folder, followlinks=True) for name in sorted(names)]


def _add(archive: ZipFile, home: Home, files: list[Path]) -> None:
    for file in files:
        with suppress(FileNotFoundError):  # Pruned meanwhile, or a home without settings.
            method = ZIP_STORED if file.suffix in INCOMPRESSIBLE else ZIP_DEFLATED
            archive.write(file, file.relative_to(home.root), method, compresslevel=1)


def _read_manifest(archive: ZipFile, file: Path) -> datetime:
    if MANIFEST not in archive.namelist():
        raise UsageError(f"{file} was not written by `newsvane backup`.")
    manifest = json.loads(archive.read(MANIFEST))
    if manifest["format_version"] > FORMAT_VERSION:
        raise NewsvaneError(f"{file} was written by newsvane {manifest['newsvane']}. Upgrade newsvane to restore it.")
    return datetime.fromisoformat(manifest["made_at"])


def _holds_something(path: Path) -> bool:
    return any(path.iterdir()) if path.is_dir() else path.exists()
