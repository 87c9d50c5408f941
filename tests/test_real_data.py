"""Each real set loads into a home of its own, with every row accounted for, and passes the gate by default."""

import gzip
import json
import tarfile
from dataclasses import astuple
from datetime import UTC, date, datetime

import pandas as pd
import pytest

from tasks.ingest.files.options import FileOptions
from tasks.ingest.imports import import_news, import_prices, import_stocknet
from tasks.validation.gate import check_gate
from tests.builders import query, value


def rows_in(paths):
    return sum(len(pd.read_csv(path)) for path in paths)


def assert_accounted_for(workspace, imported, kind, rows):
    tally, view = imported.tallies[kind], {"news": "articles", "bars": "bar_versions"}[kind]
    assert (imported.refused, sum(astuple(tally))) == ([], rows)
    assert value(workspace, f"SELECT count(*) FROM {view}") == tally.added
    assert value(workspace, f"SELECT count(*) FROM quarantine WHERE kind = '{kind}'") == tally.quarantined < rows / 500


def test_alpha_vantage_news_and_prices(workspace, real_data):
    folder = real_data / "alphavantage"
    items = sum(len(json.load(gzip.open(path))["feed"]) for path in (folder / "news").iterdir())  # noqa: SIM115
    assert_accounted_for(workspace, import_news(workspace, [folder / "news"], FileOptions()), "news", items)
    prices = import_prices(workspace, [folder / "prices"], FileOptions())
    assert_accounted_for(workspace, prices, "bars", rows_in((folder / "prices").iterdir()))

    for day in (date(2023, 1, 5), date(2024, 1, 17), date(2024, 1, 18)):
        assert check_gate(workspace, day).counts["faults"] == 0
    netflix = "SELECT close_to_close FROM returns WHERE ticker = 'NFLX' AND day = '2022-04-20'"
    assert value(workspace, netflix) == pytest.approx(-0.351, abs=0.001)

    import_news(workspace, [folder / "replies" / "news-2026-05.json"], FileOptions())
    assert "score_drift" in check_gate(workspace, date(2026, 5, 18)).failure


def test_stocknet(workspace, real_data, tmp_path):
    with tarfile.open(real_data / "stocknet.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    imported = import_stocknet(workspace, tmp_path / "stocknet")
    assert_accounted_for(workspace, imported, "news", 119_844)
    assert_accounted_for(workspace, imported, "bars", rows_in((tmp_path / "stocknet/price/raw").iterdir()))

    gate = check_gate(workspace, date(2015, 12, 31))
    assert (gate.failure, gate.summary) == (None, "87 of 87 tickers passed.")
    assert value(workspace, "SELECT min(close_to_close) FROM returns WHERE ticker = 'AGFS'") == pytest.approx(
        -0.49, abs=0.01
    )


def test_chinese_headlines_and_prices(open_workspace, real_data):
    workspace, folder = open_workspace(market={"exchange": "XSHG"}), real_data / "china"
    assert_accounted_for(workspace, import_news(workspace, [folder / "news.csv.gz"], FileOptions()), "news", 59_426)
    prices = import_prices(workspace, [folder / "prices.csv.gz"], FileOptions())
    assert_accounted_for(workspace, prices, "bars", rows_in([folder / "prices.csv.gz"]))
    assert check_gate(workspace, date(2021, 12, 31)).failure is None


def test_single_replies_of_each_kind(open_workspace, real_data):
    workspace, folder = open_workspace(now=datetime(2026, 12, 1, tzinfo=UTC)), real_data / "alphavantage" / "replies"
    assert_accounted_for(workspace, import_news(workspace, sorted(folder.glob("news-*")), FileOptions()), "news", 150)
    paths = [path for pattern in ("daily-*", "splits-*", "dividends-*") for path in sorted(folder.glob(pattern))]
    assert import_prices(workspace, paths, FileOptions()).refused == []

    assert query(workspace, "SELECT ticker, year(day) FROM returns WHERE suspected_split ORDER BY day") == [
        ("MSFT", 2003),
        ("TSLA", 2020),
        ("TSLA", 2022),
    ]
    vendor = pd.read_csv(folder / "daily-adjusted-NVDA.csv.gz").set_index("timestamp").adjusted_close.sort_index()
    ours = [close for (close,) in query(workspace, "SELECT adj_close FROM prices WHERE ticker = 'NVDA' ORDER BY day")]
    assert ours == pytest.approx(list(vendor), rel=1e-3)
