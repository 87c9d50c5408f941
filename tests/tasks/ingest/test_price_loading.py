from datetime import UTC, date, datetime

import numpy as np
import pytest

from storage.loads import Tally
from storage.prices import read_bars
from tasks.ingest.retry import retry_quarantined
from tests.builders import action, add_prices, bar, days_before, query, value

YAHOO = {"source": "yahoo", "basis": "split_adjusted"}
RETURNS = "SELECT close_to_close FROM returns ORDER BY day"


def returns(workspace):
    return [found for (found,) in query(workspace, RETURNS)]


def test_a_split_on_record_is_no_crash(workspace):
    add_prices(workspace, [bar("2024-06-07", 1200), bar("2024-06-10", 121)], [action("2024-06-10", "split", 10)])
    assert returns(workspace) == [None, pytest.approx(0.00833, abs=1e-5)]
    assert query(workspace, "SELECT close, adj_close FROM prices ORDER BY day") == [(1200, 120), (121, 121)]


def test_a_split_not_on_record_is_suspected_until_it_is(workspace):
    add_prices(workspace, [bar("2024-06-07", 1200), bar("2024-06-10", 121, open=120)])
    assert query(workspace, "SELECT close_to_close, open_to_close FROM returns WHERE suspected_split") == [
        (None, pytest.approx(1 / 120))
    ]
    add_prices(workspace, actions=[action("2024-06-10", "split", 10)])
    assert returns(workspace)[1] == pytest.approx(1 / 120)


@pytest.mark.parametrize(("opened", "closed"), [(70.3, 64.9), (90.4, 51.1)], ids=["NFLX 2022", "AGFS 2016"])
def test_a_real_crash_stays_a_return(workspace, opened, closed):
    add_prices(workspace, [bar("2024-06-07", 100), bar("2024-06-10", closed, open=opened)])
    assert returns(workspace)[1] == pytest.approx(closed / 100 - 1)


def test_a_dividend_is_part_of_the_return(workspace):
    add_prices(workspace, [bar("2024-06-07", 100), bar("2024-06-10", 98)], [action("2024-06-10", "dividend", 2)])
    assert returns(workspace)[1] == pytest.approx(0)


def test_adjusted_bars_are_not_adjusted_again(workspace):
    bars = [bar("2024-06-07", 120, adj_close=119, **YAHOO), bar("2024-06-10", 121, adj_close=121, **YAHOO)]
    add_prices(workspace, bars, [action("2024-06-10", "split", 10)])
    assert returns(workspace)[1] == pytest.approx(121 / 119 - 1)


def test_no_return_across_a_halt_is_taken_for_one_days(workspace):
    add_prices(
        workspace,
        [bar("2024-06-03", 100), bar("2024-06-11", 60), bar("2024-06-12", 63)],
        [action("2024-06-05", "split", 2)],
    )
    assert returns(workspace) == [None, None, pytest.approx(0.05)]
    assert value(workspace, "SELECT adj_close FROM prices WHERE day = '2024-06-03'") == 50


def test_a_corrected_close_is_a_new_version(workspace):
    bars = [bar("2024-06-06", 100), bar("2024-06-07", 101), bar("2024-06-10", 102)]
    assert add_prices(workspace, bars) == Tally(added=3)
    assert add_prices(workspace, bars) == Tally(known=3)
    assert add_prices(workspace, [bars[0], bars[1] | {"close": 101.5}, bars[2]]) == Tally(revised=1, known=2)
    assert query(workspace, "SELECT close, is_current FROM bar_versions WHERE day = '2024-06-07' ORDER BY load_id") == [
        (101, False),
        (101.5, True),
    ]
    assert returns(workspace)[1] == pytest.approx(0.015)


def test_a_series_is_never_spliced_from_two_sources(workspace):
    days = days_before(workspace, date(2024, 6, 28), 30)
    add_prices(workspace, [bar(day, 100, **YAHOO) for day in days[:-1]])
    add_prices(workspace, [bar(days[-1], 700)])
    assert query(workspace, "SELECT source, count(*) FROM prices GROUP BY 1") == [("yahoo", 29)]
    add_prices(workspace, [bar(day, 700) for day in days[5:]])
    assert query(workspace, "SELECT source, count(*) FROM prices GROUP BY 1") == [("alphavantage", 25)]


