"""What every load of news or prices shares: its number, and the count of what became of its rows."""

from dataclasses import astuple, dataclass
from datetime import datetime

from storage.warehouse import Connection


@dataclass(frozen=True)
class Tally:
    """Every row that was read is counted in exactly one of these."""

    added: int = 0
    revised: int = 0
    known: int = 0
    quarantined: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))

    def __str__(self) -> str:
        return (
            f"{self.added:,} added, {self.revised:,} revised, {self.known:,} already known, "
            f"{self.quarantined:,} quarantined"
        )


def begin_load(connection: Connection, received_at: datetime) -> None:
    """Numbers this transaction's load, and leaves its row in the temporary table `this_load`."""
    connection.execute(
        "CREATE TEMP TABLE this_load AS SELECT count(*) + 1 AS load_id, ?::TIMESTAMPTZ AS received_at FROM loads",
        [received_at],
    )
    connection.execute("INSERT INTO loads FROM this_load")
