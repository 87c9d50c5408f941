"""A reading as evidence for each question that the classifier answers.

Every question is a choice among classes, and its evidence is an array (rows, labels, classes, features): a topic
is a label with two classes, and a company is a class. A class that a row lacks is NaN. The network's features
come first.
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from models.classifier.examples import UNKNOWN, Example, sentiment_labels, topic_labels
from models.classifier.reader import Places, Reader, Reading

Evidence = NDArray[np.float32]

NETWORK_FEATURES = {
    "topics": 1,  # From the text alone.
    "topics_with_companies": 1,
    "sentiment": 1,
    "company_sentiment": 3,  # A row for each company of each text.
    "relevance": 1,  # Which of the given companies a text is most about.
    "subject": 1,  # The same from the text alone: among the usual companies, then the others that it names.
}
USUAL_COMPANIES = 400


def gather(reader: Reader, reading: Reading, questions: Iterable[str], forgotten: float = 0) -> dict[str, Evidence]:
    """`forgotten` is the share of named companies to treat as new, so that a blend can learn what to make of those."""
    given = [list(own) for own in reading.companies]
    ways: dict[str, Callable[[], Evidence]] = {
        "topics": lambda: _topics(reader, reading, ["topics"]),
        "topics_with_companies": lambda: _topics(reader, reading, ["topics_with_companies", "topics"]),
        "sentiment": lambda: _sentiment(reader, reading),
        "company_sentiment": lambda: _company_sentiment(reader, reading),
        "relevance": lambda: _companies(reader, reading, given, reading.companies, forgotten),
        "subject": lambda: _companies(reader, reading, candidates(reader, reading), reading.named, forgotten),
    }
    return {question: ways[question]().astype(np.float32) for question in questions}


def answers(
    reader: Reader, reading: Reading, examples: Sequence[Example], topics: Sequence[str]
) -> dict[str, NDArray[np.bool_]]:
    """For each question, (rows, labels, classes): true on the right classes. A row with no label has none."""
    labels = topic_labels(examples, topics)
    has_topic = np.stack([labels == 0, labels == 1], axis=-1)
    pairs = [
        one.company_sentiment.get(symbol, UNKNOWN)
        for one, own in zip(examples, reading.companies, strict=True)
        for symbol in own
    ]
    return {
        "topics": has_topic,
        "topics_with_companies": has_topic & np.array([bool(one.text.companies) for one in examples])[:, None, None],
        "sentiment": _largest(sentiment_labels(examples)),
        "company_sentiment": _largest(np.array(pairs).reshape(-1, 3)),
        "relevance": _main(examples, [list(own) for own in reading.companies]),
        "subject": _main(examples, candidates(reader, reading)),
    }


def usual_companies(reader: Reader) -> list[str]:
    return reader.lexical.companies[:USUAL_COMPANIES]


def candidates(reader: Reader, reading: Reading) -> list[list[str]]:
    usual = usual_companies(reader)
    return [[*usual, *sorted(named.keys() - usual)] for named in reading.named]


def stacked(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Joins the evidence or the answers of several readings, whose numbers of classes may differ."""
    shape = [sum(map(len, parts)), *np.max([part.shape[1:] for part in parts], axis=0)]
    whole = np.full(shape, False if parts[0].dtype == bool else np.nan, parts[0].dtype)
    for start, part in zip(np.cumsum([0, *map(len, parts)]), parts, strict=False):
        whole[start : start + len(part), :, : part.shape[2]] = part
    return whole


def _topics(reader: Reader, reading: Reading, linear_models: Sequence[str]) -> Evidence:
    network = reading.outputs.topics
    linear = [reader.lexical.logits(name, reading.words, reading.texts) for name in linear_models]
    features = np.stack([network, *linear, logit(0.01 + 0.98 * reading.alike.topics), np.ones_like(network)], axis=-1)
    return np.stack([np.zeros_like(features), features], axis=2)


def _sentiment(reader: Reader, reading: Reading) -> Evidence:
    linear = reader.lexical.logits("sentiment", reading.words, reading.texts)
    return _three_way([reading.outputs.sentiment, linear], [np.ones(len(linear))])


