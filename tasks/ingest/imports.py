"""Importing users' files. Each file loads whole or not at all, and a refused file doesn't stop the others."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from storage.errors import NewsvaneError
from storage.files import scratch_folder
from storage.labels import merge_names
from storage.loads import Tally
from storage.prices import contested_series
from storage.rows import Prices
from storage.tickers import normalise_ticker
from storage.workspace import Workspace
from tasks.ingest.files import stocknet
from tasks.ingest.files.labels import LabelOptions, read_labels, read_names
from tasks.ingest.files.news import read_news
from tasks.ingest.files.options import FileOptions
from tasks.ingest.files.paths import find_files
from tasks.ingest.files.prices import read_prices
from tasks.ingest.loading import labelled_news, labelled_prices, load_labels, load_prices, stage_news, store_staged_news
from tasks.progress import tracked

# Small files are checked and merged together, because each check and each transaction has a fixed cost.
ARTICLES_PER_LOAD = 150_000
BARS_PER_LOAD = 500_000
LOADS_WAITING = 2
BYTES_PER_CHECK = 40_000_000


@dataclass
class Imported:
    """Tallies by kind of row, with a sentence for each file that was refused."""

    tallies: dict[str, Tally] = field(default_factory=dict)
    refused: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def total(self) -> Tally:
        return sum(self.tallies.values(), Tally())

    def count(self, kind: str, tally: Tally) -> None:
        self.tallies[kind] = self.tallies.get(kind, Tally()) + tally

    @contextmanager
    def refusing(self, path: Path) -> Iterator[None]:
        try:
            yield
        except NewsvaneError as error:
            self.refused.append(f"{path}: {error}")

    def count_prices(self, bars: Tally, actions: Tally, notes: list[str]) -> None:
        self.count("bars", bars)
        if actions != Tally():
            self.count("actions", actions)
        self.notes += notes


def import_news(workspace: Workspace, paths: Sequence[Path], options: FileOptions) -> Imported:
    imported = Imported()
    _import_news(workspace, find_files(paths), partial(read_news, options=options, clock=workspace.clock), imported)
    return imported


def import_prices(workspace: Workspace, paths: Sequence[Path], options: FileOptions) -> Imported:
    imported = Imported()
    _import_prices(workspace, find_files(paths), options, imported)
    return imported


def import_stocknet(workspace: Workspace, root: Path) -> Imported:
    imported = Imported()
    folders, price_files = stocknet.tweet_folders(root), stocknet.price_files(root)
    _import_news(workspace, folders, lambda folder: [stocknet.read_tweets(folder)], imported)
    _import_prices(workspace, price_files, FileOptions(), imported)
    return imported


def import_labels(
    workspace: Workspace, paths: Sequence[Path], options: FileOptions, labelling: LabelOptions
) -> Imported:
    imported = Imported()
    for path in find_files(paths):
        with imported.refusing(path):
            labels = read_labels(path, options, labelling)
            imported.count(f"labels in {labels['label_set'][0]}", load_labels(workspace, labels, str(path.absolute())))
    return imported


def import_names(workspace: Workspace, paths: Sequence[Path], options: FileOptions) -> Imported:
    imported = Imported()
    for path in find_files(paths):
        with imported.refusing(path):
            names, blank = read_names(path, options)
            with workspace.warehouse.write() as connection:
                imported.count("names", merge_names(connection, names))
            imported.notes += [f"{path}: {blank:,} rows give no ticker or no name."] * bool(blank)
    return imported


def _import_news(
    workspace: Workspace, paths: Sequence[Path], read: Callable[[Path], Iterable[pa.Table]], imported: Imported
) -> None:
    """DuckDB merges each load on a thread, while this one reads and checks the next."""
    waiting: list[pa.Table] = []
    merges: list[Future[Tally]] = []
    with scratch_folder(workspace.home) as scratch, ThreadPoolExecutor(1) as merging:

        def load(chunks: Iterable[pa.Table]) -> None:
            merges.append(merging.submit(store_staged_news, workspace, stage_news(workspace, chunks, scratch)))

        for path in tracked(paths, "Reading news"):
            with imported.refusing(path):
                chunks = map(partial(labelled_news, origin=str(path.absolute())), read(path))
                if len(head := list(islice(chunks, 2))) == 2:
                    load(_joined(chain(head, chunks)))
                else:
                    waiting += head
            if waiting and (sum(map(len, waiting)) >= ARTICLES_PER_LOAD or path == paths[-1]):
                load([pa.concat_tables(waiting)])
                waiting = []
            while len(merges) > (0 if path == paths[-1] else LOADS_WAITING):
                imported.count("news", merges.pop(0).result())


def _joined(chunks: Iterable[pa.Table]) -> Iterator[pa.Table]:
    waiting: list[pa.Table] = []
    for chunk in chunks:
        if sum(one.nbytes for one in waiting) >= BYTES_PER_CHECK:
            yield pa.concat_tables(waiting)
            waiting = []
        waiting.append(chunk)
    yield pa.concat_tables(waiting)


def _import_prices(workspace: Workspace, paths: Sequence[Path], options: FileOptions, imported: Imported) -> None:
    waiting: list[Prices] = []
    seen: set[tuple[str, str]] = set()
    tickers: set[str] = set()
    for path in tracked(paths, "Reading prices"):
        try:
            prices = labelled_prices(read_prices(path, options), str(path.absolute()), workspace.now())
        except NewsvaneError as error:
            imported.refused.append(f"{path}: {error}")
            continue
        # A second file on the same ticker revises the first, so it goes in a later load.
        if seen & _subjects(prices) or sum(len(earlier.bars) for earlier in waiting) >= BARS_PER_LOAD:
            imported.count_prices(*load_prices(workspace, waiting))
            waiting, seen = [], set()
        waiting.append(prices)
        seen |= _subjects(prices)
        tickers |= {ticker for _, ticker in seen}
    if waiting:
        imported.count_prices(*load_prices(workspace, waiting))
        imported.notes += _notes_on_sources(workspace, tickers)


def _subjects(prices: Prices) -> set[tuple[str, str]]:
    tables = {"bars": prices.bars, "actions": prices.actions}
    return {
        (kind, normalise_ticker(ticker))
        for kind, table in tables.items()
        for ticker in pc.unique(table["ticker"]).drop_null().to_pylist()
    }


def _notes_on_sources(workspace: Workspace, tickers: set[str]) -> list[str]:
    with workspace.warehouse.read() as connection:
        contested = contested_series(connection)
    note = (
        "{ticker} has bars from several sources, which are never spliced. In use: {source}, {first_day} to {last_day}."
    )
    return [note.format_map(series) for series in contested if series["ticker"] in tickers]
