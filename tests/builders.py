"""Small homes for tests, filled through the product's own loaders."""

from datetime import UTC, date, datetime
from itertools import cycle

import pandas as pd
import pyarrow as pa

from deployments.simulation.market import MarketSpec, simulate
from deployments.simulation.wire import news_item
from storage.home import open_home
from storage.queries import run_query
from storage.rows import ACTIONS, BARS, Prices
from storage.settings import Settings
from storage.workspace import Workspace
from tasks.ingest.alphavantage.replies import parse_news
from tasks.ingest.files.labels import LabelOptions
from tasks.ingest.files.options import FileOptions
from tasks.ingest.imports import import_labels, import_news, import_prices
from tasks.ingest.loading import labelled_news, labelled_prices, load_news, load_prices

NOW = datetime(2026, 7, 1, 12, 30, tzinfo=UTC)
QUICK_TRAINING = {
    "hidden": 16,
    "groups": 2,
    "epochs_per_group": 1,
    "review_epochs": 1,
    "max_epochs": 2,
    "alphas": [0.5],
}
QUICK_RETRAINING = {"train_days": 30, "validation_days": 8, "contest_days": 8, "epochs": 1}


def workspace_in(folder, now=NOW, **settings):
    return Workspace(open_home(folder), Settings(**settings), lambda: now)


def query(workspace, sql):
    return [tuple(row.values()) for row in run_query(workspace.warehouse, sql)]


def value(workspace, sql):
    ((found,),) = query(workspace, sql)
    return found


def contents(workspace):
    """The news and prices of a home, less when and whence they came."""
    tables = [
        "SELECT * EXCLUDE (first_seen_at, origin) FROM articles",
        *(f"FROM {view}" for view in ("mentions", "article_topics", "prices")),
        "SELECT rule, payload FROM quarantine",
    ]
    return [query(workspace, f"{table} ORDER BY ALL") for table in tables]


def article(stamp, title=None, ticker="AAA", url=None, relevance=0.5, sentiment=0.2, **fields):
    """A feed item. By default its title and URL are its own."""
    title = title or f"{ticker} news at {stamp}"
    url = url or f"https://news.example/{ticker}/{stamp}/{title}"
    return news_item(stamp, url, title, {ticker: (relevance, sentiment)}) | fields


def stamp(day, time="100000"):
    """A stamp that, by default, falls before the cutoff of `day`."""
    return f"{day:%Y%m%d}T{time}"


def add_news(workspace, items, top_up=False):
    return load_news(workspace, [labelled_news(parse_news(items, workspace.clock), "test", top_up)])


def bar(day, close=100.0, ticker="AAA", **fields):
    opened = fields.get("open", close)
    prices = {"open": opened, "high": max(opened, close) * 1.01, "low": min(opened, close) * 0.99, "close": close}
    day = date.fromisoformat(day) if isinstance(day, str) else day
    return {"ticker": ticker, "day": day, **prices, "volume": 1000, "source": "alphavantage", "basis": "raw"} | fields


def action(day, kind, amount, ticker="AAA"):
    return {"ticker": ticker, "day": date.fromisoformat(day), "kind": kind, "value": amount}


def add_prices(workspace, bars=(), actions=()):
    """Returns the tally of the bars."""
    prices = Prices(pa.Table.from_pylist(list(bars), BARS), pa.Table.from_pylist(list(actions), ACTIONS))
    return load_prices(workspace, [labelled_prices(prices, "test", workspace.now())])[0]


def days_before(workspace, as_of, count):
    return workspace.clock.between(workspace.clock.shift(as_of, -count), as_of)[:-1]


def add_market(workspace, last_day, **spec):
    """Imports a simulated market from its reply files."""
    defaults = {"tickers": 4, "days": 90, "articles_per_day": 1.5, "signal": 1, "seed": 0, "splits": 1, "bad_share": 0}
    market = simulate(MarketSpec(last_day=last_day, **defaults | spec), workspace.clock)
    folder = workspace.home.root.with_name(f"{workspace.home.root.name}-replies")
    market.write_replies(folder)
    import_news(workspace, [folder / "news"], FileOptions())
    import_prices(workspace, [folder / "prices"], FileOptions())
    return market


def add_labels(workspace, name, rows, **labelling):
    """Imports a CSV file of these rows, which are dicts."""
    path = workspace.home.root.with_name(name)
    pd.DataFrame(rows).to_csv(path, index=False)
    return import_labels(workspace, [path], FileOptions(), LabelOptions(**labelling))


def labelled(count, start=0, labels=("negative", "neutral", "positive")):
    verbs = dict(zip(labels, ("sank", "held", "soared"), strict=False))
    cycled = zip(range(start, start + count), cycle(labels))
    return [{"text": f"Shares {verbs[label]} on day {number}", "label": label} for number, label in cycled]