def _company_sentiment(reader: Reader, reading: Reading) -> Evidence:
    rows = np.repeat(np.arange(len(reading.texts)), list(map(len, reading.companies)))
    is_named = np.array([bool(spans) for own in reading.companies for spans in own.values()], bool)
    own, overall = reading.outputs.company_sentiment, reading.outputs.sentiment[rows]
    linear = reader.lexical.logits("company_sentiment", reading.words, reading.texts)[rows]
    crowd = np.log([len(reading.companies[row]) for row in rows])
    return _three_way([own, own * is_named[:, None], overall, linear], [is_named, ~is_named, crowd])


def _three_way(logits: Sequence[np.ndarray], shifts: Sequence[np.ndarray]) -> Evidence:
    """Each of `logits` is (rows, 3). Each of `shifts` is (rows,), and moves every class by an amount of its own."""
    moves = [np.eye(3) * shift[:, None, None] for shift in shifts]
    return np.concatenate([np.stack(logits, axis=-1), *moves], axis=-1)[:, None]


def _companies(
    reader: Reader, reading: Reading, rivals: list[list[str]], places: list[Places], forgotten: float
) -> Evidence:
    """Nothing here belongs to one company. One that has no past is judged by where it is named, under other weights."""
    symbols = sorted({symbol for own in rivals for symbol in own})
    column = {symbol: number for number, symbol in enumerate(symbols)}
    known = np.array([reader.lexical.place.get(symbol, -1) for symbol in symbols], np.intp)

    def past(values: np.ndarray) -> np.ndarray:
        return np.broadcast_to(np.pad(np.atleast_2d(values), ((0, 0), (0, 1)))[:, known], (len(rivals), len(symbols)))

    match = reading.outputs.subject @ reader.company_vectors(symbols).T
    likeness, votes = past(reading.alike.likeness), past(reading.alike.votes)
    prominence, naming = past(reader.lexical.arrays["prominence"]), _naming(reading, places, column)
    logs = np.log(likeness + 0.01), np.log(votes + 0.003), np.log(prominence + 0.1)
    history = np.stack([match, likeness, *logs], axis=-1)
    is_new = (prominence == 0) | ((np.random.default_rng(0).random(match.shape) < forgotten) & (naming[..., 0] > 0))

    evidence = np.full((len(rivals), 1, _widest(rivals), history.shape[-1] + 2 * naming.shape[-1] + 1), np.nan)
    for row, own in enumerate(rivals):
        at = row, [column[symbol] for symbol in own]
        new = is_new[at][:, None]
        behind_the_best = np.where(new, 0, history[at] - history[at].max(axis=0, where=~new, initial=-1e4))
        evidence[row, 0, : len(own)] = np.hstack([behind_the_best, naming[at] * ~new, naming[at] * new, new])
    return evidence.astype(np.float32)


def _naming(reading: Reading, places: list[Places], column: dict[str, int]) -> Evidence:
    """(texts, companies, 5): whether a company is named at all, in the title, in the body and first; and how often."""
    features = np.zeros((len(places), len(column), 5), np.float32)
    for row, (text, own) in enumerate(zip(reading.texts, places, strict=True)):
        named = {symbol: spans for symbol, spans in own.items() if spans}
        for symbol, spans in named.items():
            in_title, in_body = spans[0][0] < len(text.title), spans[-1][0] > len(text.title)
            is_first = spans[0] == min(other[0] for other in named.values())
            features[row, column[symbol]] = 1, in_title, in_body, is_first, np.log(len(spans))
    return features


def _largest(shares: np.ndarray) -> NDArray[np.bool_]:
    return np.asarray(np.eye(3, dtype=bool)[shares.argmax(axis=1)] & np.isfinite(shares))[:, None]


def _main(examples: Sequence[Example], rivals: list[list[str]]) -> NDArray[np.bool_]:
    is_main = np.zeros((len(rivals), 1, _widest(rivals)), bool)
    for row, (example, own) in enumerate(zip(examples, rivals, strict=True)):
        is_main[row, 0, [own.index(symbol) for symbol in example.main_companies(frozenset(own))]] = True
    return is_main


def _widest(rivals: list[list[str]]) -> int:
    return max(1, *map(len, rivals))
