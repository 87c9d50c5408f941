"""The DuckDB file. It admits one process at a time, so every use opens it, works in bulk and closes it."""

import logging
import re
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_delay, wait_fixed

from storage.errors import NewsvaneError
from storage.home import Home
from storage.locks import gave_up, waiting_lock

if TYPE_CHECKING:
    import pyarrow as pa

log = logging.getLogger("newsvane")

Connection = duckdb.DuckDBPyConnection
Row = dict[str, Any]

SQL = files("storage") / "sql"
MIGRATIONS = sorted(f"migrations/{path.name}" for path in (SQL / "migrations").iterdir())
WAIT_SETTING = "compute.wait_seconds"
SESSION = "SET TimeZone = 'UTC'; SET enable_progress_bar = false"
CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "memory_limit": "1GB",  # Larger work spills to disk.
    "preserve_insertion_order": False,
}


class Warehouse:
    def __init__(self, home: Home, wait_seconds: float) -> None:
        self._path = home.warehouse_file
        self._lock_file = home.folder("locks") / "warehouse.lock"
        self._wait_seconds = wait_seconds
        self._reading = threading.local()
        self._migrate()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A read within a read shares its opening of the file, which costs more than most queries."""
        if outer := getattr(self._reading, "connection", None):
            with outer.cursor() as connection:
                yield connection.execute(SESSION)
            return
        with self._turn(), self._connect(self._path, read_only=True) as self._reading.connection:
            try:
                yield self._reading.connection
            finally:
                del self._reading.connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction: all of it is stored, or none."""
        with self._turn(), self._connect(self._path, read_only=False) as connection:
            connection.begin()
            yield connection
            connection.commit()

    def copy_to(self, file: Path) -> None:
        """A whole database file, as of one moment."""
        with self.read():
            # The database goes last: closing it here makes this process lose DuckDB's lock.
            if (journal := Path(f"{self._path}.wal")).exists():
                shutil.copyfile(journal, f"{file}.wal")
            shutil.copyfile(self._path, file)
        duckdb.connect(file, config=CONFIG).execute("CHECKPOINT").close()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with waiting_lock(self._lock_file, "the warehouse", self._wait_seconds, WAIT_SETTING):
            try:
                yield
            except (duckdb.IOException, duckdb.TransactionException) as error:
                if holder := _lock_holder(error):
                    raise gave_up("the warehouse", holder, self._wait_seconds, WAIT_SETTING) from error
                raise NewsvaneError(f"{self._path} can't be used: {error}") from error

    def _connect(self, path: Path, read_only: bool) -> Connection:
        """Waits for programs that don't take our lock, such as a notebook."""
        patiently = Retrying(
            retry=retry_if_exception(lambda error: _lock_holder(error) is not None),
            stop=stop_after_delay(self._wait_seconds),
            wait=wait_fixed(0.2),
            before_sleep=self._announce_wait,
            reraise=True,
        )
        connection = patiently(duckdb.connect, path, read_only=read_only, config=CONFIG)
        return connection.execute(SESSION)

    def _announce_wait(self, attempt: RetryCallState) -> None:
        if attempt.attempt_number == 1 and attempt.outcome and (error := attempt.outcome.exception()):
            log.info("Waiting up to %g s for the warehouse, held by %s.", self._wait_seconds, _lock_holder(error))

    def _migrate(self) -> None:
        with self._turn():
            if not self._path.exists():
                self._create()
        with self.read() as connection:
            version = _version(connection)
        if version > len(MIGRATIONS):
            raise NewsvaneError(f"{self._path} was written by a newer newsvane (schema {version}). Upgrade newsvane.")
        if version < len(MIGRATIONS):
            with self.write() as connection:
                for name in MIGRATIONS[_version(connection) :]:
                    connection.execute(script(name))
                connection.execute(script("views.sql"))
                connection.execute("UPDATE home SET schema_version = ?", [len(MIGRATIONS)])

    def _create(self) -> None:
        """Built under another name, because DuckDB refuses a file whose creation was cut short."""
        draft = self._path.with_suffix(".new")
        for leftover in draft.parent.glob(f"{draft.name}*"):
            leftover.unlink()
        with self._connect(draft, read_only=False) as connection:
            connection.execute("CREATE TABLE home AS SELECT 0 AS schema_version, NULL::VARCHAR AS exchange")
        draft.rename(self._path)


def script(name: str) -> str:
    return (SQL / name).read_text("utf-8")


def rows(connection: Connection, query: str, parameters: object = None) -> list[Row]:
    cursor = connection.execute(query, parameters)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, values, strict=True)) for values in cursor.fetchall()]


def insert_row(connection: Connection, table: str, row: Row) -> None:
    connection.execute(f"INSERT INTO {table} BY NAME SELECT {', '.join(f'${name} AS {name}' for name in row)}", row)


def arrow_table(connection: Connection, query: str, parameters: object = None) -> "pa.Table":
    return connection.sql(query, params=parameters).to_arrow_table()


def scalar(connection: Connection, query: str, parameters: object = None) -> Any:
    """The first value of the first row, or None if there is no row."""
    found = connection.execute(query, parameters).fetchall()
    return found[0][0] if found else None


def _version(connection: Connection) -> int:
    return int(scalar(connection, "SELECT schema_version FROM home"))


def _lock_holder(error: BaseException) -> str | None:
    if "Could not set lock" not in str(error):
        return None
    named = re.search(r"held in (.*?\(PID \d+\))", str(error))
    return named[1] if named else "another program"
