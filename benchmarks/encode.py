"""Text vectors: our encoder beside sentence-transformers with its defaults."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModel, AutoTokenizer

from benchmarks.timing import Comparison, race
from models.text.checkpoint import resolve_checkpoint
from models.text.encoder import Encoder

# A label, a hub id and a number of articles that takes a few seconds on two cores. Tweets are twice as many.
MODELS = (
    ("BERT-base", "google-bert/bert-base-uncased", 96),
    ("MiniLM", "sentence-transformers/all-MiniLM-L6-v2", 384),
)
LEAST_COSINE = 0.999
PROSE = (
    "the a of to in and on for as after with its shares stock earnings revenue guidance quarter analysts investors "
    "company market rose fell beat missed raises cuts outlook dividend buyback semiconductor inflation Federal Reserve "
    "billion percent growth demand Apple Nvidia Tesla upgrade downgrade forecast said, Tuesday."
)
CHATTER = "$AAPL $TSLA $AMZN #stocks RT @trader 3.5% http://t.co/x7Qz"


def run(device: torch.device) -> list[Comparison]:
    return [comparison for model in MODELS for comparison in _compare_model(*model, device)]


def _compare_model(label: str, name: str, articles: int, device: torch.device) -> list[Comparison]:
    checkpoint = resolve_checkpoint(name)
    ours = Encoder(checkpoint, device)
    peer_name, peer = _peer(str(checkpoint.folder), device)
    articles *= 40 if device.type == "cuda" else 1
    cases = {
        "tweets": _texts(2 * articles, typical_words=15, vocabulary=f"{PROSE} {CHATTER}"),
        "articles": _texts(articles, typical_words=50, vocabulary=PROSE),
    }
    return [_compare(f"{label}, {kind}", texts, ours.encode, peer, peer_name) for kind, texts in cases.items()]


def _peer(folder: str, device: torch.device) -> tuple[str, Callable[..., Any]]:
    """Plain transformers, in sorted batches of 32, on a machine that has only the libraries of `models/`."""
    if find_spec("sentence_transformers"):
        from sentence_transformers import SentenceTransformer

        return "sentence-transformers", SentenceTransformer(folder, device=device.type).encode
    model, tokenizer = AutoModel.from_pretrained(folder).to(device), AutoTokenizer.from_pretrained(folder)

    @torch.inference_mode()
    def encode(texts: list[str]) -> NDArray[np.float32]:
        order, parts = np.argsort(list(map(len, texts))), []
        for rows in np.split(order, range(32, len(texts), 32)):
            batch = tokenizer([texts[row] for row in rows], padding=True, truncation=True, return_tensors="pt").to(
                device
            )
            mask = batch["attention_mask"][..., None]
            parts.append((model(**batch).last_hidden_state * mask).sum(dim=1) / mask.sum(dim=1))
        return torch.cat(parts).cpu().numpy()[np.argsort(order)]

    return "transformers", encode


def _texts(count: int, typical_words: int, vocabulary: str) -> list[str]:
    """Random words, with lengths skewed to the right as those of real texts are."""
    generator = np.random.default_rng(0)
    lengths = np.ceil(typical_words * generator.lognormal(sigma=0.35, size=count)).astype(int)
    return [" ".join(generator.choice(vocabulary.split(), length)) for length in lengths]


def _compare(case: str, texts: list[str], ours: Callable[..., Any], peer: Callable[..., Any], name: str) -> Comparison:
    our_vectors, peer_vectors = [], []
    our_seconds, peer_seconds = race(
        lambda: our_vectors.append(ours(texts)), lambda: peer_vectors.append(peer(texts)), rounds=2
    )
    cosine = _mean_cosine(our_vectors[0], peer_vectors[0])
    if not cosine >= LEAST_COSINE:
        raise AssertionError(f"{case}: the vectors disagree with the peer's, at a mean cosine of {cosine:.5f}.")
    details = {
        "texts_per_second": len(texts) / our_seconds,
        "peer_texts_per_second": len(texts) / peer_seconds,
        "mean_cosine": cosine,
    }
    return Comparison(case, name, peer_seconds / our_seconds, details)


def _mean_cosine(ours: NDArray[np.floating], peer: NDArray[np.floating]) -> float:
    return float(torch.cosine_similarity(torch.from_numpy(ours).float(), torch.from_numpy(peer)).mean())
