from dataclasses import replace
from datetime import date
from typing import get_args

import numpy as np
import pytest
import torch

from models.curriculum.finclass import train_finclass
from models.curriculum.recipe import Recipe
from models.thanet.predict import predict
from storage.presets import ReproducePart
from tasks.features.panel import build_panel
from tasks.features.text_models import TextModels
from tasks.reproduce.step import Plan, reproduce_paper
from tasks.training.evaluation import heldout_metrics
from tasks.training.snapshot import read_samples, read_split, take_snapshot
from tasks.training.studies import open_study
from tests.builders import add_market, add_news, add_prices, article, bar
from tests.pipeline import logged_runs

LAST_DAY, CPU = date(2024, 6, 28), torch.device("cpu")


def test_the_paper_protocol_cuts_at_midnight_and_drops_small_moves(workspace):
    closes = {"03": 100, "04": 100, "05": 100, "06": 102, "07": 102.5, "10": 101}
    add_prices(workspace, [bar(f"2024-06-{day}", close, open=101) for day, close in closes.items()])
    add_news(workspace, [article("20240606T035959"), article("20240606T040001")])
    panels = [
        build_panel(
            workspace.changed(features=workspace.settings.features.model_copy(update={"lookback_days": 2})),
            {"AAA": date(2024, 6, 3)},
            date(2024, 6, 11),
            protocol,
        )
        for protocol in ("tradable", "paper")
    ]
    assert [list(panel.texts.day.dt.day) for panel in panels] == [[6, 6], [6, 7]]
    assert list(panels[1].samples.outcome) == pytest.approx([0.02, np.nan, 101 / 102.5 - 1], nan_ok=True)


def test_every_table_and_figure_is_made_once_and_variants_share_their_work(quick_home):
    workspace = quick_home()
    add_market(workspace, LAST_DAY, days=140)
    plan = Plan(get_args(ReproducePart), ["paper"], seeds=1)
    result = reproduce_paper(workspace, TextModels(workspace), plan, LAST_DAY)

    page = (workspace.home.root / "reports" / "reproduction.html").read_text()
    for words in (
        "Table 1",
        "Table 2",
        "Table 3",
        "Table 4",
        "Figure 3",
        "Figure 4",
        "58.29%",
        "SN-HFA",
        "Simulated",
        "<svg",
    ):
        assert words in page
    runs = {run.info.run_name: run.data.metrics for run in logged_runs(workspace, "reproduce")}
    assert runs["paper: newsvane's model"]["test_mcc"] == result.metrics["test_mcc"]
    assert result.counts["trained"] < sum("validation_loss" in metrics for metrics in runs.values())
    again = reproduce_paper(workspace, TextModels(workspace), plan, LAST_DAY)
    assert (again.counts["trained"], again.tables) == (0, result.tables)


def heldout(snapshot, samples, **changes):
    split, recipe = read_split(snapshot), Recipe(**{"hidden": (16,), "curriculum": "none", "batch_size": 64} | changes)
    fitted = train_finclass(replace(open_study(snapshot, recipe, 0, "cpu"), samples=samples))
    return heldout_metrics(snapshot, *predict(fitted.networks, samples, split.test, CPU), seed=0)


def test_only_the_time_aware_network_finds_a_signal_in_the_timing(quick_home):
    workspace = quick_home(features={"lookback_days": 1})
    add_market(workspace, LAST_DAY, tickers=12, days=300, articles_per_day=3, signal=2, in_timing=True)
    snapshot = take_snapshot(workspace, TextModels(workspace), LAST_DAY)
    options = {"context": False, "learning_rate": 1e-2, "max_epochs": 30, "patience": 10}
    whole, plain = (heldout(snapshot, read_samples(snapshot), network=name, **options) for name in ("whole", "plain"))
    assert whole["test_mcc_low"] > plain["test_mcc_high"]
    assert not plain["test_predicts_direction"]


def test_with_shuffled_labels_no_variant_beats_its_baseline(quick_home):
    workspace = quick_home()
    add_market(workspace, LAST_DAY, tickers=8, days=200)
    snapshot = take_snapshot(workspace, TextModels(workspace), LAST_DAY)
    samples, split = read_samples(snapshot), read_split(snapshot)
    order, fitted_on = np.arange(len(samples.up)), np.concatenate([split.train, split.validation])
    order[fitted_on] = np.random.default_rng(0).permutation(fitted_on)
    shuffled = replace(samples, up=samples.up[order], log_volatility=samples.log_volatility[order])

    assert heldout(snapshot, samples)["test_predicts_direction"]
    variants = [{}, {"context": False}, {"network": "plain"}, {"heads": "separate", "ensemble": 2}]
    for changes in (*variants, {"curriculum": "all", "groups": 3, "epochs_per_group": 2, "alphas": (0.5,)}):
        metrics = heldout(snapshot, shuffled, **changes)
        assert metrics["test_accuracy_low"] <= max(
            metrics["test_accuracy_always_up"], 1 - metrics["test_accuracy_always_up"]
        )
        assert not metrics["test_beats_har"]
