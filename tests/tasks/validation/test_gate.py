from datetime import date

import pytest

from storage.errors import UsageError
from tasks.validation.gate import accept_faults, check_gate, sound_tickers
from tests.builders import add_news, add_prices, article, bar, days_before, stamp

AS_OF = date(2024, 6, 28)
TICKERS = ("AAA", "BBB", "CCC")


def fill(workspace, change_bar=lambda row, age: row, change_article=lambda item, age: item, tickers=TICKERS):
    """Sixty sound days. Each change gets a row and its age in trading days, and returns a row or None."""
    days = [*days_before(workspace, AS_OF, 60), AS_OF]
    aged = [(day, 60 - number, ticker) for number, day in enumerate(days) for ticker in tickers]
    bars = [change_bar(bar(day, ticker=ticker), age) for day, age, ticker in aged if age]
    news = [
        change_article(article(stamp(day, f"10{minute:02}00"), ticker=ticker, relevance=0.15), age)
        for day, age, ticker in aged
        for minute in range(8)
    ]
    add_prices(workspace, filter(None, bars))
    add_news(workspace, list(filter(None, news)))


def faults(result):
    return {(row["ticker"], row["rule"], row["effect"]) for table in result.tables for row in table.rows}


def halved(row):
    return row | {name: row[name] / 2 for name in ("open", "high", "low", "close")}


def test_sound_data_passes(workspace):
    fill(workspace)
    result = check_gate(workspace, AS_OF)
    assert (result.failure, faults(result)) == (None, set())


def test_an_empty_home_says_how_to_get_data(workspace):
    assert "newsvane import news" in check_gate(workspace, AS_OF).failure


@pytest.mark.parametrize(
    ("rule", "day", "change"),
    [
        ("missing_days", "2024-05-30", lambda row, age: None if age == 20 else row),
        ("missing_days", "2024-06-25", lambda row, age: row | {"high": 1} if age == 3 else row),
        ("stale_prices", "2024-06-27", lambda row, age: None if age <= 2 else row),
        ("suspected_split", "2024-06-24", lambda row, age: halved(row) if age <= 4 else row),
    ],
)
def test_a_tickers_own_fault_takes_it_out_visibly(workspace, rule, day, change):
    fill(workspace, lambda row, age: change(row, age) if row["ticker"] == "BBB" else row)
    result = check_gate(workspace, AS_OF)

    assert result.failure is None
    assert [(row["ticker"], str(row["day"]), row["rule"]) for row in result.tables[0].rows] == [("BBB", day, rule)]
    assert sound_tickers(workspace, AS_OF) == ["AAA", "CCC"]
    (page,) = workspace.home.folder("data-docs").glob("*.html")
    assert all(word in page.read_text() for word in ("BBB", day, rule, "default-src 'none'"))


def test_older_faults_new_listings_and_later_faults_are_not_judged(workspace):
    missing = {"AAA": {21}, "BBB": set(range(10, 61)), "CCC": {1}}
    fill(workspace, lambda row, age: None if age in missing[row["ticker"]] else row)
    assert sound_tickers(workspace, AS_OF) == ["AAA", "BBB"]
    assert sound_tickers(workspace, date(2024, 6, 27)) == ["BBB", "CCC"]


def test_tickers_that_ended_long_ago_do_not_make_the_feed_stale(workspace):
    fill(workspace, lambda row, age: None if age < 30 and row["ticker"] != "AAA" else row)
    assert check_gate(workspace, AS_OF).failure is None


def rescored(item, **scores):
    return item | {"ticker_sentiment": [item["ticker_sentiment"][0] | scores]}


FEED_FAULTS = {
    "stale_prices": {"change_bar": lambda row, age: None if age <= 2 else row},
    "missing_days": {"change_bar": lambda row, age: None if age == 7 else row},
    "stale_news": {"change_article": lambda item, age: None if age == 0 else item},
    "news_volume": {"change_article": lambda item, age: None if 0 < age < 5 and "T1000" not in item["url"] else item},
    "score_drift": {"change_article": lambda item, age: rescored(item, relevance_score="0.65") if age < 4 else item},
    "quarantined_share": {
        "change_article": lambda item, age: item | {"time_published": "?"} if "T1000" in item["url"] else item
    },
}


@pytest.mark.parametrize("rule", FEED_FAULTS)
def test_a_fault_of_the_whole_feed_stops_the_run_until_it_is_accepted(workspace, rule):
    fill(workspace, **FEED_FAULTS[rule])
    stopped = check_gate(workspace, AS_OF)
    assert {(name, effect) for _, name, effect in faults(stopped)} == {(rule, "stops the run")}
    assert f"--accept {rule}" in stopped.failure

    accept_faults(workspace, [rule], AS_OF)
    accepted = check_gate(workspace, AS_OF)
    assert accepted.failure is None
    assert {effect for _, _, effect in faults(accepted)} == {"accepted"}


def test_a_collapse_in_volume_that_no_prediction_still_reads_is_shown_but_stops_nothing(workspace):
    fill(workspace, change_article=lambda item, age: None if 5 < age < 10 and "T1000" not in item["url"] else item)
    result = check_gate(workspace, AS_OF)
    assert (result.failure, {fault[1:] for fault in faults(result)}) == (None, {("news_volume", "over")})


def test_accepting_a_fault_does_not_accept_the_next_one(workspace):
    fill(workspace, lambda row, age: None if age in (3, 9) else row)
    accept_faults(workspace, ["missing_days"], date(2024, 6, 21))
    assert "2024-06-25" in check_gate(workspace, AS_OF).failure


def test_an_unknown_rule_cannot_be_accepted(workspace):
    with pytest.raises(UsageError, match="Its rules are missing_days"):
        accept_faults(workspace, ["everything"], AS_OF)


def test_a_quiet_ticker_is_no_stale_feed(workspace):
    fill(
        workspace,
        change_article=lambda item, age: item if age % 7 == 3 and "T1000" in item["url"] else None,
        tickers=["AAA"],
    )
    assert check_gate(workspace, AS_OF).failure is None


def test_a_ticker_is_plain_text_in_data_docs(workspace):
    ticker = "<SCRIPT>ALERT('$X')</SCRIPT>"
    fill(workspace, lambda row, age: None if (age, row["ticker"]) == (3, ticker) else row, tickers=[*TICKERS, ticker])
    assert (ticker, "missing_days", "ticker left out") in faults(check_gate(workspace, AS_OF))
    pages = "".join(page.read_text() for page in workspace.home.folder("data-docs").rglob("*.html"))
    assert "&lt;SCRIPT&gt;" in pages
    assert "<SCRIPT>" not in pages
