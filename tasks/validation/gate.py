"""The gate judges the 20 trading days before `as_of`.

A ticker's own fault takes it out of that day's predictions. A fault of the whole feed stops the run, until it is
fixed or accepted. Older faults only cost their samples' labels, which the panel sees to.
"""

from collections.abc import Sequence
from datetime import date

import pandas as pd
from great_expectations.expectations.core import ExpectColumnValuesToBeBetween

from storage.errors import UsageError
from storage.files import write_whole
from storage.health import accept, accepted_spans
from storage.settings import Validation
from storage.workspace import Workspace
from tasks.features.panel import universe
from tasks.results import StepResult, Table
from tasks.validation.checker import Rule, failing_rows, failing_rows_with_docs
from tasks.validation.measures import WHOLE_FEED, WINDOW_DAYS, measure

STOPS, EXCLUDES, ACCEPTED, OVER = "stops the run", "ticker left out", "accepted", "over"
OVERDUE_ARTICLES = 10
TICKER_RULES = {"missing_days", "stale_prices", "suspected_split"}
ONGOING_RULES = {"stale_prices", "stale_news", "news_volume", "score_drift"}
"""These fail afresh each day until the new state is the usual one, so accepting them covers the coming days too."""

FIX_PRICES = "Run `newsvane run ingest`, or import the bars with `newsvane import prices`."
FIX_NEWS = "Run `newsvane run ingest`, or import the news with `newsvane import news`."
WHY_REFUSED = 'If a bad one came, `newsvane sql "FROM quarantine"` says what is wrong with it.'
SEE_QUARANTINE = 'See why with `newsvane sql "FROM quarantine"`, and load corrected rows.'


def gate_rules(limits: Validation) -> list[Rule]:
    return [
        _rule("missing_days", "missing_bars", f"There is no good bar. {FIX_PRICES} {WHY_REFUSED}", high=0),
        _rule("stale_prices", "stale_bars", f"The latest bar is {{last_bar}}. {FIX_PRICES}", high=0),
        _rule(
            "suspected_split",
            "suspected_splits",
            "It opened at {overnight_ratio:.3f} times the last close, with no split on record. "
            "Import the split, or a whole adjusted series.",
            high=0,
        ),
        _rule(
            "stale_news",
            "overdue_articles",
            f"No news for {{silent_days:.0f}} or more trading days. {FIX_NEWS}",
            high=OVERDUE_ARTICLES,
        ),
        _rule(
            "news_volume",
            "volume_ratio",
            f"Three days brought {{volume_ratio:.0%}} of the usual news. {FIX_NEWS}",
            low=limits.min_volume_ratio,
        ),
        *(
            _rule(
                "score_drift",
                f"{score}_shift",
                f"The vendor's mean {score} moved by {{{score}_shift:.2f}}, so older scores are not comparable.",
                high=limits.max_score_shift,
            )
            for score in ("relevance", "sentiment")
        ),
        *(
            _rule(
                "quarantined_share",
                f"{kind}_quarantined",
                f"{{{kind}_quarantined:.0%}} of the recent {kind} went to quarantine. {SEE_QUARANTINE}",
                high=limits.max_quarantined_share,
            )
            for kind in ("news", "bars")
        ),
    ]


def check_gate(workspace: Workspace, as_of: date) -> StepResult:
    tickers = universe(workspace, as_of)
    if not tickers:
        advice = (
            f"No ticker has both news and prices before {as_of}. Set a watchlist with `newsvane init --tickers` and "
            "run `ingest`, or load files with `newsvane import news` and `newsvane import prices`."
        )
        return StepResult("validate", "Nothing to validate.", failure=advice)
    measures, rules = measure(workspace, tickers, as_of), gate_rules(workspace.settings.validation)
    failures, page = failing_rows_with_docs(measures, rules, "gate", ["ticker", "day"])
    write_whole(docs := workspace.home.folder("data-docs") / "index.html", page.encode())
    faults = _weigh(workspace, measures, failures)
    left_out = sorted(set(faults.ticker[faults.effect == EXCLUDES]))
    failure = _failure(faults, as_of, nothing_left=len(left_out) == len(tickers))
    notes = (f"Left out of the predictions: {', '.join(left_out)}.",) if left_out else ()
    return StepResult(
        "validate",
        "The gate failed." if failure else f"{len(tickers) - len(left_out)} of {len(tickers)} tickers passed.",
        {"tickers": len(tickers), "left_out": len(left_out), "faults": len(faults)},
        tables=(Table("Faults", faults.to_dict("records")),) if len(faults) else (),
        notes=(*notes, f"Data Docs: {docs}") if len(faults) else (),
        failure=failure,
    )


