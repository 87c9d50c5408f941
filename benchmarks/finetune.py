"""Fine-tuning MiniLM for sentiment, beside transformers' Trainer with its defaults and dynamic padding.

Both follow one recipe, and each is timed from the checkpoint and the raw texts to its validation accuracy.
"""

import sys
import tempfile
from collections.abc import Sequence
from contextlib import redirect_stdout
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from benchmarks import texts
from benchmarks.timing import Comparison, race
from models.classifier.examples import Example, Text
from models.classifier.fit import Setup, fit_classifier
from models.classifier.recipe import Recipe
from models.classifier.scores import mark
from models.classifier.training import WARM_UP
from models.text.checkpoint import Checkpoint, resolve_checkpoint

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
RECIPE = Recipe(
    learning_rate=2e-4,
    head_learning_rate=2e-4,
    batch_size=32,
    epochs=1,
    patience=1,
    max_minutes=60,
    frozen_layers=0,
    dropout=0,
    window_tokens=256,
    pooling="cls",
    blend=False,
    seed=0,
)
VERDICTS = (("dreadful", "grim", "weak"), ("routine", "ordinary", "unchanged"), ("superb", "strong", "impressive"))
NOISE = 0.2  # The share of labels that are drawn at random, so that a perfect score is out of reach.
VALIDATION_TEXTS = 200
MOST_APART = 0.03


def run(device: torch.device) -> list[Comparison]:
    if not find_spec("accelerate"):
        sys.exit("The peer, transformers' Trainer, needs the accelerate package.")
    scale = 10 if device.type == "cuda" else 1
    cases = {"tweets": texts.tweets(2200 * scale), "articles": texts.articles(1500 * scale)}
    return [_compare(kind, _labelled(given), device) for kind, given in cases.items()]


def _compare(kind: str, examples: list[Example], device: torch.device) -> Comparison:
    inputs = resolve_checkpoint(ENCODER), examples[VALIDATION_TEXTS:], examples[:VALIDATION_TEXTS], device
    ours, peer = race(partial(_ours, *inputs), partial(_trainer, *inputs), rounds=1)
    if ours.result < peer.result - MOST_APART:
        raise AssertionError(f"{kind}: our accuracy is {ours.result:.3f}, against the peer's {peer.result:.3f}.")
    details = {
        "texts_per_second": len(examples) / ours.seconds,
        "peer_texts_per_second": len(examples) / peer.seconds,
        "accuracy": ours.result,
        "peer_accuracy": peer.result,
    }
    return Comparison(f"MiniLM, {kind}", "transformers' Trainer", peer.seconds / ours.seconds, details)


def _labelled(given: list[str]) -> list[Example]:
    rng, examples = np.random.default_rng(1), []
    for text in given:
        tone = rng.integers(3)
        label = rng.integers(3) if rng.random() < NOISE else tone
        shares = (float(label == 0), float(label == 1), float(label == 2))
        examples.append(Example(Text(f"A {rng.choice(VERDICTS[tone])} quarter: {text}"), sentiment=shares))
    return examples


def _ours(start: Checkpoint, train: Sequence[Example], validation: Sequence[Example], device: torch.device) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        setup = Setup(start, RECIPE, ["earnings", "ipo"], {}, device, Path(scratch))
        fitted = fit_classifier(train, validation, setup, lambda *_: None)
    marks = mark(fitted.exam, fitted.classifier.blends)["sentiment"]
    return float(np.mean(marks.said == marks.truth))


def _trainer(start: Checkpoint, train: Sequence[Example], validation: Sequence[Example], device: torch.device) -> float:
    tokenizer = transformers.AutoTokenizer.from_pretrained(start.folder)

    def rows(examples: Sequence[Example]) -> Any:
        tokens = tokenizer([one.text.title for one in examples], truncation=True, max_length=RECIPE.window_tokens)
        labels = (int(np.argmax(one.sentiment or ())) for one in examples)
        return [{"input_ids": ids, "label": label} for ids, label in zip(tokens["input_ids"], labels, strict=True)]

    transformers.set_seed(RECIPE.seed)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        start.folder, num_labels=3, hidden_dropout_prob=RECIPE.dropout, attention_probs_dropout_prob=RECIPE.dropout
    )
    with tempfile.TemporaryDirectory() as scratch, redirect_stdout(sys.stderr):
        arguments = transformers.TrainingArguments(
            scratch,
            learning_rate=RECIPE.learning_rate,
            per_device_train_batch_size=RECIPE.batch_size,
            per_device_eval_batch_size=RECIPE.batch_size,
            num_train_epochs=RECIPE.epochs,
            warmup_steps=WARM_UP,
            weight_decay=0.01,
            use_cpu=device.type == "cpu",
            report_to="none",
            disable_tqdm=True,
        )
        trainer = transformers.Trainer(model, arguments, train_dataset=rows(train), processing_class=tokenizer)
        trainer.train()
        scored = trainer.predict(rows(validation))
    return float(np.mean(np.argmax(scored.predictions, axis=1) == scored.label_ids))
