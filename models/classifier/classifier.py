"""The trained classifier, and what it says of a text."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from models.classifier.blend import Blend
from models.classifier.companies import Names
from models.classifier.evidence import candidates, gather
from models.classifier.examples import Text
from models.classifier.reader import Reader, Reading
from models.text.intents import INTENTS

TEXTS_IN_A_READING = 512
LIKELY = 0.5  # A company that a text never names is reported if it is at least this likely to be the main one.


@dataclass(frozen=True)
class Sentiment:
    label: str
    bearish: float
    neutral: float
    bullish: float


@dataclass(frozen=True)
class Company:
    company: str
    relevance: float | None
    """The probability that the text is about this company more than any other."""
    sentiment: Sentiment | None


@dataclass(frozen=True)
class Judgement:
    """What the classifier was not trained for is empty."""

    topics: list[str]
    """Those above their thresholds, likeliest first."""
    topic_scores: dict[str, float]
    sentiment: Sentiment | None
    companies: list[Company]


@dataclass(frozen=True)
class Classifier:
    reader: Reader
    topics: Sequence[str]
    blends: Mapping[str, Blend]
    """One for each question that it can answer."""

    def knowing(self, names: Names) -> "Classifier":
        return replace(self, reader=replace(self.reader, directory=self.reader.directory.including(names)))

    def judge(self, texts: Sequence[Text]) -> list[Judgement]:
        """A text's given companies inform its topics, and are the ones judged. Otherwise they are looked for."""
        return [judgement for reading in readings(self.reader, texts) for judgement in self._judge(reading)]

    def probabilities(self, question: str, texts: Sequence[Text]) -> NDArray[np.float32]:
        """(texts, labels, classes), for a question with a fixed set of classes."""
        return np.concatenate([self._answer(one, [question])[question] for one in readings(self.reader, texts)])

    def _answer(self, reading: Reading, questions: Sequence[str]) -> dict[str, NDArray[np.float32]]:
        evidence = gather(self.reader, reading, questions)
        return {question: self.blends[question].probabilities(evidence[question]) for question in questions}

    def _judge(self, reading: Reading) -> Iterator[Judgement]:
        odds = self._answer(reading, list(self.blends))
        overall, by_company = self._sentiments(odds, "sentiment"), self._sentiments(odds, "company_sentiment")
        for row, (text, rivals) in enumerate(zip(reading.texts, candidates(self.reader, reading), strict=True)):
            question, among = ("relevance", text.companies) if text.companies else ("subject", rivals)
            relevance = dict(zip(among, odds[question][row, 0].tolist(), strict=False)) if question in odds else {}
            tones = {symbol: next(by_company, None) for symbol in reading.companies[row]}
            symbols = dict.fromkeys([*tones, *(symbol for symbol, share in relevance.items() if share >= LIKELY)])
            companies = [Company(symbol, relevance.get(symbol), tones.get(symbol)) for symbol in symbols]
            companies.sort(key=lambda company: -(company.relevance or 0))
            yield Judgement(*self._topics(odds, row, text), next(overall, None), companies)

    def topic_question(self, text: Text) -> str:
        return "topics_with_companies" if text.companies and "topics_with_companies" in self.blends else "topics"

    def _topics(self, odds: Mapping[str, np.ndarray], row: int, text: Text) -> tuple[list[str], dict[str, float]]:
        if (question := self.topic_question(text)) not in odds:
            return [], {}
        scores, is_chosen = odds[question][row, :, 1], self.blends[question].decide(odds[question][row])
        order = np.argsort(-scores, kind="stable")
        return [self.topics[at] for at in order if is_chosen[at]], {self.topics[at]: float(scores[at]) for at in order}

    def _sentiments(self, odds: Mapping[str, np.ndarray], question: str) -> Iterator[Sentiment]:
        if question in odds:
            labels = self.blends[question].decide(odds[question])[:, 0]
            for label, shares in zip(labels, odds[question][:, 0].tolist(), strict=True):
                yield Sentiment(INTENTS[label], *shares)


def readings(reader: Reader, texts: Sequence[Text]) -> Iterator[Reading]:
    return (
        reader.read(texts[start : start + TEXTS_IN_A_READING]) for start in range(0, len(texts), TEXTS_IN_A_READING)
    )
