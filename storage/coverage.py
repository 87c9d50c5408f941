"""What has been fetched from Alpha Vantage, so that a run asks only for the rest."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime

import pandas as pd

from storage.warehouse import Connection


@dataclass(frozen=True, order=True)
class Span:
    starts_at: datetime
    ends_at: datetime


@dataclass(frozen=True)
class Progress:
    """What one stored reply adds to the coverage. `finished` is when the fetch began, on its last reply only."""

    kind: str
    symbol: str
    span: Span | None = None
    finished: datetime | None = None


@dataclass(frozen=True)
class Coverage:
    spans: dict[str, list[Span]]
    finished: dict[tuple[str, str], datetime]


def read_coverage(connection: Connection) -> Coverage:
    spans = defaultdict(list)
    for symbol, starts_at, ends_at in connection.execute("FROM news_coverage ORDER BY starts_at").fetchall():
        spans[symbol].append(Span(starts_at, ends_at))
    finished = connection.execute("FROM finished_fetches").fetchall()
    return Coverage(dict(spans), {(kind, symbol): started_at for kind, symbol, started_at in finished})


def record_progress(connection: Connection, progress: Iterable[Progress]) -> None:
    """Call this in the transaction that stores the replies' rows, so that coverage never runs ahead of them."""
    steps = list(progress)
    if spans := [(step.symbol, step.span.starts_at, step.span.ends_at) for step in steps if step.span]:
        connection.register("new_spans", pd.DataFrame(spans))
        connection.execute("""
            CREATE TEMP TABLE joined AS
            WITH marked AS (
                SELECT *, starts_at > max(ends_at) OVER (
                    PARTITION BY symbol ORDER BY starts_at, ends_at ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
                ) AS after_gap
                FROM (FROM news_coverage UNION FROM new_spans)
            ),
            numbered AS (
                SELECT *, count(*) FILTER (after_gap) OVER (PARTITION BY symbol ORDER BY starts_at, ends_at) AS run
                FROM marked
            )
            SELECT symbol, min(starts_at), max(ends_at) FROM numbered GROUP BY symbol, run;

            DELETE FROM news_coverage;
            INSERT INTO news_coverage FROM joined;
        """)
    if finished := [(step.kind, step.symbol, step.finished) for step in steps if step.finished]:
        connection.register("just_finished", pd.DataFrame(finished))
        connection.execute("INSERT OR REPLACE INTO finished_fetches FROM just_finished")


def recent_vendor_bars(connection: Connection, since: date) -> dict[str, int]:
    """How many of Alpha Vantage's bars each ticker has from a day on."""
    query = (
        "SELECT ticker, count(*) FROM bar_versions WHERE is_current AND source = 'alphavantage' AND day >= ? GROUP BY 1"
    )
    return dict(connection.execute(query, [since]).fetchall())


def articles_per_day(connection: Connection) -> dict[str, float]:
    """Each ticker's rate of news over the period for which it has some, to estimate the cost of a fetch."""
    query = (
        "SELECT ticker, count(*) / (max(day) - min(day)) FROM stored_mentions GROUP BY 1 HAVING max(day) - min(day) > 7"
    )
    return dict(connection.execute(query).fetchall())
