from datetime import date

import pytest

from storage.ledger import champion_on, trained_models
from storage.snapshots import Snapshot
from tasks.features.text_models import TextModels
from tasks.training.step import train_model
from tests.builders import QUICK_RETRAINING, QUICK_TRAINING, add_market, query
from tests.pipeline import aliases, registry, run_day, run_day_and_retrain

FIRST_DAY, LAST_DAY = date(2024, 6, 26), date(2024, 6, 28)


@pytest.fixture
def workspace(quick_home):
    opened = quick_home()
    add_market(opened, LAST_DAY)
    run_day(opened, FIRST_DAY)
    return opened


def train(quick_home, promote=False, **training):
    workspace = quick_home(training=QUICK_TRAINING | training)
    return train_model(workspace, TextModels(workspace), FIRST_DAY, promote)


def test_a_challenger_serves_only_if_it_is_at_least_as_good_or_is_promoted(workspace, quick_home):
    ledger = query(workspace, "FROM predictions ORDER BY ALL")
    assert "Version 1 stays the champion" in train(quick_home, context=False).summary
    assert aliases(workspace) == {"champion": 1, "challenger": 2}
    assert train(quick_home, promote=True, context=False).counts == {"trained": 0, "model_version": 2}
    assert train(quick_home, seed=1).summary.endswith("for version 2. It is the champion.")
    assert aliases(workspace)["champion"] == 3

    run_day(workspace, FIRST_DAY)
    assert query(workspace, "FROM predictions ORDER BY ALL") == ledger


def test_a_warm_start_is_judged_on_days_that_it_never_saw_and_logged_once(workspace):
    result = run_day_and_retrain(workspace, LAST_DAY)
    with workspace.warehouse.read() as connection:
        first, challenger = trained_models(connection)

    assert (challenger.base_version, result.metrics["contest_days"]) == (1, QUICK_RETRAINING["contest_days"])
    assert first.fitted_through < challenger.fitted_through < workspace.clock.shift(LAST_DAY, -8)
    assert result.counts["promoted"] == (result.metrics["contest_loss"] <= result.metrics["contest_champion_loss"])
    assert result.metrics.items() <= registry(workspace).get_run(challenger.run_id).data.metrics.items()
    assert run_day_and_retrain(workspace, LAST_DAY).counts == result.counts | {"trained": 0}
    assert "replay" in run_day_and_retrain(workspace, date(2024, 6, 27)).summary


def test_the_cost_of_a_warm_start_does_not_grow_with_history(quick_home, monkeypatch):
    monkeypatch.setattr("tasks.training.step._drop_warm_snapshots", lambda *_, **__: None)
    sizes = []
    for days in (90, 270):
        add_market(workspace := quick_home(f"home-{days}"), LAST_DAY, days=days, articles_per_day=3)
        run_day(workspace, date(2024, 6, 27))
        run_day_and_retrain(workspace, LAST_DAY)
        ((digest,),) = query(workspace, "SELECT snapshot FROM trained_models WHERE base_version = 1")
        sizes.append(len(Snapshot(workspace.home.folder("snapshots") / digest).array("day")))
    assert sizes[0] == sizes[1]


def test_moving_the_alias_by_hand_rolls_back_from_the_next_run(workspace, quick_home):
    train(quick_home, promote=True, seed=1)
    run_day(workspace, date(2024, 6, 27))
    registry(workspace).set_registered_model_alias("thanet", "champion", "1")
    run_day_and_retrain(quick_home(retraining={"daily": False}), LAST_DAY)

    assert query(workspace, "SELECT DISTINCT day(day), model_version FROM predictions ORDER BY 1") == [
        (26, 1),
        (27, 2),
        (28, 1),
    ]
    with workspace.warehouse.read() as connection:
        assert champion_on(connection, date(2024, 6, 27)).model_version == 2
