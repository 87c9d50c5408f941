"""What a stand-in serves: the simulated market, saved replies, or a test's own articles and bars."""

import gzip
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import orjson

from deployments.simulation.wire import Bar, History, Json
from storage.errors import NewsvaneError, UsageError
from storage.rows import Prices
from tasks.ingest.alphavantage.replies import is_price_reply, parse_prices


class Source(Protocol):
    def feed_of(self, symbol: str) -> list[Json]:
        """Every article that names the symbol, in any order."""

    def history_of(self, symbol: str) -> History | None:
        """None for a symbol that has no prices."""


@dataclass(frozen=True)
class Recorded:
    """Articles and prices as given. They are read afresh at each call, so they can be changed between fetches."""

    feed: list[Json] = field(default_factory=list)
    prices: dict[str, History] = field(default_factory=dict)

    def feed_of(self, symbol: str) -> list[Json]:
        return [item for item in self.feed if names(item, symbol)]

    def history_of(self, symbol: str) -> History | None:
        return self.prices.get(symbol)


def names(item: Json, symbol: str) -> bool:
    return symbol in [mention.get("ticker") for mention in item.get("ticker_sentiment", ())]


def replay(folder: Path) -> Recorded:
    """The JSON replies under a folder, plain or gzipped. An article that several of them hold is served once."""
    articles: dict[tuple[str, str], Json] = {}
    prices: dict[str, History] = {}
    for path in sorted([*folder.rglob("*.json"), *folder.rglob("*.json.gz")]):
        reply = _load(path)
        if is_price_reply(reply):
            _add(prices, parse_prices(reply))
        elif isinstance(reply, dict):
            articles |= {(item.get("url"), item.get("time_published")): item for item in reply.get("feed", ())}
    if not articles and not prices:
        raise UsageError(f"{folder} holds no Alpha Vantage replies. Name a folder with .json or .json.gz replies.")
    return Recorded(list(articles.values()), prices)


def _load(path: Path) -> Any:
    try:
        return orjson.loads(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())
    except (OSError, EOFError, ValueError) as error:
        raise NewsvaneError(f"{path} can't be read as JSON ({error}). Move it out of the folder.") from error


def _add(histories: dict[str, History], prices: Prices) -> None:
    for bar in prices.bars.filter(prices.bars["day"].is_valid()).to_pylist():
        histories.setdefault(bar["ticker"], History()).bars[bar["day"]] = Bar(*(bar[name] for name in Bar._fields))
    for action in prices.actions.select(["ticker", "day", "kind", "value"]).drop_null().to_pylist():
        history = histories.setdefault(action["ticker"], History())
        (history.splits if action["kind"] == "split" else history.dividends)[action["day"]] = action["value"]
