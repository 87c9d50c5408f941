"""`import news` on a million simulated articles, with validation, beside DuckDB merely loading the same files.

Both are whole processes that write a database file. One article in 500 is bad, and one in ten comes twice.
"""

import tempfile
from datetime import date
from pathlib import Path

from benchmarks.commands import newsvane, python
from benchmarks.timing import Comparison, race
from deployments.simulation.market import MarketSpec, simulate
from storage.clock import Clock

MARKET = MarketSpec(500, 1000, date(2025, 6, 30), articles_per_day=2, signal=0, seed=1, splits=0, bad_share=0.002)
PEER = """
import sys, duckdb
with duckdb.connect(sys.argv[1]) as database:
    database.execute("SET enable_progress_bar = false")
    query = "CREATE TABLE articles AS SELECT unnest(feed, max_depth := 2) FROM read_json(?)"
    print(database.execute(query, [sys.argv[2]]).fetchall()[0][0])
"""


def run(_: object) -> list[Comparison]:
    with tempfile.TemporaryDirectory() as scratch:
        simulate(MARKET, Clock("XNYS")).write_replies(Path(scratch))
        news = Path(scratch) / "news"
        ours, peer = race(
            lambda: newsvane(Path(tempfile.mkdtemp(dir=scratch)), "import", "news", news),
            lambda: python("-c", PEER, f"{tempfile.mkdtemp(dir=scratch)}/peer.duckdb", news / "*.json.gz"),
            rounds=2,
        )
    if ours.result.output["read"] != peer.result.output:
        raise AssertionError(f"We read {ours.result.output['read']:,} rows, and DuckDB {peer.result.output:,}.")
    details = {"seconds": ours.seconds, "peer_seconds": peer.seconds, "gigabytes": ours.result.gigabytes}
    return [Comparison("1,000,000 articles", "DuckDB's read_json", peer.seconds / ours.seconds, details)]
