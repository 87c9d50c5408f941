"""The `scrape` flow."""

from prefect import flow

from flows.run import AsOf, HomeFolder, conduct
from tasks.ingest.scrape.step import scrape_bodies
from tasks.results import RunResult


@flow(name="scrape")
def scrape(home: HomeFolder = None, as_of: AsOf = None) -> RunResult:
    """Fetch the bodies of stored articles from their publishers, newest first."""
    return conduct("scrape", home, as_of, lambda run: run.take(scrape_bodies))
