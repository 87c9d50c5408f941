import re
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

from deployments.simulation.market import WORDS, MarketSpec, simulate
from deployments.simulation.sources import replay
from deployments.simulation.stories import TONE_OF_WORD
from storage.clock import Clock
from storage.errors import UsageError
from tasks.ingest.alphavantage.replies import TOPICS, parse_news

SPEC = MarketSpec(12, 500, date(2024, 3, 8), articles_per_day=2, signal=1, seed=0, splits=3, bad_share=0)
SMALL = replace(SPEC, tickers=2, days=100)


@pytest.fixture(scope="module")
def clock():
    return Clock("XNYS")


@pytest.fixture(scope="module")
def market(clock):
    return simulate(SPEC, clock)


@pytest.fixture(scope="module")
def news(market, clock):
    """One row for each mention, with the tone that its words carry."""
    feeds = {ticker: parse_news(market.feed_of(ticker), clock).drop_columns("mentions") for ticker in market.tickers}
    news = pd.concat(feed.to_pandas().assign(ticker=ticker) for ticker, feed in feeds.items()).reset_index()
    tone = [np.sign(sum(TONE_OF_WORD.get(word, 0) for word in title.split())) for title in news.title]
    return news.assign(tone=tone, day=clock.days_of(news.published_at).dt.date)


def bars_of(market):
    rows = [
        {"ticker": ticker, "day": day, "split": history.splits.get(day, 1), "cash": history.dividends.get(day, 0)}
        | bar._asdict()
        for ticker, history in zip(market.tickers, map(market.history_of, market.tickers), strict=True)
        for day, bar in history.bars.items()
    ]
    bars = pd.DataFrame(rows).set_index(["ticker", "day"])
    gap = (bars.open + bars.cash) * bars.split / bars.close.groupby("ticker").shift() - 1
    return bars.assign(intraday=bars.close / bars.open - 1, gap=gap)


def accuracy(news, returns):
    tone = news.groupby(["ticker", "day"]).tone.mean().reindex(returns.index)
    return (np.sign(tone) == np.sign(returns))[(tone.abs() > 0) & returns.notna()].mean()


def test_the_tone_of_a_day_foretells_only_its_own_open_to_close_return(market, news):
    bars = bars_of(market)
    assert accuracy(news, bars.intraday) == pytest.approx(0.75, abs=0.025)
    for other in (bars.gap, bars.intraday.shift(1), bars.intraday.shift(-1)):
        assert accuracy(news, other) == pytest.approx(0.5, abs=0.025)


def test_without_a_signal_prices_owe_nothing_to_the_news(clock, news):
    silent = replace(SPEC, signal=0)
    bars = bars_of(simulate(silent, clock))
    assert accuracy(news, bars.intraday) == pytest.approx(0.5, abs=0.025)
    assert bars.equals(bars_of(simulate(replace(silent, articles_per_day=0.5), clock)))


def test_raw_bars_are_sound_and_explained_by_their_splits_and_dividends(market, clock):
    bars = bars_of(market)
    assert list(bars.loc["SIMA"].index) == clock.between(clock.shift(SPEC.last_day, -499), SPEC.last_day)
    assert ((bars.low < bars[["open", "close"]].min(axis=1)) & (bars.high > bars[["open", "close"]].max(axis=1))).all()
    assert ((bars.split != 1).sum(), (bars.loc["SIMA"].cash > 0).sum()) == (3, 8)
    assert bars.gap.abs().max() < 0.1


def test_tickers_move_together_and_volatility_clusters(market):
    returns = bars_of(market).intraday.unstack("ticker")
    assert returns.corr().mean().mean() > 0.15
    assert returns.abs().apply(pd.Series.autocorr).mean() > 0.05


def test_articles_are_short_varied_and_plainly_simulated(news):
    articles = news.drop_duplicates("url")
    texts = articles.title + " " + articles.summary
    assert len(articles) == 12 * 500 * 2 < len(news)
    assert articles.title.nunique() > 0.99 * len(articles)
    assert 18 < texts.str.split().str.len().mean() < 30
    assert set(WORDS) <= set(re.findall(r"\w+", " ".join(texts)))
    assert set(articles.source) == {"Simulated"}
    assert articles.url.str.startswith("https://news.simulated.example/").all()
    assert 0.8 < articles.tone.corr(articles.vendor_sentiment) < 0.99


def test_news_comes_on_weekends_too_and_ends_at_the_last_close(market, news):
    assert 0.05 < (news.published_at.dt.day_of_week >= 5).mean() < 0.15
    assert news.day.min() == market.days[0]
    assert pd.Timestamp("2024-03-08 14:30Z") < news.published_at.max() < pd.Timestamp("2024-03-08 21:00Z")


def test_bad_articles_are_assorted_and_bad_bars_are_early(clock):
    market = simulate(replace(SMALL, tickers=1, articles_per_day=20, bad_share=0.6, days=200), clock)
    rows = parse_news(market.feed_of("SIMA"), clock).to_pylist()
    flaws = pd.DataFrame(
        {
            "unreadable": bool(row["unreadable"]),
            "no text": not row["title"],
            "sentiment": abs(row["vendor_sentiment"] or 0) > 1,
            "topic": row["topics"][0]["topic"] not in TOPICS,
            "relevance": row["mentions"][0]["relevance"] < 0,
        }
        for row in rows
    )
    assert flaws.any().all()
    assert flaws.any(axis=1).mean() == pytest.approx(0.6, abs=0.03)
    bars = bars_of(market)
    bad = (bars.high < bars.low) | bars.open.isna()
    assert (bad.sum(), bad.tail(60).sum()) == (5, 0)


def test_the_seed_settles_every_byte(clock, tmp_path):
    def files(name, spec):
        simulate(spec, clock).write_replies(tmp_path / name)
        return {path.name: path.read_bytes() for path in (tmp_path / name).rglob("*.json.gz")}

    assert files("first", SMALL) == files("second", SMALL) != files("third", replace(SMALL, seed=1))


def test_written_replies_hold_the_whole_market(clock, tmp_path):
    market = simulate(replace(SMALL, articles_per_day=12), clock)
    market.write_replies(tmp_path)
    recorded = replay(tmp_path)
    assert len(recorded.feed) == 2400
    for ticker in market.tickers:
        assert recorded.history_of(ticker) == market.history_of(ticker)
        assert {item["url"]: item for item in recorded.feed_of(ticker)} == {
            item["url"]: item for item in market.feed_of(ticker)
        }


def test_a_market_may_be_one_day_long_and_have_no_news(clock):
    market = simulate(replace(SPEC, tickers=28, days=1, articles_per_day=0, splits=0, bad_share=0.1), clock)
    assert market.tickers[25:] == ("SIMZ", "SIMAA", "SIMAB")
    assert (market.feed_of("SIMA"), list(market.history_of("SIMA").bars)) == ([], [SPEC.last_day])


@pytest.mark.parametrize(
    "changes", [{"tickers": 0}, {"bad_share": 2}, {"splits": 999}, {"last_day": date(2024, 3, 9)}, {"days": 99_999}]
)
def test_an_impossible_market_is_refused(clock, changes):
    with pytest.raises(UsageError):
        simulate(replace(SMALL, **changes), clock)
