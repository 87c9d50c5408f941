"""Where a text names a company. A company is a symbol and some names, so a new one needs no training."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

from models.classifier.examples import Text

Span = tuple[int, int]
Names = Mapping[str, Sequence[str]]

WORD = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+|&")  # Chinese has no spaces, so each character is a word.
SYMBOL = r"([A-Z]{1,5}(?:[.-][A-Z])?)\b"
TAGGED = re.compile(rf"(?:\$|\b(?:NASDAQ|NYSE\w*|AMEX|OTC\w*): ?){SYMBOL}")
BRACKETED = re.compile(rf"\(\s*(?:[A-Z]+: ?)?{SYMBOL}\s*\)")
CAPITALISED_RUN = re.compile(r"(?:(?<![\w'])(?:[a-z]?[A-Z0-9][\w'.-]*|&),? +){1,6}$")
LEGAL_FORM = re.compile(
    r"(?:[\s,&-]+(?:inc|incorporated|corp|corporation|co|company|ltd|limited|plc|[ns]\.?[va]|ag|se|l\.?p|holdings?"
    r"|class [a-c]|common stock|adr)\.?|'s?|[\s,])+$",
    re.IGNORECASE,
)
LEAST_PRECISION = 0.6  # Of the training texts that use a name, the share whose labels list the company.


class Directory:
    """The names of each symbol."""

    def __init__(self, names: Names) -> None:
        self.names = {symbol: list(dict.fromkeys(own)) for symbol, own in names.items()}
        self._by_first_word: dict[str, list[tuple[list[str], str, str]]] = defaultdict(list)
        for symbol, own in self.names.items():
            for name in own:
                if words := [word.casefold() for word in WORD.findall(name)]:
                    self._by_first_word[words[0]].append((words, symbol, name))

    def including(self, names: Names) -> "Directory":
        """With more names, which come first. A name also counts without its legal form."""
        more = {symbol: [short_name(name) for name in own] for symbol, own in names.items()}
        return Directory({symbol: [*more.get(symbol, ()), *self.names.get(symbol, ())] for symbol in self.names | more})

    def describe(self, symbol: str) -> str:
        return " ".join(dict.fromkeys([symbol, *self.names.get(symbol, ())[:2]]))

    def find(self, text: Text) -> dict[str, list[Span]]:
        """Where each company is named: the text's own companies first, named or not, then any others."""
        whole = text.whole
        words = list(WORD.finditer(whole))
        found: dict[str, set[Span]] = defaultdict(set, {symbol: set() for symbol in text.companies})
        for directory in (self, _under_own_symbols(text.companies)):
            for symbol, _, span in directory.matches(words):
                found[symbol].add(span)
        for match in (*TAGGED.finditer(whole), *(m for m in BRACKETED.finditer(whole) if m[1] in self.names)):
            found[match[1]].add(match.span(1))
        return {symbol: _without_overlaps(spans) for symbol, spans in found.items()}

    def matches(self, words: Sequence[re.Match[str]]) -> Iterator[tuple[str, str, Span]]:
        """The symbol, the name and the place of each use of a name."""
        folded = [word[0].casefold() for word in words]
        for at, first in enumerate(folded):
            for wanted, symbol, name in self._by_first_word.get(first, ()):
                if folded[at : at + len(wanted)] == wanted and _case_fits(name, words[at][0]):
                    yield symbol, name, (words[at].start(), words[at + len(wanted) - 1].end())


def learn_directory(texts: Sequence[Text], known: Names) -> Directory:
    """The names in `known`, the bare symbols, and the names that stand before a symbol, as in "Apple Inc. (AAPL)".

    A name is dropped if the texts that use it are mostly not about the company, as with "Nasdaq" or "CEO".
    """
    texts = [text for text in texts if text.companies]
    spelled = _spelled_out(texts)
    symbols = sorted({*known, *(symbol for text in texts for symbol in text.companies)})
    given = {symbol: [*map(short_name, known.get(symbol, ())), _bare(symbol)] for symbol in symbols}
    uses = _uses(Directory({s: [*given[s], *spelled[s], *map(_first_word, spelled[s])] for s in symbols}), texts)

    def hits(symbol: str, rows: set[int]) -> int:
        """How many of these texts list the company; -1 if too few do."""
        right = sum(symbol in texts[row].companies for row in rows)
        return right if right >= LEAST_PRECISION * len(rows) else -1

    def names_of(symbol: str) -> Iterator[str]:
        scores = {name: hits(symbol, uses[symbol, name]) for name in spelled[symbol]}
        if full := next((name for name, score in scores.items() if score > 0.8 * max(0, *scores.values())), None):
            yield full
            if hits(symbol, uses[symbol, _first_word(full)] - uses[symbol, full]) > 1:
                yield _first_word(full)
        # A symbol that no text has been seen to use may well be an ordinary abbreviation.
        yield from (name for name in given[symbol] if hits(symbol, uses[symbol, name]) >= (name == _bare(symbol)))

    return Directory({symbol: list(names_of(symbol)) for symbol in symbols})


def short_name(name: str) -> str:
    return LEGAL_FORM.sub("", name) or name


def _spelled_out(texts: Iterable[Text]) -> dict[str, list[str]]:
    """The words that usually stand before each symbol, longest first. In a headline, a name has no clear start."""
    endings: dict[str, Counter[str]] = defaultdict(Counter)
    for text in texts:
        for match in (match for match in BRACKETED.finditer(text.whole) if match[1] in text.companies):
            if run := CAPITALISED_RUN.search(match.string[max(match.start() - 80, 0) : match.start()]):
                words = short_name(run[0]).split()
                endings[match[1]].update(" ".join(words[start:]) for start in range(len(words)))
    usual = {
        symbol: sorted((name for name in counts if 2 * counts[name] >= max(counts.values())), key=len, reverse=True)
        for symbol, counts in endings.items()
    }
    return defaultdict(list, usual)


def _uses(directory: Directory, texts: Sequence[Text]) -> dict[tuple[str, str], set[int]]:
    """The texts that use each name of each symbol."""
    uses = defaultdict(set)
    for row, text in enumerate(texts):
        for symbol, name, _ in directory.matches(list(WORD.finditer(text.whole))):
            uses[symbol, name].add(row)
    return uses


def _first_word(name: str) -> str:
    return name.split()[0]


@lru_cache(maxsize=1 << 12)
def _under_own_symbols(symbols: tuple[str, ...]) -> Directory:
    return Directory({symbol: [_bare(symbol)] for symbol in symbols})


def _bare(symbol: str) -> str:
    return symbol.removeprefix("CRYPTO:").removeprefix("FOREX:")


def _case_fits(name: str, written: str) -> bool:
    """ "ON" is a company and "On" is not; "Target" is, and "target" is not."""
    if name.isupper() and len(name) <= 5:
        return written.isupper()
    return name[0].islower() or not written.islower()


def _without_overlaps(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            start, last_end = merged.pop()
            end = max(end, last_end)
        merged.append((start, end))
    return merged
