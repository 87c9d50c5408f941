"""From read rows to the warehouse: spell tickers one way, check, quarantine, and merge in one transaction."""

import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from models.text.intents import INTENTS
from storage import quarantine
from storage.coverage import Progress, record_progress
from storage.files import scratch_folder
from storage.labels import merge_labels
from storage.loads import Tally, begin_load
from storage.news import merge_news
from storage.prices import merge_actions, merge_bars, stored_adjusted_series
from storage.rows import ACTIONS, BARS, MENTION, MOMENT, NEWS, Prices
from storage.signals import last_predicted_day
from storage.tickers import normalise_ticker
from storage.workspace import Workspace
from tasks.ingest.restatement import align_with_stored
from tasks.validation.row_rules import judge_actions, judge_bars, judge_labels, judge_news

ACCEPTED, REJECTED = "accepted.parquet", "rejected.parquet"
UNPACKED = {"use_dictionary": False, "compression": "none", "write_statistics": False}  # The file lives for seconds.
STAGED_NEWS = pa.schema(
    [*NEWS, ("origin", pa.string()), ("serial", pa.int64()), ("known_at", MOMENT), ("day", pa.date32())]
)


def labelled_news(news: pa.Table, origin: str, top_up: bool = False) -> pa.Table:
    """Marks where rows came from. What a `top_up` finds too late for a predicted day counts from the next one."""
    return _with(news, origin=pa.repeat(origin, len(news)), top_up=pa.repeat(top_up, len(news)))


def labelled_prices(prices: Prices, origin: str, received_at: datetime) -> Prices:
    def label(table: pa.Table) -> pa.Table:
        received = pa.repeat(pa.scalar(received_at, MOMENT), len(table))
        return _with(table, origin=pa.repeat(origin, len(table)), received_at=received)

    return Prices(label(prices.bars), label(prices.actions))


def load_news(workspace: Workspace, chunks: Iterable[pa.Table], progress: Sequence[Progress] = ()) -> Tally:
    """Stores all the chunks of labelled news or, if reading one of them fails, none. One is in memory at a time."""
    with scratch_folder(workspace.home) as scratch:
        return store_staged_news(workspace, stage_news(workspace, chunks, scratch), progress)


def stage_news(workspace: Workspace, chunks: Iterable[pa.Table], scratch: Path) -> Path:
    """Checks the chunks, and writes the good rows and the bad into a new folder within `scratch`."""
    aliases = {entry.news_symbol: entry.ticker for entry in workspace.settings.market.tickers}
    staged, serial = Path(tempfile.mkdtemp(dir=scratch)), 0
    with (
        pq.ParquetWriter(staged / ACCEPTED, STAGED_NEWS, **UNPACKED) as good_file,
        pq.ParquetWriter(staged / REJECTED, quarantine.rejected_schema("news")) as bad_file,
    ):
        for chunk in chunks:
            news = _respell_mentions(chunk, aliases)
            good, bad = _split(workspace, "news", news, judge_news(news, workspace.clock, workspace.now()))
            good = _with(_timed(workspace, good), serial=np.arange(serial, serial := serial + len(good)))
            good_file.write_table(good.select(STAGED_NEWS.names).cast(STAGED_NEWS), row_group_size=20_000)
            bad_file.write_table(bad)
    return staged


def store_staged_news(workspace: Workspace, staged: Path, progress: Sequence[Progress] = ()) -> Tally:
    with workspace.warehouse.write() as connection:
        begin_load(connection, workspace.now())
        tally = merge_news(connection, staged / ACCEPTED)
        tally += Tally(quarantined=quarantine.hold(connection, "news", staged / REJECTED))
        record_progress(connection, progress)
    shutil.rmtree(staged)
    return tally


def load_prices(
    workspace: Workspace, batch: Sequence[Prices], progress: Sequence[Progress] = ()
) -> tuple[Tally, Tally, list[str]]:
    """Stores labelled prices. Returns the tallies of the bars and of the actions, and notes on restated series."""
    aliases = {entry.price_symbol: entry.ticker for entry in workspace.traded}
    bars = _respell_column(pa.concat_tables(prices.bars for prices in batch), aliases)
    actions = _respell_column(pa.concat_tables(prices.actions for prices in batch), aliases)
    good_bars, bad_bars = _split(workspace, "bars", bars, judge_bars(bars, workspace.clock))
    good_actions, bad_actions = _split(workspace, "actions", actions, judge_actions(actions))
    with workspace.warehouse.write() as connection:
        begin_load(connection, workspace.now())
        stored = stored_adjusted_series(connection, pc.unique(good_bars["ticker"]).to_pylist())
        aligned = align_with_stored(good_bars.select(BARS.names), stored)
        merge_bars(connection, aligned.restated)
        bar_tally = merge_bars(connection, aligned.offered) + Tally(known=len(good_bars) - len(aligned.offered))
        action_tally = merge_actions(connection, good_actions.select(ACTIONS.names))
        bar_tally += Tally(quarantined=quarantine.hold(connection, "bars", bad_bars))
        action_tally += Tally(quarantined=quarantine.hold(connection, "actions", bad_actions))
        record_progress(connection, progress)
    return bar_tally, action_tally, aligned.notes