@pytest.mark.parametrize("order", ["old, new", "new, old", "old, new, old"])
@pytest.mark.parametrize(("split", "dividend"), [(1.5, 1), (1, 0.97)])
def test_downloads_from_before_and_after_a_restatement_join_without_a_jump(workspace, order, split, dividend):
    days = days_before(workspace, date(2024, 6, 28), 30)
    closes = {day: 100 * 1.01**n for n, day in enumerate(days)}
    files = {
        "old": [bar(day, closes[day], adj_close=closes[day], **YAHOO) for day in days[:20]],
        "new": [bar(day, closes[day] / split, adj_close=closes[day] / split * dividend, **YAHOO) for day in days[12:]],
    }
    for name in order.split(", "):
        add_prices(workspace, files[name])
    assert returns(workspace)[1:] == pytest.approx([0.01] * 29)


def test_correcting_one_whole_bar_restates_nothing_else(workspace):
    days = days_before(workspace, date(2024, 6, 28), 10)
    add_prices(workspace, [bar(day, 10_000 if day == days[4] else 100, **YAHOO) for day in days])
    assert add_prices(workspace, [bar(days[4], 100, **YAHOO)]) == Tally(revised=1)
    assert query(workspace, "SELECT DISTINCT close FROM prices") == [(100,)]


BAD_BARS = [
    (bar("2024-06-03") | dict.fromkeys(["open", "high", "low", "close", "volume"]), "missing_value"),
    (bar("2024-06-04", high=90, low=110), "ohlc_order"),
    (bar("2024-06-05", 100) | {"close": 102}, "ohlc_order"),
    (bar("2024-06-06", -5), "range"),
    (bar("2024-06-07", volume=-1), "range"),
    (bar("2024-06-08"), "calendar"),
    (bar("2026-07-01"), "future"),
    (bar("2024-06-10", unreadable="open: 'abc'"), "type"),
    (bar(None), "missing_value"),
    (bar("2024-06-11", 100), "conflict"),
    (bar("2024-06-11", 101), "conflict"),
]


def test_each_bad_bar_is_quarantined_with_its_rule_and_the_rest_are_kept(workspace):
    bad = [row | {"row": number} for number, (row, _) in enumerate(BAD_BARS)]
    good = [
        bar("2024-06-12", ticker="aapl"),
        bar("2024-06-13", ticker=" AAPL"),
        *[bar("2024-06-14", ticker="$AAPL")] * 2,
    ]
    assert add_prices(workspace, bad + good) == Tally(added=3, known=1, quarantined=len(bad))
    assert query(workspace, "SELECT rule FROM quarantine ORDER BY row") == [(rule,) for _, rule in BAD_BARS]
    assert query(workspace, "SELECT DISTINCT ticker FROM prices") == [("AAPL",)]


def test_a_corrected_bar_releases_the_quarantined_one(workspace):
    add_prices(workspace, [bar("2024-06-04", high=90), bar("2024-06-05", high=90)])
    add_prices(workspace, [bar("2024-06-04")])
    assert query(workspace, "SELECT day FROM quarantine") == [(date(2024, 6, 5),)]


def test_a_bar_saved_before_the_close_is_never_let_in_by_a_retry(open_workspace):
    add_prices(
        open_workspace(now=datetime(2024, 6, 4, 15, tzinfo=UTC)),
        [bar("2024-06-04")],
        [action("2024-06-04", "split", 0)],
    )
    later = open_workspace()
    assert retry_quarantined(later).counts == {"released": 0, "quarantined": 2}
    assert value(later, "SELECT count(*) FROM prices") == 0
    assert value(later, "SELECT count(*) FROM quarantine") == 2


@pytest.mark.parametrize("kind", [{}, YAHOO], ids=["raw", "adjusted"])
def test_bars_read_from_any_day_have_the_returns_of_the_whole_series(workspace, kind):
    rng, as_of = np.random.default_rng(0), date(2024, 6, 28)
    days = [day for day in days_before(workspace, as_of, 30) if rng.random() < 0.8]
    closes = rng.uniform(95, 105, len(days))
    adjusted = [close * (0.9 + at / 300) if kind and rng.random() < 0.5 else None for at, close in enumerate(closes)]
    bars = [bar(day, close, adj_close=own, **kind) for day, close, own in zip(days, closes, adjusted, strict=True)]
    add_prices(workspace, bars, [action(str(day), "dividend", 1) for day in days[3::7]])
    with workspace.warehouse.read() as connection:
        whole = read_bars(connection, ["AAA"], date.min, as_of).set_index("day")
        for since in days_before(workspace, as_of, 30):
            part, columns = read_bars(connection, ["AAA"], since, as_of), ["close_to_close", "overnight_ratio"]
            np.testing.assert_allclose(part[columns], whole.loc[str(since) :, columns], atol=1e-12)


def test_full_width_letters_spell_the_same_ticker(workspace):
    add_prices(workspace, [bar("2024-06-07", ticker="\uff21\uff21\uff21"), bar("2024-06-10")])
    assert query(workspace, "SELECT DISTINCT ticker FROM prices") == [("AAA",)]
