"""How a classifier did on examples that it never saw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import confusion_matrix, f1_score, precision_recall_fscore_support

from models.classifier.blend import Blend
from models.classifier.classifier import Classifier
from models.classifier.evidence import usual_companies
from models.classifier.examples import Example
from models.classifier.fit import Exam
from models.text.intents import INTENTS

FREQUENCIES = (100, 1000)
CALIBRATION_BINS = 10
WORST = 50

Rows = list[dict[str, object]]


@dataclass(frozen=True)
class Marks:
    """The rows of one question that have a label."""

    rows: np.ndarray
    probabilities: np.ndarray
    """(rows, labels, classes)."""
    said: np.ndarray
    """(rows, labels) classes."""
    answers: np.ndarray
    """(rows, labels, classes)."""

    @property
    def truth(self) -> np.ndarray:
        return np.asarray(self.answers.argmax(axis=-1))


def mark(exam: Exam, blends: Mapping[str, Blend]) -> dict[str, Marks]:
    marks = {}
    for question, blend in blends.items():
        if len(rows := np.flatnonzero(exam.answers[question].any(axis=(1, 2)))):
            probabilities = blend.probabilities(exam.evidence[question][rows])
            marks[question] = Marks(rows, probabilities, blend.decide(probabilities), exam.answers[question][rows])
    return marks


def metrics(marks: Mapping[str, Marks], classifier: Classifier, examples: Sequence[Example]) -> dict[str, float]:
    found: dict[str, float] = {}
    for question, own in marks.items():
        if question == "subject":
            scores = _subject_accuracies(own, classifier, examples)
        elif question == "relevance":
            scores = _relevance_accuracy(own, examples)
        else:
            scores = _class_scores(own.truth, own.said) | {"calibration_error": _calibration_error(own)}
        found |= {f"{question}_{name}": float(value) for name, value in scores.items()}
    return found


def trivial_metrics(marks: Mapping[str, Marks], train: Sequence[Example]) -> dict[str, float]:
    """No topic ever, and always the commonest sentiment of the training examples."""
    shares = {
        "sentiment": [one.sentiment for one in train if one.sentiment],
        "company_sentiment": [own for one in train for own in one.company_sentiment.values()],
    }
    always = {name: np.bincount(np.argmax(rows, axis=1)).argmax() for name, rows in shares.items() if rows}
    return {
        f"{question}_{name}": float(value)
        for question, own in marks.items()
        if question not in ("relevance", "subject")
        for name, value in _class_scores(own.truth, np.full_like(own.said, always.get(question, 0))).items()
    }


def label_scores(marks: Marks, topics: Sequence[str]) -> Rows:
    """Precision, recall and F1 of each topic or class."""
    names = topics if (is_topics := marks.truth.shape[1] > 1) else INTENTS
    truth, said = (one if is_topics else one[:, 0] for one in (marks.truth, marks.said))
    columns = precision_recall_fscore_support(truth, said, labels=range(len(names)), zero_division=0)
    return [
        {"label": name, "precision": float(precision), "recall": float(recall), "F1": float(f1), "examples": int(count)}
        for name, precision, recall, f1, count in zip(names, *columns, strict=True)
    ]


def confusions(marks: Marks, topics: Sequence[str]) -> Rows:
    if marks.truth.shape[1] == 1:
        matrix = confusion_matrix(marks.truth[:, 0], marks.said[:, 0], labels=range(3)).tolist()
        said = [f"said {intent}" for intent in INTENTS]
        return [{"label": name, **dict(zip(said, row, strict=True))} for name, row in zip(INTENTS, matrix, strict=True)]
    cells = ("rightly absent", "wrongly present", "missed", "found")
    counts = [np.bincount(column, minlength=4).tolist() for column in (2 * marks.truth + marks.said).T]
    return [{"label": topic, **dict(zip(cells, row, strict=True))} for topic, row in zip(topics, counts, strict=True)]


def worst_mistakes(marks: Marks, subjects: Sequence[str], topics: Sequence[str]) -> Rows:
    """The wrong answers that the label surprises most. `subjects` describes each row of the question."""
    surprise = -np.log((marks.probabilities * marks.answers).sum(axis=-1).clip(min=1e-9)).sum(axis=1)
    wrong = np.flatnonzero((marks.said != marks.truth).any(axis=1))

    def names(classes: np.ndarray) -> str:
        return (
            INTENTS[classes[0]]
            if len(classes) == 1
            else ", ".join(topics[at] for at in np.flatnonzero(classes).tolist())
        )

    return [
        {"text": subjects[marks.rows[at]], "label": names(marks.truth[at]), "said": names(marks.said[at])}
        for at in wrong[np.argsort(-surprise[wrong], kind="stable")][:WORST]
    ]


def _class_scores(truth: np.ndarray, said: np.ndarray) -> dict[str, float]:
    """The paper does not define its F1. `weighted_f1`, over all single decisions, comes closest to its tables."""
    scores = {
        "accuracy": np.mean(truth == said),
        "weighted_f1": f1_score(truth.ravel(), said.ravel(), average="weighted", zero_division=0),
    }
    if truth.shape[1] == 1:
        return scores | {"macro_f1": f1_score(truth[:, 0], said[:, 0], average="macro", zero_division=0)}
    return scores | {f"{kind}_f1": f1_score(truth, said, average=kind, zero_division=0) for kind in ("micro", "macro")}


def _calibration_error(marks: Marks) -> float:
    """The mean gap between how sure the likeliest class was and how often it was right, over bins of sureness."""
    sureness = marks.probabilities.max(axis=-1).ravel()
    is_right = (marks.probabilities.argmax(axis=-1) == marks.truth).ravel()
    gaps = np.bincount((sureness * CALIBRATION_BINS).astype(int), weights=is_right - sureness)
    return float(np.abs(gaps).sum() / len(sureness))


def _relevance_accuracy(marks: Marks, examples: Sequence[Example]) -> dict[str, float]:
    has_several = np.array([len(examples[row].relevance) > 1 for row in marks.rows])
    is_right = np.take_along_axis(marks.answers[:, 0], marks.said, axis=1)[has_several]
    return {"accuracy": float(is_right.mean())} if len(is_right) else {}


def _subject_accuracies(marks: Marks, classifier: Classifier, examples: Sequence[Example]) -> dict[str, float]:
    """Picks among the companies with so many training mentions, for the texts that mention one of them."""
    usual, scores = usual_companies(classifier.reader), {}
    for least in FREQUENCIES:
        if rivals := usual[: (classifier.reader.lexical.arrays["mentions"] >= least).sum()]:
            picks, among = marks.probabilities[:, 0, : len(rivals)].argmax(axis=1), frozenset(rivals)
            mains = (examples[row].main_companies(among) for row in marks.rows)
            if outcomes := [rivals[pick] in main for pick, main in zip(picks, mains, strict=True) if main]:
                scores[f"accuracy_{least}"] = float(np.mean(outcomes))
    return scores
