"""The labelled texts of a home, split into training, validation and test parts that share no text."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, cast

import numpy as np

from models.classifier.examples import Example, Shares, Text
from models.text.intents import INTENTS, vendor_intents
from storage.errors import NewsvaneError, UsageError
from storage.labels import imported_labels, vendor_labelled
from storage.settings import TextTraining
from storage.warehouse import Row
from storage.workspace import Workspace
from tasks.ingest.alphavantage.replies import TOPICS

log = logging.getLogger("newsvane")

VENDOR = "vendor"
TRAIN, VALIDATION, TEST = "train", "validation", "test"
FEWEST = {TRAIN: 30, VALIDATION: 5, TEST: 5}
HELD_OUT_TENTHS = {0: TEST, 1: TEST, 2: VALIDATION}
HOW_TO_GET_LABELS = "Fetch or import Alpha Vantage's news, or load your own with `newsvane import labels`."


@dataclass(frozen=True, slots=True)
class Entry:
    source: str
    """`vendor`, or the name of an imported set."""
    part: str
    story_hash: int
    day: date | None
    example: Example


@dataclass(frozen=True)
class Corpus:
    entries: Sequence[Entry]
    """All the parts of the chosen sources, and the test parts of the other imported sets."""
    sources: Sequence[str]

    def part(self, *parts: str, sources: Sequence[str] | None = None) -> list[Entry]:
        return [one for one in self.entries if one.part in parts and one.source in (sources or self.sources)]

    def examples(self, *parts: str, sources: Sequence[str] | None = None) -> list[Example]:
        return [one.example for one in self.part(*parts, sources=sources)]

    def period(self, *parts: str) -> tuple[date | None, date | None]:
        days = [one.day for one in self.part(*parts) if one.day]
        return min(days, default=None), max(days, default=None)


def load_corpus(workspace: Workspace, settings: TextTraining, as_of: date) -> Corpus:
    """Raises an error that names the cause if a model can't be trained on it."""
    with workspace.warehouse.read() as connection:
        wants_news = VENDOR in settings.labels or not settings.labels
        news = vendor_labelled(connection, workspace.clock.cutoff(as_of), settings.max_texts) if wants_news else []
        imported = imported_labels(connection)
    entries = [*_vendor_entries(news, settings), *_imported_entries(imported)]
    present = list(dict.fromkeys(one.source for one in entries))
    if not present:
        raise NewsvaneError(f"There are no labelled texts before {as_of}. {HOW_TO_GET_LABELS}")
    if absent := [name for name in settings.labels if name not in present]:
        raise UsageError(f'There are no labels from "{absent[0]}". This home has: {", ".join(present)}.')
    sources = list(settings.labels) or present
    kept = (replace(one, example=only(one.example, settings.tasks)) for one in entries)
    usable = [one for one in kept if _tasks_of(one.example) and (one.source in sources or one.part == TEST)]
    corpus = Corpus(_without_leaks(usable), sources)
    _check(corpus, settings.tasks)
    return corpus


def only(example: Example, tasks: Sequence[str]) -> Example:
    """With the labels of those tasks, or of all if none is named."""
    cleared: dict[str, dict[str, Any]] = {
        "topics": {"topics": None},
        "sentiment": {"sentiment": None},
        "companies": {"relevance": {}, "company_sentiment": {}},
    }
    changes = {name: no for task in cleared if tasks and task not in tasks for name, no in cleared[task].items()}
    return replace(example, **changes)


def _vendor_entries(news: list[Row], settings: TextTraining) -> Iterator[Entry]:
    days = [row["day"] for row in news]
    test_start = _start(days, settings.test_from, len(news) * (1 - settings.test_share))
    validation_start = _start(days, settings.validation_from, test_start - len(news) * settings.validation_share)
    scores = [score for row in news for score in (row["vendor_sentiment"], *(one[2] for one in row["companies"]))]
    shares = (cast(Shares, tuple(one)) for one in vendor_intents(np.array(scores, float)).tolist())
    for place, row in enumerate(news):
        overall, *own = (next(shares) for _ in range(1 + len(row["companies"])))
        example = Example(
            Text.of(row["title"], row["body"], [symbol for symbol, _, _ in row["companies"]]),
            frozenset(row["topics"]),
            overall,
            {symbol: relevance for symbol, relevance, _ in row["companies"] if relevance is not None},
            {one[0]: tone for one, tone in zip(row["companies"], own, strict=True) if one[2] is not None},
            age_days=max((days[max(validation_start - 1, 0)] - row["day"]).days, 0),
        )
        part = TEST if place >= test_start else VALIDATION if place >= validation_start else TRAIN
        yield Entry(VENDOR, part, row["story_hash"], row["day"], example)


