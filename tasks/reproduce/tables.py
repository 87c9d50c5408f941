"""The paper's tables and figures, from the variants' forecasts. Intervals are 95%, from a bootstrap over days."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from models.evaluation.bootstrap import Estimate
from models.evaluation.scores import Scorer
from models.trading import performance
from models.trading.strategies import gated_positions
from tasks.reproduce.trials import Outcome
from tasks.reproduce.variants import GROUPS, PUBLISHED_GAINS, PUBLISHED_PROFITS, THANET, Variant
from tasks.results import Chart, Table

FORMS = {"accuracy": ".2%", "MCC": ".3f", "MSE": ".4f"}
HEATMAP_TICKERS = 10


@dataclass(frozen=True)
class Scored:
    """An outcome on the test samples that have a label."""

    outcome: Outcome
    seed: int

    @cached_property
    def _is_labelled(self) -> np.ndarray:
        return np.asarray(np.isfinite(self.outcome.snapshot.array("up")[self.outcome.snapshot.array("test")]))

    def column(self, name: str) -> np.ndarray:
        return np.asarray(self.outcome.snapshot.array(name)[self.outcome.snapshot.array("test")[self._is_labelled]])

    @property
    def forecasts(self) -> tuple[np.ndarray, np.ndarray]:
        return self.outcome.p_up[:, self._is_labelled], self.outcome.log_volatility[:, self._is_labelled]

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.column("day"), self.column("up"), self.column("log_volatility"), self.seed)

    @cached_property
    def draws(self) -> dict[str, np.ndarray]:
        p_up, volatility = self.forecasts
        return {
            "accuracy": self.scorer.accuracy(p_up),
            "MCC": self.scorer.mcc(p_up),
            "MSE": self.scorer.mse(volatility),
        }

    @cached_property
    def by_sample(self) -> pd.DataFrame:
        """How often the seeds were right, and their mean squared error."""
        p_up, volatility = self.forecasts
        right, error = (p_up > 0.5) == (self.column("up") > 0.5), (volatility - self.column("log_volatility")) ** 2
        return pd.DataFrame({"right": right.mean(axis=0), "error": error.mean(axis=0)})

    def gain_over(self, other: "Scored", measure: str) -> Estimate | None:
        """The paired difference; None if the two have different samples."""
        if self is other or self.outcome.snapshot != other.outcome.snapshot:
            return None
        return Estimate.of(self.draws[measure] - other.draws[measure])


def scores_table(title: str, rows: Sequence[tuple[Variant, Scored]], reference: tuple[Variant, Scored]) -> Table:
    def row(variant: Variant, own: Scored) -> dict[str, object]:
        loss = own.outcome.validation_losses.mean()
        return {
            "model": variant.name,
            **{name: _text(Estimate.of(own.draws[name]), form) for name, form in FORMS.items()},
            **{
                f"{name} difference": _text(own.gain_over(reference[1], name), f"+{FORMS[name]}")
                for name in ("MCC", "MSE")
            },
            "validation loss": None if np.isnan(loss) else float(loss),
            "published": variant.published,
        }

    return Table(f"{title}. Differences are from {reference[0].name}", [row(*one) for one in rows])


def curriculum_verdict(with_it: Scored, without: Scored) -> str:
    def finding(measure: str, better: int) -> str:
        gain = with_it.gain_over(without, measure)
        assert gain
        is_clear = with_it.scorer.bootstrap.shows_above_zero(Estimate(0, max(gain.low, -gain.high), 0))
        words = "no evidence that it helps" if not is_clear else "it helps" if gain.value * better > 0 else "it hurts"
        return f"{words} ({measure} {_text(gain, '+' + FORMS[measure])})"

    return f"The curriculum, for direction: {finding('MCC', 1)}. For volatility: {finding('MSE', -1)}."


def profits_table(rows: Sequence[tuple[Variant, Scored]], confidence: float) -> Table:
    """As in the paper: its rule, one unit a stock, no costs, and a Sharpe ratio by the day."""

    def row(variant: Variant, own: Scored) -> dict[str, object]:
        snapshot = own.outcome.snapshot
        labels = snapshot.array("log_volatility")[snapshot.array("train")]
        positions = gated_positions(*own.forecasts, confidence, labels.mean(), labels.std())
        daily = pd.DataFrame((positions * own.column("outcome")).T).groupby(own.column("day")).mean().to_numpy().T
        sharpes = [sharpe for sharpe in map(performance.sharpe, daily) if sharpe is not None]
        return {
            "model": variant.name,
            "trades a seed": round(np.count_nonzero(positions) / len(positions)),
            "Sharpe ratio": f"{np.mean(sharpes):.3f}" if sharpes else "undefined: no trades",
            "max drawdown": f"{np.mean([performance.drawdowns(one).min() for one in daily]):.2%}",
            "published": PUBLISHED_PROFITS.get(variant.name),
        }

    return Table("Table 3: the paper's trading rule, before costs", [row(*one) for one in rows])


def gains_table(with_it: Scored, without: Scored) -> Table:
    complexity = pd.Series(with_it.column("complexity").sum(axis=1))
    thirds = _quantiles(complexity, 3)
    ranges = complexity.groupby(thirds).agg(["min", "max"]).itertuples(index=False)
    rows = [
        {"stock complexity": f"{low:.2f} to {high:.2f}", "accuracy": f"{gain.right:+.2%}", "MSE": f"{gain.error:+.2%}"}
        | {"published, for China": published}
        for (low, high), gain, published in zip(
            ranges, _gains(with_it, without, [thirds]).itertuples(), PUBLISHED_GAINS, strict=False
        )
    ]
    return Table("Table 4: relative gains of the curriculum, by thirds of complexity", rows)


def gains_heatmap(with_it: Scored, without: Scored) -> dict[str, list[float | None]]:
    """Figure 3: the relative gain in accuracy, for the tickers with most samples and each tenth of complexity."""
    tickers = pd.Series(np.array(with_it.outcome.snapshot.facts["tickers"])[with_it.column("ticker")])
    tenths = _quantiles(pd.Series(with_it.column("complexity").sum(axis=1)), 10)
    gains = _gains(with_it, without, [tickers, tenths]).right.unstack().reindex(columns=range(10))
    return {
        ticker: [float(gain) if np.isfinite(gain) else None for gain in gains.loc[ticker]]
        for ticker in tickers.value_counts().index[:HEATMAP_TICKERS]
    }


def group_charts(protocol: str, scored: Mapping[str, Scored]) -> list[Chart]:
    def chart(measure: str) -> Chart:
        values = [scored[variant.name].draws[measure][0] for variant in GROUPS.values()]
        lines = {"FinCLASS": values, THANET.name: [scored[THANET.name].draws[measure][0]] * len(values)}
        return Chart(
            f"Figure 4, {protocol}: {measure} by the number of groups", list(GROUPS), lines, False, (THANET.name,)
        )

    return [chart("MCC"), chart("MSE")]


def _gains(with_it: Scored, without: Scored, keys: list[pd.Series]) -> pd.DataFrame:
    ours, theirs = (one.by_sample.groupby(keys).mean() for one in (with_it, without))
    return (ours / theirs - 1) * [1, -1]


def _quantiles(values: pd.Series, count: int) -> pd.Series:
    return ((values.rank(method="first") - 1) * count // len(values)).astype(int)


def _text(estimate: Estimate | None, form: str) -> str | None:
    return f"{estimate.value:{form}} ({estimate.low:{form}} to {estimate.high:{form}})" if estimate else None
