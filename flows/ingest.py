"""The `ingest` flow."""

from prefect import flow

from flows.run import AsOf, HomeFolder, conduct
from tasks.ingest.alphavantage.fetch import fetch_missing, plan_fetch
from tasks.results import RunResult


@flow(name="ingest")
def ingest(home: HomeFolder = None, as_of: AsOf = None, plan: bool = False) -> RunResult:
    """Fetch the watchlist's missing news and prices from Alpha Vantage, up to the present.

    Args:
        plan: Only show the calls and the time that this would take.
    """
    return conduct("ingest", home, as_of, lambda run: run.take(plan_fetch) if plan else run.take(fetch_missing))
