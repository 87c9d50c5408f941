from datetime import date

import pandas as pd
import pytest

from storage.errors import NewsvaneError
from tasks.features.step import update_features
from tasks.features.text_models import TextModels, load_text_models
from tests.builders import add_news, add_prices, article, bar, days_before, query, stamp, value
from tests.tiny_models import build_encoder, build_sentiment

AS_OF = date(2024, 6, 28)


def update(workspace, as_of=AS_OF):
    return update_features(workspace, TextModels(workspace), as_of).counts


def assert_same_features(workspace, other):
    for view in ("sentiment_daily", "complexity"):
        ours, theirs = (pd.DataFrame(query(each, f"FROM {view} ORDER BY ALL")) for each in (workspace, other))
        assert len(ours)
        pd.testing.assert_frame_equal(ours, theirs, atol=1e-5)


@pytest.fixture
def vendor_home(open_workspace, tiny_encoder):
    return lambda name="home", **more: open_workspace(
        name, features={"encoder": tiny_encoder, "sentiment": "vendor"} | more
    )


def test_twelve_new_articles_cost_twelve_encodings_and_match_a_rebuild(vendor_home, tmp_path):
    workspace, rebuilt = vendor_home(), vendor_home("rebuilt")
    days = days_before(workspace, AS_OF, 100)
    bars = [bar(day, 100 + n * 7 % 5, ticker) for n, day in enumerate(days) for ticker in "ABCD"]
    old = [
        article(stamp(day, f"10{n:02}00"), f"{ticker}{d}x{n}", ticker, sentiment=(d * n * 37 % 19 - 9) / 10, summary="")
        for d, day in enumerate(days)
        for ticker in "ABCD"
        for n in range(25)
    ]
    new = [
        article(stamp(day, "090000"), ticker=ticker, sentiment=-0.9)
        for day in (days[40], days[-1], AS_OF)
        for ticker in "ABCD"
    ]
    add_prices(workspace, bars)
    add_news(workspace, old)
    assert update(workspace, days[-1])["encoded"] == 10_000

    add_news(workspace, new)
    assert update(workspace)["encoded"] == 12
    assert update(workspace) == {"encoded": 0, "scored": 0, "days": 0}

    add_prices(rebuilt, bars)
    add_news(rebuilt, old + new)
    update(rebuilt)
    assert_same_features(workspace, rebuilt)

    assert update(vendor_home(encoder=str(build_encoder(tmp_path / "other", seed=1))))["encoded"] == 10_012


def test_day_by_day_with_corrections_equals_all_at_once(vendor_home):
    workspace, rebuilt = vendor_home(), vendor_home("rebuilt")
    days = days_before(workspace, AS_OF, 16)
    bars = [bar(day, 100 + n * 7 % 5) for n, day in enumerate(days)]
    news = [
        article(stamp(day, f"10{n:02}00"), sentiment=(d * n % 7 - 3) / 5)
        for d, day in enumerate(days)
        for n in range(d % 5)
    ]
    corrected, earlier_telling = (
        bar(days[8], 120),
        article(stamp(days[8], "090000"), f"AAA news at {stamp(days[9], '100100')}"),
    )
    add_prices(workspace, bars)
    add_news(workspace, news)
    for day in (days[7], days[8], days[13]):
        update(workspace, day)
    add_prices(workspace, [corrected])
    update(workspace, days[3])
    add_news(workspace, [earlier_telling])
    update(workspace)

    add_prices(rebuilt, [*bars[:8], corrected, *bars[9:]])
    add_news(rebuilt, [*news, earlier_telling])
    update(rebuilt)
    assert value(rebuilt, "SELECT count(*) FROM mentions WHERE is_copy") == 1
    assert_same_features(workspace, rebuilt)


def test_a_new_sentiment_model_replaces_the_series_but_not_the_vectors(vendor_home, tmp_path):
    workspace = vendor_home()
    add_prices(workspace, [bar("2024-06-27")])
    add_news(workspace, [article(stamp(AS_OF), sentiment=0.9), article(stamp(AS_OF, "110000"), sentiment=0.9)])
    update(workspace)
    assert value(workspace, "SELECT bullish FROM sentiment_daily") > 0.99

    assert update(vendor_home(sentiment=str(build_sentiment(tmp_path / "model")))) == {
        "encoded": 0,
        "scored": 2,
        "days": 1,
    }
    ((articles, bullish, total),) = query(
        workspace, "SELECT articles, bullish, bearish + neutral + bullish FROM sentiment_daily"
    )
    assert (articles, total) == (2, pytest.approx(1))
    assert bullish < 0.99


def test_vendor_sentiment_is_refused_for_texts_that_have_none(vendor_home):
    workspace = vendor_home()
    add_prices(workspace, [bar("2024-06-27")])
    add_news(workspace, [article(stamp(AS_OF), overall_sentiment_score=None, ticker_sentiment=[{"ticker": "AAA"}])])
    with pytest.raises(NewsvaneError, match="1 texts have no vendor score"):
        update(workspace)
    assert value(workspace, "SELECT count(*) FROM text_outputs") == 0


@pytest.mark.parametrize(("setting", "other_value"), [("encoder", "MiniLM"), ("sentiment", '"vendor"')])
def test_a_model_that_cannot_be_loaded_names_its_setting_and_other_values(vendor_home, tmp_path, setting, other_value):
    with pytest.raises(NewsvaneError, match=rf"features\.{setting}.*{other_value}"):
        load_text_models(vendor_home(**{setting: str(tmp_path / "absent")}), date(2024, 6, 28))


def test_nameless_labels_are_refused_until_they_are_mapped(vendor_home, tmp_path):
    folder = str(build_sentiment(tmp_path / "model", labels=("LABEL_0", "LABEL_1")))
    with pytest.raises(NewsvaneError, match="sentiment_labels"):
        load_text_models(vendor_home(sentiment=folder), date(2024, 6, 28))
    revisions = {
        load_text_models(
            vendor_home(sentiment=folder, sentiment_labels={"LABEL_0": a, "LABEL_1": b}), date(2024, 6, 28)
        ).sentiment_revision
        for a, b in (("bearish", "bullish"), ("bullish", "bearish"))
    }
    assert len(revisions) == 2
