from datetime import date
from types import SimpleNamespace

import pytest

from storage.home import Home
from storage.warehouse import Warehouse
from tasks.backtest.walk_forward import Schedule, walk_forward
from tasks.features.step import update_features
from tasks.features.text_models import TextModels
from tests.builders import QUICK_TRAINING, add_market, add_prices, bar, query, value
from tests.pipeline import LEDGER, run_day_and_retrain

LAST_DAY = date(2024, 6, 28)


def walk(workspace, schedule, as_of=LAST_DAY):
    update_features(workspace, models := TextModels(workspace), as_of)
    return walk_forward(workspace, models, schedule, as_of)


def experiment(workspace):
    (folder,) = workspace.home.folder("experiments").iterdir()
    return SimpleNamespace(warehouse=Warehouse(Home(folder), 0))


@pytest.mark.long
def test_thirty_daily_runs_give_the_predictions_of_one_walk_forward(quick_home):
    workspace = quick_home()
    add_market(workspace, LAST_DAY)
    days = workspace.clock.between(workspace.clock.shift(LAST_DAY, -30), LAST_DAY)[:-1]
    promoted = [run_day_and_retrain(workspace, day).counts.get("promoted") for day in days]
    ledger = query(workspace, LEDGER)

    walk(workspace, Schedule(days[0], refit_days=63, warm_starts=True))

    assert (len(days), {0, 1} <= set(promoted)) == (30, True)
    assert query(experiment(workspace), LEDGER) == query(workspace, LEDGER) == ledger
    assert len(list(workspace.home.folder("snapshots").iterdir())) <= 3


def test_finished_folds_are_kept_until_their_data_changes(quick_home):
    workspace, schedule = (
        quick_home(training=QUICK_TRAINING | {"window_days": 50}),
        Schedule(date(2024, 6, 20), 3, False),
    )
    add_market(workspace, LAST_DAY)
    assert walk(workspace, schedule, date(2024, 6, 26)).counts["days_walked"] == 4
    assert walk(workspace, schedule).counts.items() >= {"days_walked": 2, "folds": 2, "days": 6}.items()
    assert query(experiment(workspace), "SELECT day(as_of), fitted_through < as_of FROM trained_models") == [
        (20, True),
        (25, True),
    ]
    assert value(workspace, "SELECT (SELECT count(*) FROM predictions) + (SELECT count(*) FROM trades)") == 0

    dearer = quick_home(training=workspace.settings.training, trading={"spread_bps": 50})
    assert walk(dearer, schedule).counts["days_walked"] == 0
    add_prices(
        workspace,
        [
            bar(
                "2024-04-02",
                value(workspace, "SELECT close FROM prices WHERE ticker = 'SIMA' AND day = '2024-04-02'") + 1,
                "SIMA",
            )
        ],
    )
    assert walk(workspace, schedule).counts["days_walked"] == 6
