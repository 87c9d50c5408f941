"""Text vectors: our encoder beside sentence-transformers with its defaults, and ONNX Runtime."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import torch
from transformers import AutoConfig, AutoTokenizer

from benchmarks import texts
from benchmarks.encode_peers import peers
from benchmarks.timing import Comparison, race
from models.device import fastest_dtype
from models.text.checkpoint import resolve_checkpoint
from models.text.encoder import Encoder

# A label, a hub id and a number of articles that takes a few seconds on two cores. Tweets are twice as many.
MODELS = (
    ("BERT-base", "google-bert/bert-base-uncased", 96),
    ("MiniLM", "sentence-transformers/all-MiniLM-L6-v2", 384),
)
LEAST_COSINE = 0.999


def run(device: torch.device) -> list[Comparison]:
    peak = _peak_flops(device)
    return [comparison for model in MODELS for comparison in _compare(*model, device, peak)]


def _compare(label: str, name: str, count: int, device: torch.device, peak: float) -> Iterator[Comparison]:
    checkpoint = resolve_checkpoint(name)
    ours, others = Encoder(checkpoint, device), peers(checkpoint.folder, device)
    count *= 40 if device.type == "cuda" else 1
    for kind, given in {"tweets": texts.tweets(2 * count), "articles": texts.articles(count)}.items():
        own, *laps = race(*(partial(encode, given) for encode in (ours.encode, *others.values())), rounds=2)
        for peer, lap in zip(others, laps, strict=True):
            vectors, theirs = (torch.from_numpy(one.result).float() for one in (own, lap))
            if not (cosine := float(torch.cosine_similarity(vectors, theirs).mean())) >= LEAST_COSINE:
                raise AssertionError(f"{label}: the vectors disagree with {peer}'s, at a mean cosine of {cosine:.5f}.")
            details = {
                "texts_per_second": len(given) / own.seconds,
                "peer_texts_per_second": len(given) / lap.seconds,
                "mean_cosine": cosine,
                "peak_gflops": peak / 1e9,
                "share_of_peak": _flops(checkpoint.folder, given) / own.seconds / peak,
            }
            yield Comparison(f"{label}, {kind}", peer, lap.seconds / own.seconds, details)


def _flops(folder: Path, given: list[str]) -> float:
    """Of the linear layers, on the real tokens."""
    config, tokens = AutoConfig.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)(given)["input_ids"]
    weights = config.num_hidden_layers * config.hidden_size * (4 * config.hidden_size + 2 * config.intermediate_size)
    return float(2 * weights * sum(map(len, tokens)))


def _peak_flops(device: torch.device) -> float:
    size = 8192 if device.type == "cuda" else 2048
    matrix = torch.randn(size, size, device=device, dtype=fastest_dtype(device))
    (lap,) = race(lambda: matrix @ matrix, rounds=10)
    return 2 * size**3 / lap.seconds
