"""A model's record on its test days, beside the baselines, as metrics and in words."""

from collections.abc import Mapping

import numpy as np

from models.evaluation.bootstrap import Estimate
from models.evaluation.scores import score
from models.evaluation.volatility import har_forecast
from storage.snapshots import Snapshot
from tasks.results import Table
from tasks.training.snapshot import Split

BASELINES = {"constant": "a constant", "har": "HAR"}


def heldout_metrics(
    snapshot: Snapshot, split: Split, p_up: np.ndarray, forecast: np.ndarray, seed: int
) -> dict[str, float]:
    """`p_up` and `forecast` are for the samples of `split.test`. The baselines are fitted on `split.train` alone."""
    volatility, har = snapshot.array("log_volatility"), snapshot.array("har")
    is_labelled = np.isfinite(volatility[split.test])
    test = split.test[is_labelled]
    baselines = {
        "constant": np.full(len(test), volatility[split.train].mean()),
        "har": har_forecast(har[split.train], volatility[split.train], har[test]),
    }
    days, up = snapshot.array("day")[test], snapshot.array("up")[test]
    scores = score(days, up, volatility[test], p_up[is_labelled], forecast[is_labelled], baselines, seed)
    metrics = {
        "test_days": scores.days,
        "test_samples": len(test),
        "test_predicts_direction": scores.predicts_direction,
        **with_interval("test_accuracy", scores.accuracy),
        **with_interval("test_accuracy_always_up", scores.always_up_accuracy),
        **with_interval("test_mcc", scores.mcc),
        **with_interval("test_volatility_mse", scores.volatility_mse),
    }
    for name, estimate in scores.baseline_mse.items():
        metrics |= with_interval(f"test_volatility_mse_{name}", estimate)
        metrics[f"test_beats_{name}"] = name in scores.beaten_baselines
    return {name: float(value) for name, value in metrics.items()}


def with_interval(name: str, estimate: Estimate) -> dict[str, float]:
    return {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}


def interval_text(metrics: Mapping[str, float], name: str, digits: int = 3) -> str:
    value, low, high = (f"{metrics[name + end]:.{digits}f}" for end in ("", "_low", "_high"))
    return f"{value} ({low} to {high})"


def scores_table(metrics: Mapping[str, float]) -> Table:
    lines = [
        ("accuracy", "test_accuracy", "always up", interval_text(metrics, "test_accuracy_always_up")),
        ("MCC", "test_mcc", "chance", "0"),
        *(
            ("volatility MSE", "test_volatility_mse", label, interval_text(metrics, f"test_volatility_mse_{name}"))
            for name, label in BASELINES.items()
        ),
    ]
    return Table(
        f"{metrics['test_samples']:,.0f} samples on {metrics['test_days']:.0f} held-out days, with 95% intervals",
        [
            {"measure": measure, "THA-Net": interval_text(metrics, name), "baseline": baseline, "its score": theirs}
            for measure, name, baseline, theirs in lines
        ],
    )


def verdict(metrics: Mapping[str, float]) -> str:
    direction = "better than chance" if metrics["test_predicts_direction"] else "no evidence of an edge"
    volatility = ", ".join(
        f"{'better' if metrics[f'test_beats_{name}'] else 'not shown to be better'} than {label}"
        for name, label in BASELINES.items()
    )
    return f"Direction: {direction}. Volatility: {volatility}."
