"""A classifier's record on its test texts: metrics, tables for its page, and explained examples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from models.classifier import scores
from models.classifier.classifier import Classifier
from models.classifier.examples import Example, Text
from models.classifier.explanation import Explanation, deletion_drops, explain
from models.classifier.fit import Exam, Fitted, sit
from models.classifier.training import Progress
from tasks.results import Table
from tasks.text.corpus import TEST, TRAIN, VALIDATION, VENDOR, Corpus

EXPLAINED_TEXTS, SHOWN_EXPLANATIONS = 100, 10
HEADLINES = {
    "topics_accuracy": "topics: accuracy per label",
    "topics_micro_f1": "topics: micro F1",
    "topics_macro_f1": "topics: macro F1",
    "topics_with_companies_accuracy": "topics, companies given: accuracy per label",
    "topics_with_companies_micro_f1": "topics, companies given: micro F1",
    "sentiment_accuracy": "sentiment: accuracy",
    "sentiment_macro_f1": "sentiment: macro F1",
    "company_sentiment_accuracy": "sentiment per company: accuracy",
    "company_sentiment_macro_f1": "sentiment per company: macro F1",
    "relevance_accuracy": "main company, of those given",
    "subject_accuracy_100": "main company, of those with 100+ mentions",
    "subject_accuracy_1000": "main company, of those with 1,000+ mentions",
}


@dataclass(frozen=True)
class Assessment:
    metrics: dict[str, float]
    details: dict[str, Table]
    explanations: list[Explanation]


def assess(fitted: Fitted, corpus: Corpus, seed: int, progress: Progress) -> Assessment:
    classifier, validation, test = fitted.classifier, corpus.examples(VALIDATION), corpus.examples(TEST)
    exam = _sit(classifier, test, progress)
    marks = scores.mark(exam, classifier.blends)
    explanations = _explained(classifier, test, marks, seed)
    metrics = {
        "test_texts": float(len(test)),
        **_named("test_{}", scores.metrics(marks, classifier, test)),
        **_named("test_{}_linear", scores.metrics(scores.mark(exam, fitted.baselines), classifier, test)),
        **_named("test_{}_trivial", scores.trivial_metrics(marks, corpus.examples(TRAIN))),
        **_named("validation_{}", scores.metrics(scores.mark(fitted.exam, classifier.blends), classifier, validation)),
        **_by_source(classifier, corpus, progress),
    }
    if explanations:
        metrics["test_deletion_drop_top"], metrics["test_deletion_drop_random"] = deletion_drops(
            classifier, explanations, seed
        )
    return Assessment(metrics, _details(marks, exam, test, classifier.topics), explanations[:SHOWN_EXPLANATIONS])


def plain_metrics(classifier: Classifier, examples: Sequence[Example], progress: Progress) -> dict[str, float]:
    return scores.metrics(scores.mark(_sit(classifier, examples, progress), classifier.blends), classifier, examples)


def headline_table(metrics: Mapping[str, float]) -> Table:
    rows: list[dict[str, object]] = [
        {
            "measure": label,
            "model": metrics[f"test_{name}"],
            "without the encoder": metrics.get(f"test_{name}_linear"),
            "trivial answer": metrics.get(f"test_{name}_trivial"),
        }
        for name, label in HEADLINES.items()
        if f"test_{name}" in metrics
    ]
    rows += [
        {"measure": f"{name.split('/')[1]}: {HEADLINES[name.split('/')[2]]}", "model": value}
        | dict.fromkeys(("without the encoder", "trivial answer"))
        for name, value in metrics.items()
        if name.startswith("sets/")
    ]
    return Table(f"{metrics['test_texts']:,.0f} held-out texts", rows)


def _sit(classifier: Classifier, examples: Sequence[Example], progress: Progress) -> Exam:
    return sit(classifier.reader, examples, classifier.topics, classifier.blends, progress)


def _named(pattern: str, metrics: Mapping[str, float]) -> dict[str, float]:
    return {pattern.format(name): value for name, value in metrics.items()}


def _by_source(classifier: Classifier, corpus: Corpus, progress: Progress) -> dict[str, float]:
    """Each imported set's test part is scored by itself, whether or not the model was trained on that set."""
    sources = dict.fromkeys(one.source for one in corpus.entries if one.part == TEST and one.source != VENDOR)
    return {
        f"sets/{''.join(c if c.isalnum() or c in '-_' else '_' for c in source)}/{name}": value
        for source in sources
        if [source] != list(corpus.sources)
        for name, value in plain_metrics(classifier, corpus.examples(TEST, sources=[source]), progress).items()
        if name in HEADLINES
    }


def _details(
    marks: Mapping[str, scores.Marks], exam: Exam, test: Sequence[Example], topics: Sequence[str]
) -> dict[str, Table]:
    texts = [f"{one.text.title} {one.text.body[:300]}".strip() for one in test]
    pairs = [f"{symbol}: {text}" for text, own in zip(texts, exam.companies, strict=True) for symbol in own]
    details: dict[str, Table] = {}
    for question in (question for question in marks if question not in ("relevance", "subject")):
        own, title = marks[question], question.replace("_", " ").capitalize()
        subjects = pairs if question == "company_sentiment" else texts
        details |= {
            f"{question}_scores": Table(f"{title}: scores per label", scores.label_scores(own, topics)),
            f"{question}_confusions": Table(f"{title}: confusion matrix", scores.confusions(own, topics)),
            f"{question}_mistakes": Table(f"{title}: worst mistakes", scores.worst_mistakes(own, subjects, topics)),
        }
    return details


def _explained(
    classifier: Classifier, test: Sequence[Example], marks: Mapping[str, scores.Marks], seed: int
) -> list[Explanation]:
    """Random test texts, each for the topics that the model gave it."""
    if not (own := marks.get("topics")):
        return []
    has_topics = np.random.default_rng(seed).permutation(np.flatnonzero(own.said.any(axis=1)))
    explanations = []
    for at in has_topics[:EXPLAINED_TEXTS]:
        text, chosen = test[own.rows[at]].text, np.flatnonzero(own.said[at]).tolist()
        labels = [classifier.topics[place] for place in chosen]
        explanations.append(explain(classifier, Text(text.title, text.body), "topics", chosen, labels))
    return [one for one in explanations if one.spans]
