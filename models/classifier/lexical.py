"""What the words alone say: linear models over TF-IDF, and the labels of the most alike training texts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from models.classifier.companies import WORD
from models.classifier.examples import (
    Example,
    Text,
    company_sentiment_labels,
    is_labelled,
    sentiment_labels,
    topic_labels,
)

Floats = NDArray[np.float32]

MOST_TERMS = 300_000
MOST_REMEMBERED = 50_000
NEIGHBOURS = 60
HALF_LIFE_DAYS = 120  # The mix of labels shifts, so recent texts count for more.
LEAST_WEIGHT = 0.05
NEVER = 8.0  # The logit of a label that all the training texts have, or minus that of one that none has.
TOKEN_PATTERN = rf"{WORD.pattern}|[$%]"


@dataclass(frozen=True)
class Alike:
    """What the training texts that resemble some texts say of them."""

    topics: Floats
    """(texts, topics): the share of the nearest that have each topic."""
    votes: Floats
    """(texts, companies): how relevant each company is to the nearest."""
    likeness: Floats
    """(texts, companies): the cosine with all that was written about each company."""


@dataclass(frozen=True)
class Lexical:
    terms: list[str]
    companies: list[str]
    """Those of the training texts, most often mentioned first."""
    arrays: dict[str, np.ndarray]

    def vectorise(self, texts: Sequence[Text]) -> sparse.csr_array:
        return _tf_idf(self._counter.transform([text.whole for text in texts]), self.arrays["idf"])

    def logits(self, name: str, words: sparse.csr_array, texts: Sequence[Text]) -> Floats:
        """(texts, labels) from one of the linear models."""
        inputs = sparse.hstack([words, self.listed(texts)], "csr") if name == "topics_with_companies" else words
        weights = self.arrays[name]
        return np.asarray(inputs @ weights[:-1] + weights[-1])

    def listed(self, texts: Sequence[Text]) -> sparse.csr_array:
        return self.by_company([dict.fromkeys(text.companies, 1.0) for text in texts])

    def by_company(self, rows: Sequence[dict[str, float]]) -> sparse.csr_array:
        """(rows, companies). A company that no training text mentions is left out."""
        cells = [
            (row, self.place[s], value) for row, own in enumerate(rows) for s, value in own.items() if s in self.place
        ]
        row_numbers, columns, values = np.array(cells).reshape(-1, 3).T
        places = row_numbers.astype(np.int32), columns.astype(np.int32)
        return sparse.csr_array((values, places), shape=(len(rows), len(self.companies)), dtype=np.float32)

    def alike(self, words: sparse.csr_array) -> Alike:
        remembered, relevance = self._memory
        cosines = (words @ remembered).toarray()
        count = min(NEIGHBOURS, cosines.shape[1])
        nearest = np.argpartition(-cosines, count - 1, axis=1)[:, :count]
        weights = np.take_along_axis(cosines, nearest, axis=1) ** 3 * np.sqrt(self.arrays["recency"][nearest])
        starts = np.arange(len(nearest) + 1) * count
        shares = sparse.csr_array((normalize(weights, "l1").ravel(), nearest.ravel(), starts), shape=cosines.shape)
        likeness = (relevance.T @ cosines.T).T / self.arrays["profile_norms"]
        return Alike(shares @ self.arrays["remembered_topics"], (shares @ relevance).toarray(), likeness)

    @cached_property
    def place(self) -> dict[str, int]:
        return {symbol: place for place, symbol in enumerate(self.companies)}

    @cached_property
    def _counter(self) -> CountVectorizer:
        return _counter(vocabulary=self.terms)

    @cached_property
    def _memory(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        """(terms, remembered texts) and (remembered texts, companies)."""
        count = len(self.arrays["recency"])
        shapes = {"words": (len(self.terms), count), "relevance": (count, len(self.companies))}
        words, relevance = (
            sparse.csr_array(tuple(self.arrays[f"{name}_{part}"] for part in _PARTS), shape=shape)
            for name, shape in shapes.items()
        )
        return words, relevance


def fit_lexical(train: Sequence[Example], topics: Sequence[str], seed: int, later: Sequence[Example] = ()) -> Lexical:
    """The texts `later` are learned too. Their mentions are not counted, so the usual companies stay the same."""
    counted = Counter(symbol for one in train for symbol in one.text.companies)
    train = [*train, *later]
    texts = [one.text for one in train]
    counter = _counter(min_df=2 if len(train) > 1000 else 1, max_features=MOST_TERMS)
    counts = counter.fit_transform([text.whole for text in texts])
    idf = 1 + np.log((1 + len(texts)) / (1 + np.bincount(counts.indices))).astype(np.float32)
    symbols = sorted({symbol for text in texts for symbol in text.companies}, key=lambda one: (-counted[one], one))
    arrays: dict[str, np.ndarray] = {"idf": idf, "mentions": np.array([counted[one] for one in symbols], np.int64)}
    lexical = Lexical(list(counter.get_feature_names_out()), symbols, arrays)

    words, labels = _tf_idf(counts, idf), topic_labels(train, topics)
    recency = np.maximum(0.5 ** (np.array([one.age_days for one in train], np.float32) / HALF_LIFE_DAYS), LEAST_WEIGHT)
    pairs = np.repeat(np.arange(len(texts)), [len(text.companies) for text in texts])
    lessons = {
        "topics": (words, labels, recency),
        "topics_with_companies": (sparse.hstack([words, lexical.listed(texts)], "csr"), labels, recency),
        "sentiment": (words, _one_hot(sentiment_labels(train)), recency),
        "company_sentiment": (words[pairs], _one_hot(company_sentiment_labels(train)), recency[pairs]),
    }
    arrays |= {name: _fit_linear(*lesson, seed) for name, lesson in lessons.items()}
    arrays |= _remember(lexical, train, words, labels, recency)
    return lexical


def _remember(
    lexical: Lexical, train: Sequence[Example], words: sparse.csr_array, topics: Floats, recency: Floats
) -> dict[str, np.ndarray]:
    is_useful = is_labelled(topics) | np.array([bool(one.relevance) for one in train])
    kept = np.lexsort((-recency, ~is_useful))[: max(min(is_useful.sum(), MOST_REMEMBERED), 1)]
    relevance = lexical.by_company([_prominence(train[row]) for row in kept])
    profiles = relevance.T @ words[kept]
    matrices = {"words": words[kept].T.tocsr(), "relevance": relevance}
    return {
        **{f"{name}_{part}": getattr(matrix, part) for name, matrix in matrices.items() for part in _PARTS},
        "profile_norms": np.sqrt((profiles * profiles).sum(axis=1)).clip(min=1e-6),
        "prominence": relevance.T @ recency[kept],
        "remembered_topics": np.nan_to_num(topics[kept]),
        "recency": recency[kept],
    }


def _prominence(example: Example) -> dict[str, float]:
    """Relative to the text's main company, because the vendor's scale of relevance has changed over time."""
    highest = max(example.relevance.values(), default=0) or 1
    return {symbol: (score / highest) ** 2 for symbol, score in example.relevance.items()}


def _fit_linear(inputs: sparse.csr_array, labels: Floats, weights: Floats, seed: int) -> Floats:
    """(inputs + 1, labels): a logistic regression for each label, with its intercept last."""
    known = is_labelled(labels)
    inputs, labels, weights = inputs[known], labels[known], weights[known]
    fitted = np.zeros((inputs.shape[1] + 1, labels.shape[1]), np.float32)
    for column, label in zip(fitted.T, labels.T, strict=True):
        if label.any() and not label.all():
            model = LogisticRegression(C=10, solver="liblinear", dual=True, tol=0.1, max_iter=1000, random_state=seed)
            model.fit(inputs, label, sample_weight=weights / weights.mean())
            column[:] = np.append(model.coef_, model.intercept_)
        else:
            column[-1] = NEVER if label.any() else -NEVER
    return fitted


def _one_hot(shares: Floats) -> Floats:
    return np.where(np.isnan(shares), shares, np.eye(3, dtype=np.float32)[shares.argmax(axis=1)])


def _counter(**options: object) -> CountVectorizer:
    return CountVectorizer(token_pattern=TOKEN_PATTERN, ngram_range=(1, 2), dtype=np.float32, **options)


def _tf_idf(counts: sparse.csr_matrix, idf: Floats) -> sparse.csr_array:
    weighted = sparse.csr_array(counts, copy=True)
    weighted.data = (1 + np.log(weighted.data)) * idf[weighted.indices]
    return normalize(weighted)


_PARTS = ("data", "indices", "indptr")
