"""Copies of the data for notebooks, which would otherwise shut the runs out of the warehouse."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from storage.errors import UsageError
from storage.home import Home
from storage.warehouse import Row, Warehouse, rows, scalar

DATABASE_SUFFIXES = (".duckdb", ".db", ".ddb")
PUBLIC_TABLES = ("article_companies", "article_sentiment", "contests")


def export_data(home: Home, warehouse: Warehouse, target: Path, views: Sequence[str]) -> list[Row]:
    """Files of an earlier export are replaced, each at one stroke and only once all are written."""
    is_database = target.suffix.lower() in DATABASE_SUFFIXES
    if is_database and views:
        raise UsageError("--view chooses Parquet files. A copy of the database is always whole.")
    if is_database and (target == home.warehouse_file or (target.with_name("locks").is_dir() and target.exists())):
        raise UsageError(f"{target} belongs to a home, and would be overwritten. Choose another file.")
    (folder := target.parent if is_database else target).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".export-") as drafts:
        if is_database:
            warehouse.copy_to(Path(drafts) / target.name)
            Path(f"{target}.wal").unlink(missing_ok=True)  # A notebook's changes to the old copy.
            written: list[Row] = [{"file": target.name}]
        else:
            written = _write_views(warehouse, Path(drafts), views)
        return [row | {"file": str((Path(drafts) / row["file"]).replace(folder / row["file"]))} for row in written]


def _write_views(warehouse: Warehouse, folder: Path, wanted: Sequence[str]) -> list[Row]:
    with warehouse.read() as connection:
        listed = rows(connection, "SELECT view_name FROM duckdb_views() WHERE NOT internal")
        views = sorted([*(row["view_name"] for row in listed), *PUBLIC_TABLES])
        if unknown := set(wanted) - set(views):
            raise UsageError(f"There is no view {min(unknown)}. The views are {', '.join(views)}.")
        return [
            {
                "file": f"{view}.parquet",
                "rows": scalar(
                    connection, f"COPY (FROM {view}) TO ? (FORMAT parquet)", [str(folder / f"{view}.parquet")]
                ),
            }
            for view in dict.fromkeys(wanted or views)
        ]
