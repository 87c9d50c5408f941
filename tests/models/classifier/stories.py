"""Texts whose labels follow from single words, so that the right answers are known."""

import random

import torch

from models.classifier.examples import Example, Text
from models.classifier.fit import Setup, fit_classifier
from models.classifier.recipe import Recipe
from models.text.checkpoint import resolve_checkpoint

TOPIC_WORDS = {"earnings": "profit", "ipo": "debut", "technology": "software"}
TOPICS = (*TOPIC_WORDS, "blockchain")
TONES = {"sank": (1.0, 0.0, 0.0), "held": (0.0, 1.0, 0.0), "soared": (0.0, 0.0, 1.0)}
NAMES = {"ACM": "Acme", "BLT": "Bolt", "CRX": "Crux", "DYN": "Dyna"}
FILLER = ("today", "report", "market", "shares", "week", "about", "traders", "note")
RECIPE = {
    "learning_rate": 2e-3,
    "head_learning_rate": 5e-3,
    "batch_size": 16,
    "epochs": 2,
    "patience": 9,
    "max_minutes": 60,
    "frozen_layers": 0,
    "dropout": 0.0,
    "window_tokens": 64,
    "pooling": "mean",
    "blend": True,
    "seed": 0,
}


def examples(count, seed):
    rng = random.Random(seed)

    def one():
        (main, other), (verb, other_verb) = rng.sample(sorted(NAMES), 2), rng.choices(sorted(TONES), k=2)
        topics = [topic for topic in TOPIC_WORDS if rng.random() < 0.4]
        words = [*rng.choices(FILLER, k=rng.randint(3, 9)), *map(TOPIC_WORDS.get, topics)]
        rng.shuffle(words)
        text = Text(f"{NAMES[main]} ({main}) {verb}", f"{NAMES[other]} {other_verb} {' '.join(words)}", (main, other))
        tones = {main: TONES[verb], other: TONES[other_verb]}
        return Example(text, frozenset(topics), TONES[verb], {main: 0.9, other: 0.2}, tones)

    return [one() for _ in range(count)]


def fit(encoder, checkpoints, texts=96, progress=lambda *_: None, device="cpu", train=None, **changes):
    checkpoints.mkdir(exist_ok=True)
    start, names = resolve_checkpoint(str(encoder)), {"NEW": ["Novo Corp."]}
    setup = Setup(start, Recipe(**RECIPE | changes), TOPICS, names, torch.device(device), checkpoints)
    return fit_classifier(train or examples(texts, seed=0), examples(max(texts // 5, 30), seed=1), setup, progress)