def sound_tickers(workspace: Workspace, day: date) -> list[str]:
    """The tickers that the gate lets through on a day, judged only by what was known then."""
    if not (tickers := universe(workspace, day)):
        return []
    measures = measure(workspace, tickers, day)
    rules = [rule for rule in gate_rules(workspace.settings.validation) if rule.name in TICKER_RULES]
    faults = _weigh(workspace, measures, failing_rows(measures, rules))
    return sorted(set(tickers) - set(faults.ticker[faults.effect != ACCEPTED]))


def accept_faults(workspace: Workspace, names: Sequence[str], as_of: date) -> StepResult:
    known = list(dict.fromkeys(rule.name for rule in gate_rules(workspace.settings.validation)))
    if unknown := [name for name in names if name not in known]:
        raise UsageError(f"The gate has no rule {unknown[0]}. Its rules are {', '.join(known)}.")
    through = {name: workspace.clock.shift(as_of, WINDOW_DAYS if name in ONGOING_RULES else 0) for name in names}
    with workspace.warehouse.write() as connection:
        for name, last_day in through.items():
            accept(connection, name, as_of, last_day, workspace.now())
    return StepResult("accept", " ".join(f"{name} is accepted through {day}." for name, day in through.items()))


def _rule(name: str, column: str, reason: str, low: float | None = None, high: float | None = None) -> Rule:
    bound = f"at most {high:g}" if high is not None else f"at least {low:g}"
    description = f"{name}: {column.replace('_', ' ')} must be {bound}"
    return Rule(
        name,
        ExpectColumnValuesToBeBetween(column=column, min_value=low, max_value=high, description=description),
        reason,
    )


def _weigh(workspace: Workspace, measures: pd.DataFrame, failures: pd.DataFrame) -> pd.DataFrame:
    """Gives each fault its effect. One that most tickers share on a day is the feed's."""
    faults = failures.join(measures[["ticker", "day", "is_active"]]).reset_index(drop=True)
    active = measures.ticker[measures.is_active.eq(True)].nunique()
    sharing = faults.is_active.eq(True).groupby([faults.rule, faults.day]).transform("sum")
    faults["effect"] = EXCLUDES
    faults.loc[(faults.ticker == WHOLE_FEED) | (sharing > active / 2), "effect"] = STOPS
    # A gap in the news that has closed, and that no prediction still reads, can't be mended by stopping.
    first_read_day = workspace.clock.shift(measures.day.max(), 1 - workspace.settings.features.lookback_days)
    faults.loc[(faults.rule == "news_volume") & (faults.day < first_read_day), "effect"] = OVER
    with workspace.warehouse.read() as connection:
        for rule, as_of, through in accepted_spans(connection):
            covered = workspace.clock.between(workspace.clock.shift(as_of, -WINDOW_DAYS), through)
            faults.loc[(faults.rule == rule) & faults.day.isin(covered), "effect"] = ACCEPTED
    faults["urgency"] = faults.effect.map([STOPS, EXCLUDES, ACCEPTED, OVER].index)
    return faults.sort_values(["urgency", "rule", "ticker", "day"])[["ticker", "day", "rule", "effect", "reason"]]


def _failure(faults: pd.DataFrame, as_of: date, nothing_left: bool) -> str | None:
    fatal = faults[faults.effect.isin([STOPS, EXCLUDES] if nothing_left else [STOPS])].drop_duplicates("rule")
    if fatal.empty:
        return None
    causes = " ".join(f"{row.rule} for {row.ticker} on {row.day}: {row.reason}" for row in fatal.itertuples())
    accepts = " ".join(f"--accept {rule}" for rule in fatal.rule)
    return f"The gate failed. {causes} To go on as it is: `newsvane run validate --as-of {as_of} {accepts}`."
