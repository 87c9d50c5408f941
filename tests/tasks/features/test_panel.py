from datetime import date

import numpy as np
import pytest

from tasks.features.panel import build_panel, universe
from tests.builders import action, add_news, add_prices, article, bar, days_before, stamp

AS_OF = date(2024, 6, 28)


def panel_of(workspace):
    return build_panel(workspace, {"AAA": workspace.clock.first_day}, AS_OF)


def test_a_sample_reads_texts_up_to_its_cutoff_and_bars_up_to_the_day_before(workspace):
    days = [*days_before(workspace, AS_OF, 12), AS_OF]
    add_prices(workspace, [bar(day, 100 + number, open=100) for number, day in enumerate(days)])
    add_news(workspace, [article(stamp(days[6], time)) for time in ("100000", "113000", "120000")])
    panel = panel_of(workspace)

    assert list(panel.samples.day.dt.date) == days[6:12]
    assert panel.windows.tolist()[:2] == [[-1, -1, -1, -1, 0], [-1, -1, -1, 0, 1]]
    assert panel.windows.tolist()[-1] == [1, -1, -1, -1, -1]
    assert list(panel.text_gaps) == [0, 90, 0]
    assert list(panel.samples.outcome) == pytest.approx([0.06, 0.07, 0.08, 0.09, 0.10, 0.11])
    assert panel.prices[0, :, 3] / panel.prices[0, 0, 3] == pytest.approx(np.arange(101, 106) / 101, abs=1e-4)


def test_the_day_itself_has_no_outcome_even_if_its_bar_is_stored(workspace):
    add_prices(workspace, [bar(day) for day in [*days_before(workspace, AS_OF, 9), AS_OF]])
    add_news(workspace, [article(stamp(AS_OF))])
    assert np.isnan(panel_of(workspace).samples.outcome).tolist() == [True]


def test_a_day_keeps_its_latest_texts(open_workspace):
    workspace = open_workspace(features={"texts_per_day": 2})
    add_prices(workspace, [bar("2024-06-27")])
    add_news(workspace, [article(stamp(AS_OF, f"0{hour}0000"), sentiment=hour / 10) for hour in (3, 1, 4, 2)])
    texts = panel_of(workspace).texts
    assert (list(texts.vendor_sentiment), list(texts.articles)) == ([0.3, 0.4], [4, 4])


@pytest.mark.parametrize("on_record", [True, False])
def test_a_split_makes_no_pattern_and_a_suspected_one_no_label(workspace, on_record):
    days = days_before(workspace, AS_OF, 20)
    splits = [action(str(days[10]), "split", 10)] if on_record else []
    add_prices(workspace, [bar(day, 1200 if day < days[10] else 120) for day in days], splits)
    add_news(workspace, [article(stamp(day)) for day in days[5:]])
    panel = panel_of(workspace)

    unlabelled = list(panel.samples.day[panel.samples.outcome.isna()].dt.date)
    assert unlabelled == [*([] if on_record else days[10:16]), AS_OF]
    assert bool(np.ptp(panel.prices[..., 3]) == 0) is on_record


def test_the_universe_is_the_watchlist_or_else_what_has_both_news_and_prices(open_workspace):
    workspace = open_workspace()
    add_prices(workspace, [bar("2024-06-27", ticker=name) for name in "ABC"] + [bar(AS_OF, ticker="D")])
    add_news(
        workspace, [article(stamp(AS_OF), ticker=name) for name in "ADE"] + [article("20240628T130000", ticker="B")]
    )
    assert universe(workspace, AS_OF) == ["A"]
    assert universe(open_workspace(market={"tickers": ["Z", "C"]}), AS_OF) == ["C", "Z"]
