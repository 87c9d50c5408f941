"""What the classifier reads, and what it learns from."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Shares = tuple[float, float, float]
"""Of bearish, neutral and bullish. A person's label is all of one; a vendor's score may lie between two."""

UNKNOWN: Shares = (np.nan, np.nan, np.nan)
LINK = re.compile(r" ?https?://\S+")


@dataclass(frozen=True, slots=True)
class Text:
    title: str
    body: str = ""
    companies: tuple[str, ...] = ()
    """The symbols or names of the companies that the text is known to mention."""

    @classmethod
    def of(cls, title: str | None, body: str | None = None, companies: Iterable[str] = ()) -> "Text":
        """Without links, which say nothing and make up a third of a tweet's tokens."""
        title, body = (LINK.sub("", part or "").strip() for part in (title, body))
        return cls(title, body, tuple(dict.fromkeys(filter(None, map(str.strip, companies)))))

    @property
    def whole(self) -> str:
        """Positions in a text are counted in this."""
        return f"{self.title}\n{self.body}"


@dataclass(frozen=True, slots=True)
class Example:
    """A text with whichever labels it has."""

    text: Text
    topics: frozenset[str] | None = None
    sentiment: Shares | None = None
    relevance: Mapping[str, float] = field(default_factory=dict)
    company_sentiment: Mapping[str, Shares] = field(default_factory=dict)
    age_days: float = 0
    """How much older it is than the newest example."""

    def main_companies(self, among: frozenset[str] | None = None) -> set[str]:
        """Those that tie for the highest relevance."""
        rivals = {symbol: score for symbol, score in self.relevance.items() if among is None or symbol in among}
        highest = max(rivals.values(), default=0)
        return {symbol for symbol, score in rivals.items() if score == highest}


def topic_labels(examples: Sequence[Example], topics: Sequence[str]) -> NDArray[np.float32]:
    """(examples, topics) of 0 and 1; NaN for an example whose topics are not labelled."""
    rows = [[np.nan if one.topics is None else topic in one.topics for topic in topics] for one in examples]
    return np.array(rows, np.float32).reshape(len(examples), len(topics))


def sentiment_labels(examples: Sequence[Example]) -> NDArray[np.float32]:
    """(examples, 3); NaN where there is no label."""
    return np.array([one.sentiment or UNKNOWN for one in examples], np.float32).reshape(-1, 3)


def company_sentiment_labels(examples: Sequence[Example]) -> NDArray[np.float32]:
    """(pairs, 3), for each example's companies in turn; NaN where there is no label."""
    rows = [one.company_sentiment.get(symbol, UNKNOWN) for one in examples for symbol in one.text.companies]
    return np.array(rows, np.float32).reshape(-1, 3)


def is_labelled(labels: NDArray[np.floating]) -> NDArray[np.bool_]:
    return np.asarray(np.isfinite(labels).all(axis=1))
