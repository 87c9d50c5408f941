"""From a page's HTML to its article."""

import re
from collections import Counter
from copy import deepcopy

import trafilatura
from lxml.html import HtmlElement
from newspaper.cleaners import DocumentCleaner
from newspaper.configuration import Configuration
from newspaper.extractors import ContentExtractor
from newspaper.outputformatters import OutputFormatter
from newspaper.text import StopWords
from newspaper.utils import get_available_languages

from tasks.ingest.scrape.status import NoBodyError, Status
from tasks.ingest.scrape.walls import past_walls

MIN_CONFIRMED = 0.98
MIN_COVERED = 0.7
MAX_ELEMENTS = 20_000  # Extraction cannot be timed out, and its cost grows faster than the page.


def extract_body(html: str) -> str:
    """newspaper3k's text when trafilatura confirms nearly all of it and finds not much more, else trafilatura's.

    newspaper3k leaves out more captions and teasers, but sometimes loses most of an article or picks the wrong block.
    """
    page = trafilatura.load_html(html)
    if page is None:
        raise NoBodyError(Status.EMPTY, "no HTML document")
    if page.xpath("count(//*)") > MAX_ELEMENTS:
        raise NoBodyError(Status.TOO_LARGE, f"more than {MAX_ELEMENTS:,} HTML elements")
    first, second = newspaper_text(page), trafilatura_text(page)
    confirmed, covered = overlap(first, second)
    return past_walls(first if confirmed >= MIN_CONFIRMED and covered >= MIN_COVERED else second, page)


def newspaper_text(page: HtmlElement) -> str:
    # `Article.parse` would also make folders, and it shares its parsed document between threads.
    config = _configuration(page)
    extractor = ContentExtractor(config)
    node = extractor.calculate_best_node(DocumentCleaner(config).clean(deepcopy(page)))
    return "" if node is None else str(OutputFormatter(config).get_formatted(extractor.post_cleanup(node))[0])


def trafilatura_text(page: HtmlElement) -> str:
    return trafilatura.extract(page, include_comments=False, favor_precision=True) or ""


def overlap(text: str, other: str) -> tuple[float, float]:
    """The share of each text's 4-word shingles that the other has too: precision and recall, if `other` is true."""
    ours, theirs = _shingles(text), _shingles(other)
    shared = (ours & theirs).total()
    return shared / max(ours.total(), 1), shared / max(theirs.total(), 1)


def _shingles(text: str) -> Counter[tuple[str, ...]]:
    words = re.findall(r"\w+", text)
    return Counter(tuple(words[start : start + 4]) for start in range(len(words) - 3))


def _configuration(page: HtmlElement) -> Configuration:
    config = Configuration()
    language = ContentExtractor(config).get_meta_lang(page)
    if language in get_available_languages():
        config.language = language
    if language == "zh":
        config.stopwords_class = _Characters
    return config


class _Characters(StopWords):  # type: ignore[misc]
    """The commonest Chinese stop words are single characters. newspaper3k's segmenter would leave a 9 MB cache file."""

    def candidate_words(self, stripped_input: str) -> list[str]:
        return list(stripped_input)
