from datetime import date

import mlflow
import pytest

from storage.errors import NewsvaneError, UsageError
from tasks.backtest.step import run_backtest
from tasks.repeat import REVISED, repeat_run
from tasks.text.step import train_text_model
from tests.builders import QUICK_TRAINING, add_labels, add_market, add_prices, bar, labelled, query
from tests.pipeline import logged_runs, run_day, run_day_and_retrain

FIRST_DAY, LAST_DAY = date(2024, 6, 26), date(2024, 6, 28)
STORED = ("trained_models", "promotions", "predictions", "trades")


def only_run(workspace, experiment):
    (run,) = logged_runs(workspace, experiment)
    return run


def test_trainings_and_a_backtest_repeat_under_their_own_settings_and_change_nothing(quick_home):
    workspace = quick_home(trading={"spread_bps": 30}, service={"webhook": "https://hooks.example/secret"})
    add_market(workspace, LAST_DAY)
    run_day(workspace, FIRST_DAY)
    run_day_and_retrain(workspace, LAST_DAY)
    run_backtest(workspace, LAST_DAY)
    before = [query(workspace, f"FROM {table} ORDER BY ALL") for table in STORED]
    runs = {name: only_run(workspace, name) for name in ("thanet", "retraining", "backtest")}

    later = quick_home(training=QUICK_TRAINING | {"seed": 5}, retraining={}, features={"lookback_days": 3})
    for run in runs.values():
        assert f"newsvane run repeat {run.info.run_id}" in run.data.tags["mlflow.note.content"]
        assert "secret" not in mlflow.artifacts.load_text(f"{run.info.artifact_uri}/settings.json")
        result = repeat_run(later, run.info.run_id)
        assert (result.counts["compared"] > 0, result.counts["changed"], result.notes) == (True, 0, ())
    assert [query(workspace, f"FROM {table} ORDER BY ALL") for table in STORED] == before

    ((opened,),) = query(workspace, "SELECT open FROM prices WHERE ticker = 'SIMA' AND day = '2024-06-24'")
    add_prices(workspace, [bar("2024-06-24", opened * 1.1, "SIMA", open=opened)])
    assert repeat_run(later, runs["thanet"].info.run_id).counts["changed"] == 0
    assert repeat_run(later, runs["backtest"].info.run_id).counts["changed"] > 0
    assert REVISED in repeat_run(later, runs["retraining"].info.run_id).notes


def test_a_text_training_repeats(open_workspace, tiny_encoder):
    workspace = open_workspace(text={"encoder": tiny_encoder, "epochs": 1})
    add_labels(workspace, "mine.csv", labelled(90))
    train_text_model(workspace, workspace.settings.text, LAST_DAY, False)
    result = repeat_run(open_workspace(), only_run(workspace, "text").info.run_id)
    assert (result.counts["compared"] > 5, result.counts["changed"], result.notes) == (True, 0, ())

    with pytest.raises(NewsvaneError, match="this one is of repeats"):
        repeat_run(workspace, only_run(workspace, "repeats").info.run_id)


@pytest.mark.parametrize(("run_id", "words"), [("", "no champion"), ("0" * 32, "no run"), ("../it's", "no run")])
def test_a_run_that_does_not_exist_is_a_wrong_call(workspace, run_id, words):
    with pytest.raises(UsageError, match=words):
        repeat_run(workspace, run_id)
