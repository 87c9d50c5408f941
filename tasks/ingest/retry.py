"""A second chance for quarantined rows, after the machine's clock, the calendar or newsvane itself was put right."""

import pyarrow as pa

from storage.loads import Tally
from storage.quarantine import held_rows
from storage.rows import Prices
from storage.workspace import Workspace
from tasks.ingest.loading import load_news, load_prices
from tasks.results import StepResult


def retry_quarantined(workspace: Workspace) -> StepResult:
    with workspace.warehouse.read() as connection:
        news, bars, actions = (held_rows(connection, kind) for kind in ("news", "bars", "actions"))
    # Fetched articles that were held back come late, like any other that a top-up finds.
    fetched = pa.array([origin.startswith("raw/") for origin in news["origin"].to_pylist()], pa.bool_())
    tally = load_news(workspace, [news.append_column("top_up", fetched)]) if len(news) else Tally()
    if len(bars) or len(actions):
        bar_tally, action_tally, _ = load_prices(workspace, [Prices(bars, actions)])
        tally += bar_tally + action_tally
    released = tally.added + tally.revised + tally.known
    summary = f"{released:,} quarantined rows passed and were stored; {tally.quarantined:,} still break a rule."
    return StepResult("retry", summary, {"released": released, "quarantined": tally.quarantined})