def _start(days: list[date], first_day: date | None, by_share: float) -> int:
    return sum(day < first_day for day in days) if first_day else max(round(by_share), 0)


def _imported_entries(texts: list[Row]) -> Iterator[Entry]:
    """A set's last held-out file is its test part. What no file provides is held out by the texts' hashes."""
    files = {(row["label_set"], row["part"]) for row in texts}
    for row in texts:
        held_out = [part for part in (VALIDATION, TEST) if (row["label_set"], part) in files]
        if row["part"] in held_out:
            part = TEST if row["part"] == held_out[-1] else VALIDATION
        else:
            part = HELD_OUT_TENTHS.get(row["story_hash"] % 10, TRAIN)
            part = TRAIN if part in (TEST, VALIDATION)[: len(held_out)] else part
        yield Entry(row["label_set"], part, row["story_hash"], None, _imported_example(row))


def _imported_example(row: Row) -> Example:
    topics = frozenset(label for kind, _, label in row["labels"] if kind == "topic")
    votes: dict[str | None, Counter[str]] = {}
    for _, company, label in (one for one in row["labels"] if one[0] == "sentiment"):
        votes.setdefault(company, Counter())[label] += 1
    shares = {who: cast(Shares, tuple(own[one] / own.total() for one in INTENTS)) for who, own in votes.items()}
    by_company = {company: own for company, own in shares.items() if company}
    # A text that speaks alike of all its companies has that sentiment itself.
    overall = shares.get(None) or (next(iter(by_company.values())) if len(set(by_company.values())) == 1 else None)
    companies = sorted({company for _, company, _ in row["labels"] if company})
    return Example(Text.of(row["text"], row["body"], companies), topics or None, overall, {}, by_company)


def _without_leaks(entries: list[Entry]) -> list[Entry]:
    """A text that is in several parts stays only in the last of them."""
    order = {TRAIN: 0, VALIDATION: 1, TEST: 2}
    last = {one.story_hash: one.part for one in sorted(entries, key=lambda one: order[one.part])}
    return [one for one in entries if one.part == last[one.story_hash]]


def _tasks_of(example: Example) -> list[str]:
    labels = {
        "topics": example.topics is not None,
        "sentiment": example.sentiment,
        "companies": example.relevance or example.company_sentiment,
    }
    return [task for task, present in labels.items() if present]


def _check(corpus: Corpus, wanted: Sequence[str]) -> None:
    counts = {part: Counter(task for one in corpus.examples(part) for task in _tasks_of(one)) for part in FEWEST}
    for task in wanted or [max(("sentiment", "topics", "companies"), key=lambda task: counts[TRAIN][task])]:
        for part, fewest in FEWEST.items():
            if counts[part][task] < fewest:
                raise NewsvaneError(
                    f"Too few labels: {task} needs at least {fewest} texts in the {part} part, and "
                    f"{' and '.join(corpus.sources)} gave {counts[part][task]}. {HOW_TO_GET_LABELS}"
                )
    train = corpus.examples(TRAIN)
    tones = [shares for one in train for shares in (one.sentiment, *one.company_sentiment.values()) if shares]
    if tones and (lacking := set(INTENTS) - {INTENTS[at] for at in np.argmax(tones, axis=1)}):
        raise NewsvaneError(
            f"No training text is {' or '.join(sorted(lacking))}, and a sentiment model needs all three classes. "
            "Import some that are, or train without sentiment: --task topics."
        )
    if counts[TRAIN]["topics"] and (unseen := set(TOPICS).difference(*(one.topics or () for one in train))):
        log.warning(
            "No training text has these topics, so the model will never give them: %s.", ", ".join(sorted(unseen))
        )
