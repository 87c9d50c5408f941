"""Scores the extraction of article bodies on saved pages: `python -m benchmarks.extraction FOLDER`.

The folder holds `NAME.html.gz` files and `ground-truth.json.gz`, from scrapinghub/article-extraction-benchmark.
"""

import argparse
import gzip
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, harmonic_mean

from trafilatura import load_html

from tasks.ingest.scrape.extract import extract_body, newspaper_text, overlap, trafilatura_text
from tasks.ingest.scrape.status import NoBodyError


@dataclass(frozen=True)
class SavedPage:
    html: str
    truth: str


def load(folder: Path) -> list[SavedPage]:
    truths = json.loads(_unzip(folder / "ground-truth.json.gz"))
    return [SavedPage(_unzip(folder / f"{name}.html.gz"), truths[name]["articleBody"]) for name in sorted(truths)]


def newsvane_text(html: str) -> str:
    try:
        return extract_body(html)
    except NoBodyError:
        return ""


def score(extractor: Callable[[str], str], pages: Sequence[SavedPage]) -> list[tuple[float, float]]:
    """Precision and recall for each page. A page that gives no text scores 0 in both."""
    return [overlap(extractor(page.html), page.truth) for page in pages]


def f1(scores: Sequence[tuple[float, float]]) -> float:
    return harmonic_mean([fmean(column) for column in zip(*scores, strict=True)])


def _unzip(path: Path) -> str:
    return gzip.decompress(path.read_bytes()).decode()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.extraction", description="Score article extraction.")
    parser.add_argument("folder", type=Path)
    pages = load(parser.parse_args().folder)
    extractors: dict[str, Callable[[str], str]] = {
        "newspaper3k": lambda html: newspaper_text(load_html(html)),
        "trafilatura": lambda html: trafilatura_text(load_html(html)),
        "newsvane": newsvane_text,
    }
    print(f"{f'F1, {len(pages)} pages':16}{'even':>7}{'odd':>7}{'all':>7}")
    for name, extractor in extractors.items():
        scores = score(extractor, pages)
        print(f"{name:16}{f1(scores[::2]):7.3f}{f1(scores[1::2]):7.3f}{f1(scores):7.3f}")


if __name__ == "__main__":
    main()
