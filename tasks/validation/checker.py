"""The one module that runs Great Expectations: a frame and rules in, the failing rows out."""

import html
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import great_expectations as gx
import pandas as pd
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)
from great_expectations.expectations.expectation import Expectation
from great_expectations.render.renderer import ValidationResultsPageRenderer
from great_expectations.render.view import DefaultJinjaPageView

# Data Docs would run scripts from five outside sites on a page that lists the watchlist, and report each opening.
SELF_CONTAINED = """
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
html body { font: 15px/1.5 system-ui, sans-serif; max-width: 1000px; margin: auto; padding: 16px }
table { border-collapse: collapse } td, th { border-bottom: 1px solid #ccc; padding: 4px 12px; text-align: left }
nav, footer, .navigation-panel, .col-md-2, [data-toggle=collapse], .collapse:has(h6) { display: none !important }
td .fa-check-circle::before { content: "Passed" } td .fa-times::before { content: "Failed"; color: #b8322a }
</style>
"""


@dataclass(frozen=True)
class Rule:
    name: str
    expectation: Expectation
    reason: str
    """A sentence about a failing row, with its columns as {fields}."""


def failing_rows(frame: pd.DataFrame, rules: Sequence[Rule]) -> pd.DataFrame:
    """The `rule` and `reason` of each failure, under the failing row's index label, in the order of the rules."""
    if frame.empty:
        return _describe(frame, rules, {})
    context = _context()
    batch = _batch_definition(context).get_batch({"dataframe": frame.reset_index(drop=True)})
    result = batch.validate(_suite("rows", rules), result_format="COMPLETE")
    return _describe(frame, rules, _unexpected(result))


def failing_rows_with_docs(
    frame: pd.DataFrame, rules: Sequence[Rule], name: str, labels: Sequence[str]
) -> tuple[pd.DataFrame, str]:
    """The same, and a page of Data Docs in which the columns in `labels` name each failing row."""
    shown = frame.assign(line=range(len(frame)), **{label: _as_html(frame[label]) for label in labels})
    context = _context()
    suite = context.suites.add(_suite(name, rules))
    validation = gx.ValidationDefinition(name=name, data=_batch_definition(context), suite=suite)
    result = context.validation_definitions.add(validation).run(
        batch_parameters={"dataframe": shown},
        result_format={
            "result_format": "COMPLETE",
            "unexpected_index_column_names": [*labels, "line"],
            "partial_unexpected_count": len(frame),
        },
    )
    positions = {number: [row["line"] for row in rows] for number, rows in _unexpected(result).items()}
    return _describe(frame, rules, positions), _page(result)


def _page(result: Any) -> str:
    document = ValidationResultsPageRenderer().render(result)
    page: str = DefaultJinjaPageView().render(document, show_how_to_buttons=False)  # type: ignore[no-untyped-call]
    return page.replace("<head>", f"<head>{SELF_CONTAINED}", 1)


def _as_html(column: pd.Series) -> pd.Series:
    """Data Docs puts values into its pages as they are."""
    return column.astype(str).map(html.escape)


def _context() -> Any:
    config = DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(),
        data_docs_sites={},
        analytics_enabled=False,
        progress_bars=ProgressBarsConfig(globally=False),
    )
    return gx.get_context(project_config=config, mode="ephemeral")


def _batch_definition(context: Any) -> Any:
    asset = context.data_sources.add_pandas("warehouse").add_dataframe_asset("rows")
    return asset.add_batch_definition_whole_dataframe("all")


def _suite(name: str, rules: Sequence[Rule]) -> Any:
    # Results come back in another order, so each expectation carries the number of its rule.
    numbered = [rule.expectation.copy(update={"meta": {"rule": number}}) for number, rule in enumerate(rules)]
    return gx.ExpectationSuite(name, numbered)


def _unexpected(result: Any) -> dict[int, list[Any]]:
    found = {}
    for outcome in result.results:
        if "unexpected_count" not in outcome.result:  # Its own errors look like failed checks.
            raise RuntimeError(f"Great Expectations could not run a check: {outcome.exception_info}")
        found[outcome.expectation_config.meta["rule"]] = outcome.result.get("unexpected_index_list") or []
    return found


def _describe(frame: pd.DataFrame, rules: Sequence[Rule], positions: dict[int, list[Any]]) -> pd.DataFrame:
    labels, failures = [], []
    for number, rule in enumerate(rules):
        failing = frame.iloc[positions.get(number, [])]
        labels += list(failing.index)
        failures += [(rule.name, rule.reason.format_map(row)) for row in failing.to_dict("records")]
    return pd.DataFrame(failures, index=pd.Index(labels, dtype="int64"), columns=["rule", "reason"], dtype="str")
