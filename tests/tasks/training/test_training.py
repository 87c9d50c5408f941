import multiprocessing
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pytest

from storage.errors import NewsvaneError
from storage.ledger import champion_on
from storage.snapshots import Snapshot
from tasks.backtest.step import run_backtest
from tasks.features.text_models import TextModels
from tasks.tracking.serving import THANET_INPUTS
from tasks.training.fit import fit_in_full
from tasks.training.snapshot import read_split, take_snapshot
from tests.builders import (
    add_market,
    add_news,
    add_prices,
    article,
    bar,
    days_before,
    query,
    stamp,
    value,
)
from tests.pipeline import LEDGER, registry, run_day, run_day_in, served_model

LAST_DAY = date(2024, 6, 28)


@pytest.fixture
def workspace(quick_home):
    opened = quick_home()
    add_market(opened, LAST_DAY)
    return opened


def champion(workspace):
    with workspace.warehouse.read() as connection:
        return champion_on(connection, LAST_DAY)


def snapshot_of(workspace, model):
    return Snapshot(workspace.home.folder("snapshots") / model.snapshot)


def test_the_parts_follow_each_other_in_time_and_share_no_text(workspace):
    snapshot = take_snapshot(workspace, TextModels(workspace), LAST_DAY)
    parts = list(vars(read_split(snapshot)).values())
    days = [snapshot.array("day")[part] for part in parts]
    read = [set(snapshot.array("windows")[part].ravel()) - {-1} for part in parts]
    assert days[0].max() < days[1].min() <= days[1].max() < days[2].min() <= days[2].max() < np.datetime64(LAST_DAY)
    assert not read[0] & read[1]
    assert not read[1] & read[2]


def test_too_short_a_history_is_refused_with_the_length_needed(quick_home):
    workspace = quick_home()
    add_market(workspace, LAST_DAY, days=30)
    with pytest.raises(NewsvaneError, match="needs about 43 trading days"):
        run_day(workspace, LAST_DAY)


def test_mlflow_holds_the_run_and_a_model_that_predicts_the_same(workspace):
    trained, _ = run_day(workspace, LAST_DAY)
    model = champion(workspace)
    run = registry(workspace).get_run(model.run_id)

    assert trained.metrics.items() <= run.data.metrics.items()
    assert {"test_mcc", "test_volatility_mse", "test_volatility_mse_har", "epoch_train_loss"} <= run.data.metrics.keys()
    assert (run.data.params["snapshot"], run.data.tags["data"], run.info.status) == (
        model.snapshot,
        "simulated",
        "FINISHED",
    )
    assert not list(workspace.home.root.rglob("*.pkl"))

    snapshot = snapshot_of(workspace, model)
    served = served_model(workspace, "thanet").predict({n: snapshot.array(n) for n in THANET_INPUTS})
    today = served.p_up[snapshot.array("day") == np.datetime64(LAST_DAY)]
    assert list(today) == pytest.approx([row[2] for row in query(workspace, LEDGER)], abs=1e-6)


def test_a_champion_never_reads_texts_that_were_prepared_another_way(workspace, quick_home):
    run_day(workspace, date(2024, 6, 27))
    trained, _ = run_day(quick_home(features={"lookback_days": 3}), LAST_DAY)
    assert trained.counts == {"trained": 1, "model_version": 2}


def test_an_old_run_repeats_from_its_snapshot_after_a_close_is_corrected(workspace):
    run_day(workspace, LAST_DAY)
    first = champion(workspace)
    assert (
        add_prices(
            workspace,
            [
                bar(
                    "2024-04-02",
                    value(workspace, "SELECT close FROM prices WHERE ticker = 'SIMA' AND day = '2024-04-02'") * 1.02,
                    "SIMA",
                )
            ],
        ).revised
        == 1
    )

    assert take_snapshot(workspace, TextModels(workspace), LAST_DAY).digest != first.snapshot
    assert (
        fit_in_full(workspace, TextModels(workspace), snapshot_of(workspace, first), LAST_DAY).metrics == first.metrics
    )


def test_two_new_processes_give_identical_predictions(quick_home):
    homes = [quick_home("a"), quick_home("b")]
    for home in homes:
        add_market(home, LAST_DAY)
    processes = [
        multiprocessing.get_context("spawn").Process(target=run_day_in, args=(home.home.root, home.settings, LAST_DAY))
        for home in homes
    ]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert query(homes[0], LEDGER) == query(homes[1], LEDGER) != []


@pytest.mark.parametrize(("minute", "kind"), [(29, "live"), (30, "replayed")])
def test_only_a_prediction_made_before_the_open_is_live(workspace, quick_home, minute, kind):
    run_day(quick_home(now=datetime(2024, 6, 28, 13, minute, tzinfo=UTC)), LAST_DAY)
    assert query(workspace, "SELECT DISTINCT kind FROM predictions") == [(kind,)]


def test_faulty_and_unfetched_tickers_wait_until_they_are_mended(workspace):
    with workspace.warehouse.write() as connection:
        connection.execute("UPDATE bar_versions SET is_current = false WHERE ticker = 'SIMA' AND day = '2024-06-25'")
    run_day(workspace, LAST_DAY, unfetched=frozenset({"SIMB"}))
    assert query(workspace, "SELECT ticker FROM predictions ORDER BY 1") == [("SIMC",), ("SIMD",)]
    assert run_day(workspace, LAST_DAY)[1].counts["added"] == 1


def test_flat_prices_thin_news_and_a_halt_give_finite_results(quick_home):
    workspace = quick_home()
    days = days_before(workspace, LAST_DAY, 90)
    add_prices(workspace, [bar(day, 100, high=100, low=100) for day in days if not days[30] <= day < days[35]])
    add_news(workspace, [article(stamp(day, f"1{n}0000")) for d, day in enumerate(days) for n in range(d % 3)])
    trained, predicted = run_day(workspace, LAST_DAY)

    assert predicted.counts["added"] == 1
    assert np.isfinite([*trained.metrics.values(), *run_backtest(workspace, LAST_DAY).metrics.values()]).all()
    assert np.isfinite(pd.DataFrame(query(workspace, "SELECT total FROM complexity"))).all(axis=None)
    assert value(workspace, f"SELECT close_to_close FROM returns WHERE day = '{days[35]}'") is None


@pytest.mark.parametrize("signal", [1, 0])
def test_a_planted_signal_is_found_and_none_is_claimed_without_one(quick_home, attuned_encoder, signal):
    workspace = quick_home(
        training={"hidden": 32, "groups": 3, "epochs_per_group": 3, "alphas": [0.5], "batch_size": 64},
        features={"encoder": attuned_encoder},
    )
    add_market(workspace, LAST_DAY, tickers=16, days=300, signal=signal)
    trained, _ = run_day(workspace, LAST_DAY)
    backtest = run_backtest(workspace, LAST_DAY)

    assert trained.metrics["test_predicts_direction"] == backtest.metrics["backtest_has_edge"] == signal
    for verdict in (trained.notes[0], backtest.notes[0]):
        assert ("no evidence of an edge" in verdict) is not bool(signal)