def load_labels(workspace: Workspace, labels: pa.Table, origin: str) -> Tally:
    labels = _with(labels, origin=pa.repeat(origin, len(labels)))
    good, bad = _split(workspace, "labels", labels, judge_labels(labels))
    good = _with(good, kind=pc.if_else(pc.is_in(good["label"], pa.array(INTENTS)), "sentiment", "topic"))
    with workspace.warehouse.write() as connection:
        begin_load(connection, workspace.now())
        return merge_labels(connection, good) + Tally(quarantined=quarantine.hold(connection, "labels", bad))


def _timed(workspace: Workspace, news: pa.Table) -> pa.Table:
    """Adds `known_at` and `day`."""
    known_at = news["published_at"].to_pandas()
    top_up = news["top_up"].to_pandas()
    if top_up.any():
        with workspace.warehouse.read() as connection:
            predicted = last_predicted_day(connection)
        if predicted:
            known_at = known_at.mask(top_up, known_at.clip(lower=workspace.clock.cutoff(predicted)))
    return _with(news, known_at=pa.array(known_at, MOMENT), day=_dates(workspace.clock.days_of(known_at)))


def _split(workspace: Workspace, kind: str, table: pa.Table, failures: pd.DataFrame) -> tuple[pa.Table, pa.Table]:
    """The rows that passed, and the others with their verdicts."""
    schema = quarantine.rejected_schema(kind)
    if failures.empty:
        return table, schema.empty_table()
    failed = np.isin(np.arange(len(table)), failures.index)
    judged_on = _days_to_judge_on(workspace, kind, table, failures)[failed]
    bad = _with(table.filter(failed), rule=failures.rule, reason=failures.reason, judged_on=_dates(judged_on))
    return table.filter(~failed), bad.select(schema.names).cast(schema)


def _days_to_judge_on(workspace: Workspace, kind: str, table: pa.Table, failures: pd.DataFrame) -> pd.Series:
    """A row with no usable date is counted with its neighbours, or else on the day when it was received."""
    clock = workspace.clock
    if kind == "labels":  # The gate does not judge them.
        return pd.Series(pd.NaT, index=range(len(table)))
    days = (
        clock.days_of(table["published_at"].to_pandas()) if kind == "news" else pd.to_datetime(table["day"].to_pandas())
    )
    days[failures.index[failures.rule == "future"]] = pd.NaT
    origins = table["origin"].to_pandas()
    nearby = days.groupby(origins).ffill().groupby(origins).bfill()
    return nearby.fillna(pd.Timestamp(clock.last_closed_day(workspace.now())))


def _respell_column(table: pa.Table, aliases: Mapping[str, str]) -> pa.Table:
    return _with(table, ticker=_respell(table["ticker"].combine_chunks(), aliases))


def _respell_mentions(news: pa.Table, aliases: Mapping[str, str]) -> pa.Table:
    lists = news["mentions"].combine_chunks()
    tickers, *scores = lists.flatten().flatten()
    entries = pa.StructArray.from_arrays([_respell(tickers, aliases), *scores], type=MENTION)
    offsets = np.append(0, lists.value_lengths().fill_null(0).to_numpy().cumsum())
    return _with(news, mentions=pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), entries))


def _respell(tickers: pa.Array, aliases: Mapping[str, str]) -> pa.Array:
    """Normalises each ticker, and turns the watchlist's vendor symbols into its tickers."""
    encoded = tickers.dictionary_encode()
    normalised = map(normalise_ticker, encoded.dictionary.to_pylist())
    return pa.array([aliases.get(name, name) or None for name in normalised], pa.string()).take(encoded.indices)


def _dates(days: pd.Series) -> pa.Array:
    return pa.array(days).cast(pa.date32())


def _with(table: pa.Table, **columns: object) -> pa.Table:
    return pa.table({name: table[name] for name in table.column_names} | columns)
