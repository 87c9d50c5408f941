"""Simulated articles. All are drawn at once as arrays; their text is written only when a feed is asked for."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from deployments.simulation.stories import CHOICE_COUNTS, SLOTS, TOPIC_OF_WORD, write_story
from deployments.simulation.wire import Json, news_item
from storage.clock import Clock
from tasks.ingest.alphavantage.replies import TOPICS

# Relative volume by hour of exchange time: peaks before the open and after the close.
HOURLY_VOLUME = np.array([1, 1, 1, 1, 2, 3, 6, 9, 10, 10, 9, 8, 7, 7, 7, 7, 10, 8, 5, 4, 3, 2, 2, 1])
WEEKEND_VOLUME = 0.25
SLOT_SECONDS = 300
SECOND_TICKER_SHARE = 0.1
BURST_SPEED = 1000
NONE = -1

# Each takes a sound item and gives the fields that spoil it.
FLAWS: tuple[Callable[[Json], Json], ...] = (
    lambda item: {"title": "", "summary": ""},
    lambda item: {"overall_sentiment_score": "n/a"},
    lambda item: {"overall_sentiment_score": 7.5},
    lambda item: {"time_published": item["time_published"][:-2] + "99"},
    lambda item: {"topics": [{"topic": "astrology", "relevance_score": "1.0"}]},
    lambda item: {"ticker_sentiment": [entry | {"relevance_score": "-3"} for entry in item["ticker_sentiment"]]},
)


@dataclass(frozen=True)
class Articles:
    """One entry of each array for each article, oldest first."""

    published_at: np.ndarray  # datetime64[s], in UTC.
    day: np.ndarray  # The place of its trading day; one past the end if it came after the last cutoff.
    tickers: np.ndarray  # (articles, 2): the places of its tickers; the second is mostly NONE.
    tone: np.ndarray  # -1, 0 or 1.
    picks: np.ndarray  # (articles, choices): its words.
    relevance: np.ndarray  # (articles, 2): for each ticker.
    sentiment: np.ndarray  # (articles, 3): overall, then for each ticker.
    topics: np.ndarray  # (articles, 2): places in TOPICS, which may be equal.
    flaw: np.ndarray  # A place in FLAWS, or NONE.

    def mean_tone(self, tickers: int, days: int) -> np.ndarray:
        """(tickers, days): the mean tone of the sound articles that belong to each day; 0 where there are none."""
        article, slot = np.nonzero((self.tickers != NONE) & ((self.flaw == NONE) & (self.day < days))[:, None])
        cells = self.tickers[article, slot] * days + self.day[article]
        totals = np.bincount(cells, self.tone[article], tickers * days)
        means: np.ndarray = totals / np.bincount(cells, minlength=tickers * days).clip(1)
        return means.reshape(tickers, days)

    def with_bursts(self, tickers: int, days: int, rng: np.random.Generator) -> tuple["Articles", np.ndarray]:
        """Half of the tickers' days get all their news within moments of its last article.

        Also gives (tickers, days): 1 for such a day, -1 for another, and 0 with fewer than two articles.
        """
        cells = self.tickers[:, 0] * (days + 1) + self.day
        signs = rng.choice([-1, 1], tickers * (days + 1)) * (np.bincount(cells, minlength=tickers * (days + 1)) > 1)
        last = pd.Series(self.published_at).groupby(cells).transform("max").to_numpy("datetime64[s]")
        moments = np.where(signs[cells] > 0, last - (last - self.published_at) // BURST_SPEED, self.published_at)
        alone = replace(self, published_at=moments, tickers=self.tickers * [1, 0] + [0, NONE])
        order = np.argsort(moments, kind="stable")
        moved = Articles(**{name: values[order] for name, values in vars(alone).items()})
        return moved, signs.reshape(tickers, -1)[:, :days].astype(float)

    def feed(self, ticker: int, symbols: tuple[str, ...]) -> list[Json]:
        chosen = np.flatnonzero(self.tickers.ravel() == ticker) // 2
        moments = np.datetime_as_string(self.published_at[chosen]).tolist()
        stamps = [moment.replace("-", "").replace(":", "") for moment in moments]
        return [self._item(number, stamp, symbols) for number, stamp in zip(chosen.tolist(), stamps, strict=True)]

    def _item(self, number: int, stamp: str, symbols: tuple[str, ...]) -> Json:
        named = [symbols[ticker] for ticker in self.tickers[number].tolist() if ticker != NONE]
        title, summary = write_story(" and ".join(named), int(self.tone[number]), self.picks[number].tolist())
        overall, *scores = self.sentiment[number].tolist()
        relevance = self.relevance[number].tolist()
        mentions = dict(zip(named, zip(relevance, scores, strict=True), strict=False))
        topics = dict(zip((TOPICS[topic] for topic in self.topics[number].tolist()), relevance, strict=True))
        url = f"https://news.simulated.example/{stamp[:8]}/{number}"
        item = news_item(stamp, url, title, mentions, summary, overall, topics.items())
        return item if self.flaw[number] == NONE else item | FLAWS[self.flaw[number]](item)


def draw_articles(
    count: int, tickers: int, days: list[date], bad_share: float, clock: Clock, rng: np.random.Generator
) -> Articles:
    published_at = _draw_moments(count, days, clock, rng)
    belongs_to = clock.days_of(pd.Series(published_at).dt.as_unit("us").dt.tz_localize("UTC"))
    day = np.searchsorted(np.array(days, "datetime64[D]"), belongs_to.to_numpy("datetime64[D]"))
    named = _draw_tickers(count, tickers, rng)
    # A ticker's articles of one day share a mood, so they mostly agree. No mood outlasts its day.
    mood = rng.standard_normal((tickers, len(days) + 1))[named[:, 0], day]
    tone = np.digitize(mood + 0.6 * rng.standard_normal(count), (-0.35, 0.35)) - 1
    picks = rng.integers(CHOICE_COUNTS, size=(count, len(CHOICE_COUNTS)), dtype=np.uint8)
    return Articles(
        published_at,
        day,
        named,
        tone,
        picks,
        relevance=rng.uniform((0.5, 0.2), (1.0, 0.6), (count, 2)),
        sentiment=(0.35 * tone[:, None] + rng.normal(0, 0.12, (count, 3))).clip(-1, 1),
        topics=_draw_topics(picks, rng),
        flaw=np.where(rng.random(count) < bad_share, rng.integers(len(FLAWS), size=count), NONE),
    )


def _draw_moments(count: int, days: list[date], clock: Clock, rng: np.random.Generator) -> np.ndarray:
    """From the first moment that belongs to the first day, up to the last day's close."""
    first, last = clock.cutoff(clock.shift(days[0], -1)), clock.closes_of(pd.Series(days[-1:])).item()
    slots = pd.date_range(pd.Timestamp(first).tz_convert(last.tz), last, freq=f"{SLOT_SECONDS}s", inclusive="left")
    local = slots.tz_convert(clock.zone)
    volume = HOURLY_VOLUME[local.hour] * np.where(local.day_of_week >= 5, WEEKEND_VOLUME, 1)
    starts = rng.choice(slots.tz_localize(None).to_numpy("datetime64[s]"), count, p=volume / volume.sum())
    # Never a slot's first second, because a stamp at midnight would mean a date with no time.
    return np.sort(starts + rng.integers(1, SLOT_SECONDS, count))


def _draw_topics(picks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Those of an article's words, and now and then another."""
    stray = rng.integers(len(TOPICS), size=(len(picks), 2), dtype=np.uint8)
    of_words = [
        np.array([TOPICS.index(topic) for topic in topics.values()], np.uint8)[picks[:, SLOTS.index(slot)]]
        for slot, topics in TOPIC_OF_WORD.items()
    ]
    return np.where(picks[:, [SLOTS.index("count")]] % 10 == [0, 1], stray, np.column_stack(of_words))


def _draw_tickers(count: int, tickers: int, rng: np.random.Generator) -> np.ndarray:
    fame = rng.lognormal(0, 0.3, tickers)
    first, second = rng.choice(tickers, (2, count), p=fame / fame.sum())
    shared = (rng.random(count) < SECOND_TICKER_SHARE) & (second != first)
    return np.stack([first, np.where(shared, second, NONE)], axis=1)
