"""A model's record on its test days, beside the baselines, as metrics and in words."""

from collections.abc import Mapping

import numpy as np

from models.evaluation import baselines
from models.evaluation.bootstrap import Estimate
from models.evaluation.scores import Scorer
from storage.snapshots import Snapshot
from tasks.results import Table
from tasks.training.snapshot import read_samples, read_split

BASELINES = {"constant": "a constant", "har": "HAR"}


def heldout_metrics(snapshot: Snapshot, p_up: np.ndarray, forecast: np.ndarray, seed: int) -> dict[str, float]:
    """`p_up` and `forecast` are (test samples,), or (seeds, test samples). Baselines learn from the training part."""
    samples, split = read_samples(snapshot), read_split(snapshot)
    is_labelled = np.isfinite(samples.up[split.test])
    test, p_up, forecast = split.test[is_labelled], p_up[..., is_labelled], forecast[..., is_labelled]
    scorer = Scorer(snapshot.array("day")[test], samples.up[test], samples.log_volatility[test], seed)
    rise, constant = baselines.always_up(samples, split.train, test)
    mcc, mse = Estimate.of(scorer.mcc(p_up)), scorer.mse(forecast)
    metrics = {
        "test_days": scorer.bootstrap.days,
        "test_samples": len(test),
        "test_predicts_direction": scorer.bootstrap.shows_above_zero(mcc),
        **with_interval("test_accuracy", Estimate.of(scorer.accuracy(p_up))),
        **with_interval("test_accuracy_always_up", Estimate.of(scorer.accuracy(rise))),
        **with_interval("test_mcc", mcc),
        **with_interval("test_volatility_mse", Estimate.of(mse)),
    }
    for name, rival in {"constant": constant, "har": baselines.har(samples, split.train, test)[1]}.items():
        metrics |= with_interval(f"test_volatility_mse_{name}", Estimate.of(scorer.mse(rival)))
        metrics[f"test_beats_{name}"] = scorer.bootstrap.shows_above_zero(Estimate.of(scorer.mse(rival) - mse))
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
