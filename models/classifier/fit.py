"""One training from end to end: learn the companies' names, fit the linear models, fine-tune, then blend."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModel

from models.classifier.blend import Blend, fit_blend, network_alone
from models.classifier.classifier import TEXTS_IN_A_READING, Classifier
from models.classifier.companies import Names, learn_directory
from models.classifier.evidence import NETWORK_FEATURES, answers, gather, stacked
from models.classifier.examples import Example, is_labelled, topic_labels
from models.classifier.lexical import fit_lexical
from models.classifier.losses import Objective
from models.classifier.network import Network
from models.classifier.reader import Reader
from models.classifier.recipe import Recipe
from models.classifier.state import Course
from models.classifier.tokens import Tokeniser
from models.classifier.training import Lessons, Progress, fine_tune
from models.text.checkpoint import Checkpoint
from models.text.loading import load_model, load_tokenizer, loading, token_limit

FORGOTTEN = 0.1
FEWEST_ANSWERS = 5  # A question with fewer validation labels can't be calibrated, and is not answered.


@dataclass(frozen=True)
class Setup:
    start: Checkpoint
    recipe: Recipe
    topics: Sequence[str]
    names: Names
    device: torch.device
    checkpoints: Path
    """The folder in which a training keeps its state, under a name that depends on all its inputs."""


@dataclass(frozen=True)
class Fitted:
    classifier: Classifier
    baselines: dict[str, Blend]
    """The same blends without the network: what TF-IDF and the companies' names achieve alone."""
    course: Course
    exam: "Exam"
    """The validation examples, on which the blends were fitted."""
    checkpoint: Path
    """To be deleted once the classifier is saved."""


@dataclass(frozen=True)
class Exam:
    """The evidence and the right answers for some examples."""

    evidence: dict[str, np.ndarray]
    answers: dict[str, np.ndarray]
    companies: list[list[str]]
    """Those that each text was judged on."""


def fit_classifier(train: Sequence[Example], validation: Sequence[Example], setup: Setup, progress: Progress) -> Fitted:
    recipe = setup.recipe
    tokeniser, network = _start(setup, train)
    progress("Fitting the linear models", 0, 1)
    directory = learn_directory([one.text for one in train], setup.names)
    reader = Reader(tokeniser, network, directory, fit_lexical(train, setup.topics, recipe.seed))
    symbols = sorted({symbol for one in (*train, *validation) for symbol in one.relevance})
    objective = Objective(
        train, setup.topics, dict(zip(symbols, reader.descriptions(symbols), strict=True)), recipe.blend
    )
    checkpoint = setup.checkpoints / f"{fingerprint(train, validation, setup)}.safetensors"
    lessons = _lessons(reader, train), _lessons(reader, validation)
    course = fine_tune(network, objective, *lessons, recipe, checkpoint, progress)

    exam = sit(reader, validation, setup.topics, _learned_questions(train), progress, FORGOTTEN)
    blends, baselines = {}, {}
    for question, evidence in exam.evidence.items():
        if (truth := exam.answers[question]).any(axis=(1, 2)).sum() >= FEWEST_ANSWERS:
            blends[question] = fit_blend(question, evidence, truth) if recipe.blend else network_alone(evidence)
            is_lexical = np.arange(evidence.shape[-1]) >= NETWORK_FEATURES[question]
            baselines[question] = fit_blend(question, evidence * is_lexical, truth)
    if recipe.blend:  # The validation texts are the newest, and have done their job as strangers.
        progress("Fitting the linear models again", 0, 1)
        reader = replace(reader, lexical=fit_lexical(train, setup.topics, recipe.seed, later=validation))
    return Fitted(Classifier(reader, setup.topics, blends), baselines, course, exam, checkpoint)


def sit(
    reader: Reader,
    examples: Sequence[Example],
    topics: Sequence[str],
    questions: Collection[str],
    progress: Progress,
    forgotten: float = 0,
) -> Exam:
    evidence, truths, companies = [], [], list[list[str]]()
    for start in range(0, len(examples), TEXTS_IN_A_READING):
        progress("Scoring", start, len(examples))
        chunk = examples[start : start + TEXTS_IN_A_READING]
        reading = reader.read([one.text for one in chunk])
        evidence.append(gather(reader, reading, questions, forgotten))
        truths.append(answers(reader, reading, chunk, topics))
        companies += map(list, reading.companies)
    joined = [{name: stacked([part[name] for part in parts]) for name in questions} for parts in (evidence, truths)]
    return Exam(joined[0], joined[1], companies)


def _learned_questions(train: Sequence[Example]) -> list[str]:
    learned = {
        "topics": any(one.topics is not None for one in train),
        "topics_with_companies": any(one.topics is not None and one.text.companies for one in train),
        "sentiment": any(one.sentiment for one in train),
        "company_sentiment": any(one.company_sentiment for one in train),
        **dict.fromkeys(("relevance", "subject"), any(one.relevance for one in train)),
    }
    return [question for question, has_labels in learned.items() if has_labels]


def _start(setup: Setup, train: Sequence[Example]) -> tuple[Tokeniser, Network]:
    """The pretrained encoder with one more token, `[TITLE]`, under new heads."""
    torch.manual_seed(setup.recipe.seed)
    with loading(setup.start):
        encoder = load_model(setup.start, AutoModel, torch.float32, unused=("pooler.",))
        tokenizer = load_tokenizer(setup.start, encoder.config)
        title_id = encoder.config.vocab_size
        words: Any = encoder.resize_token_embeddings(title_id + 1, mean_resizing=False)
        tokeniser = Tokeniser(tokenizer, title_id, min(setup.recipe.window_tokens, token_limit(encoder, tokenizer)))
    network = Network(encoder, len(setup.topics), setup.recipe.pooling)
    labels = topic_labels(train, setup.topics)
    counts, total = np.nansum(labels, axis=0), is_labelled(labels).sum()
    with torch.no_grad():
        words.weight[title_id] = words.weight[:title_id].mean(dim=0)
        network.heads.get_parameter("topics.bias").copy_(torch.from_numpy(np.log((counts + 1) / (total - counts + 1))))
    return tokeniser, network.to(setup.device)


def _lessons(reader: Reader, examples: Sequence[Example]) -> Lessons:
    passages = []
    for start in range(0, len(examples), TEXTS_IN_A_READING):
        texts = [one.text for one in examples[start : start + TEXTS_IN_A_READING]]
        passages += reader.passages(texts, map(reader.places_of_given, texts))
    return Lessons(examples, passages)


def fingerprint(train: Sequence[Example], validation: Sequence[Example], setup: Setup) -> str:
    digest = hashlib.sha256(repr((setup.start.revision, setup.recipe, setup.names, len(train))).encode())
    for one in (*train, *validation):
        digest.update(repr((replace(one, topics=None, age_days=0), sorted(one.topics or ()))).encode())
    return digest.hexdigest()[:20]
