import os
import shutil
import zipfile
from pathlib import Path

import duckdb
import pandas as pd
import pytest

from storage.home import open_home
from tasks.pruning import prune
from tests.builders import QUICK_RETRAINING, QUICK_TRAINING, add_market, contents, query, value, workspace_in
from tests.pipeline import LEDGER, aliases, logged_runs, registry, run_day, run_day_and_retrain, served_model
from tests.service.running import LAST_DAY

EVE = LAST_DAY.replace(day=27)


@pytest.fixture
def settings(tiny_encoder):
    return {
        "features": {"encoder": tiny_encoder, "sentiment": "vendor"},
        "training": QUICK_TRAINING,
        "retraining": QUICK_RETRAINING,
    }


@pytest.fixture
def trained(open_workspace, settings):
    workspace = open_workspace(**settings)
    add_market(workspace, LAST_DAY)
    run_day(workspace, EVE)
    return workspace


def test_a_backup_restores_into_another_folder_and_carries_on(newsvane, trained, settings, tmp_path):
    before = contents(trained), query(trained, LEDGER)
    file = newsvane("backup", tmp_path / "safe", "--json").json["file"]
    assert newsvane("restore", file).status == 2
    shutil.rmtree(trained.home.root)

    assert newsvane("restore", file, "--home", tmp_path / "new home").status == 0
    restored = workspace_in(tmp_path / "new home", **settings)
    assert (contents(restored), query(restored, LEDGER), aliases(restored)) == (*before, {"champion": 1})
    assert served_model(restored, "thanet").metadata.run_id == value(restored, "SELECT run_id FROM trained_models")
    assert registry(restored).list_artifacts(logged_runs(restored)[0].info.run_id, "plots")
    assert run_day_and_retrain(restored, LAST_DAY).counts["model_version"] == 2
    assert not trained.home.root.exists()


def test_a_damaged_or_foreign_backup_restores_nothing(newsvane, workspace, tmp_path):
    add_market(workspace, LAST_DAY, days=20)
    whole = Path(newsvane("backup", tmp_path / "one.zip", "--json").json["file"]).read_bytes()
    assert "exists already" in newsvane("backup", tmp_path / "one.zip").err
    middle = len(whole) // 2
    (tmp_path / "cut.zip").write_bytes(whole[:middle])
    (tmp_path / "flipped.zip").write_bytes(whole[:middle] + bytes([whole[middle] ^ 255]) + whole[middle + 1 :])
    with zipfile.ZipFile(tmp_path / "newer.zip", "w") as newer:
        newer.writestr("newsvane-backup.json", '{"format_version": 99, "newsvane": "9.0"}')
    for name, words in {"cut": "damaged", "flipped": "damaged", "newer": "Upgrade newsvane"}.items():
        outcome = newsvane("restore", tmp_path / f"{name}.zip", "--home", tmp_path / "target")
        assert (outcome.status, words in outcome.err) == (1, True)
    assert not open_home(tmp_path / "target").warehouse_file.exists()


def test_a_notebook_can_hold_an_export_open_while_the_warehouse_is_written(newsvane, workspace, tmp_path):
    add_market(workspace, LAST_DAY, days=20)
    bars = value(workspace, "SELECT count(*) FROM prices")
    written = {Path(row["file"]).stem: row["rows"] for row in newsvane("export", tmp_path / "o'clock", "--json").json}
    assert written["prices"] == len(pd.read_parquet(tmp_path / "o'clock" / "prices.parquet")) == bars
    assert newsvane("export", tmp_path / "copy.duckdb").status == 0
    with duckdb.connect(tmp_path / "copy.duckdb") as notebook, workspace.warehouse.write():
        assert notebook.sql("SELECT count(*) FROM prices").fetchall() == [(bars,)]
    for wrong in ([workspace.home.warehouse_file], [tmp_path, "--view", "prices; DROP"]):
        assert newsvane("export", *wrong).status == 2


def test_old_snapshots_and_checkpoints_go_unless_a_registered_model_needs_them(trained):
    run_day_and_retrain(trained, LAST_DAY)
    registry(trained).set_registered_model_alias("thanet", "champion", "1")
    run_day_and_retrain(trained, LAST_DAY)
    snapshots, checkpoints = trained.home.folder("snapshots"), trained.home.folder("checkpoints")
    (first,), (second,) = query(trained, "SELECT snapshot FROM trained_models ORDER BY model_version")
    (snapshots / "old").mkdir()
    (checkpoints / "old").touch()
    for path in (*snapshots.iterdir(), *checkpoints.iterdir()):
        os.utime(path, (0, 0))
    (snapshots / "new").mkdir()

    assert prune(trained).counts == {"snapshots": 1, "checkpoints": 1}
    assert {path.name for path in snapshots.iterdir()} == {first, second, "new"}
    for version in "12":
        registry(trained).delete_model_version("thanet", version)
    prune(trained)
    assert {path.name for path in snapshots.iterdir()} == {first, "new"}


def test_a_home_that_turns_to_another_mlflow_store_keeps_its_version_numbers_apart(trained, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/theirs.db")
    assert run_day_and_retrain(trained, LAST_DAY).counts["model_version"] == 2
    assert [run.info.run_name for run in logged_runs(trained)] == ["Warm start as of 2024-06-28 (simulated)"]
    assert os.environ["MLFLOW_TRACKING_URI"].endswith("theirs.db")
