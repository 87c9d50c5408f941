"""A seeded market of any size, with a planted signal.

Articles are drawn first (`news`, worded by `stories`). The mean tone of those that belong to a trading day then shifts
that day's open-to-close return (`prices`). Nothing else ties prices to text.
"""

import gzip
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from pathlib import Path
from string import ascii_uppercase

import numpy as np
import orjson

from deployments.simulation.news import Articles, draw_articles
from deployments.simulation.prices import Quotes, draw_quotes
from deployments.simulation.stories import WORDS
from deployments.simulation.wire import MOST_ITEMS, History, Json, daily_reply, news_reply
from storage.clock import Clock
from storage.errors import UsageError

__all__ = ["WORDS", "Market", "MarketSpec", "simulate"]


@dataclass(frozen=True)
class MarketSpec:
    tickers: int
    days: int  # Trading days.
    last_day: date
    articles_per_day: float  # For each ticker, on average.
    signal: float  # 0: returns owe nothing to text. 1: the sign of a day's mean tone is right 3 times in 4.
    seed: int
    splits: int  # In the whole market.
    bad_share: float  # Of articles. Above 0, a few early bars are bad too.
    in_timing: bool = False  # The signal is whether a day's articles came in one burst, and not their tone.

    def __post_init__(self) -> None:
        if min(self.tickers, self.days) < 1 or min(self.articles_per_day, self.signal, self.seed) < 0:
            raise UsageError(f"{self} can't be simulated. Give it a ticker and a day, and no negative number.")
        if not 0 <= self.bad_share <= 1 or not 0 <= self.splits <= self.tickers * (self.days - 1):
            raise UsageError(f"{self} can't be simulated. Keep bad_share within 0 to 1, and splits below one a bar.")


class Market:
    def __init__(self, tickers: tuple[str, ...], days: list[date], articles: Articles, quotes: Quotes) -> None:
        self.tickers = tickers
        self.days = days
        self._quotes = quotes
        # Paging asks for the same feed several times running, while all feeds together may not fit in memory.
        self._feed = lru_cache(maxsize=16)(lambda ticker: articles.feed(ticker, tickers))

    def feed_of(self, symbol: str) -> list[Json]:
        return self._feed(self.tickers.index(symbol)) if symbol in self.tickers else []

    def history_of(self, symbol: str) -> History | None:
        return self._quotes.history(self.tickers.index(symbol), self.days) if symbol in self.tickers else None

    def write_replies(self, folder: Path) -> None:
        """Saves the market as replies, under `news` and `prices`. An article on two tickers is in the files of both."""
        for place, symbol in enumerate(self.tickers):
            prices = daily_reply(symbol, self._quotes.history(place, self.days), adjusted=True)
            _write(folder / "prices" / f"{symbol}.json.gz", prices)
            feed = self.feed_of(symbol)
            for page, start in enumerate(range(0, len(feed), MOST_ITEMS), 1):
                _write(folder / "news" / f"{symbol}-{page:04}.json.gz", news_reply(feed[start : start + MOST_ITEMS]))


def simulate(spec: MarketSpec, clock: Clock) -> Market:
    """The market of `spec.days` trading days up to `spec.last_day`. Its news runs up to that day's close."""
    days = _trading_days(spec, clock)
    news_rng, price_rng = np.random.default_rng(spec.seed).spawn(2)
    count = round(spec.tickers * spec.days * spec.articles_per_day)
    articles = draw_articles(count, spec.tickers, days, spec.bad_share, clock, news_rng)
    tone = articles.mean_tone(spec.tickers, spec.days)
    if spec.in_timing:
        articles, tone = articles.with_bursts(spec.tickers, spec.days, news_rng)
    quotes = draw_quotes(tone, spec.signal, spec.splits, spec.bad_share, price_rng)
    return Market(tuple(f"SIM{_letters(place)}" for place in range(spec.tickers)), days, articles, quotes)


def _trading_days(spec: MarketSpec, clock: Clock) -> list[date]:
    if not clock.is_trading_day(spec.last_day):
        raise UsageError(f"{clock.exchange} does not trade on {spec.last_day}. End the market on a trading day.")
    days = clock.between(clock.shift(spec.last_day, -spec.days), spec.last_day)[1:]
    if len(days) < spec.days:
        raise UsageError(f"The {clock.exchange} calendar has {len(days)} days up to {spec.last_day}. Ask for no more.")
    return days


def _letters(place: int) -> str:
    """A to Z, then AA, AB and so on."""
    rest, last = divmod(place, len(ascii_uppercase))
    return (_letters(rest - 1) if rest else "") + ascii_uppercase[last]


def _write(path: Path, reply: Json) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(orjson.dumps(reply), compresslevel=1, mtime=0))
