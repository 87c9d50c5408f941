"""Texts as tokens: `[TITLE]`, the title, a separator and the body, cut into as many windows as that takes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from transformers import PreTrainedTokenizerBase

from models.classifier.companies import Span
from models.classifier.examples import Text

NOWHERE = (0, 0)


@dataclass(frozen=True, slots=True)
class Tokens:
    ids: NDArray[np.int32]
    """All the windows, end to end, each with its own opening and closing token."""
    spans: NDArray[np.int32]
    """(tokens, 2): each token's place in the whole text. A special token has an empty one."""
    window_lengths: list[int]

    def windows(self) -> list[list[int]]:
        return [window.tolist() for window in np.split(self.ids, np.cumsum(self.window_lengths)[:-1])]

    def within(self, spans: Sequence[Span]) -> NDArray[np.intp]:
        """The positions of the tokens that overlap any of `spans`."""
        starts, ends = np.array(spans).reshape(-1, 2).T
        return np.flatnonzero(((self.spans[:, :1] < ends) & (self.spans[:, 1:] > starts)).any(axis=1))


class Tokeniser:
    def __init__(self, tokenizer: PreTrainedTokenizerBase, title_id: int, window_tokens: int) -> None:
        self.tokenizer, self.window_tokens = tokenizer, window_tokens
        self._title_id = title_id
        special = tokenizer("")["input_ids"]
        self._opening, self._closing = special[:-1], special[-1:]
        self._room = window_tokens - len(special)

    def __call__(self, texts: Sequence[Text]) -> list[Tokens]:
        titles, bodies = self.pieces([text.title for text in texts]), self.pieces([text.body for text in texts])
        return [self._windowed(text, *parts) for text, *parts in zip(texts, titles, bodies, strict=True)]

    def pieces(self, strings: list[str]) -> list[tuple[list[int], list[Span]]]:
        """The ids and places of each string's tokens. A "[SEP]" in a headline stays ordinary text."""
        if not strings:
            return []
        encoded = self.tokenizer(
            strings, add_special_tokens=False, return_offsets_mapping=True, split_special_tokens=True, verbose=False
        )
        return list(zip(encoded["input_ids"], encoded["offset_mapping"], strict=True))

    def _windowed(self, text: Text, title: tuple[list[int], list[Span]], body: tuple[list[int], list[Span]]) -> Tokens:
        separator, shift = self._closing if body[0] else [], len(text.title) + 1
        ids = [self._title_id, *title[0], *separator, *body[0]]
        spans = [NOWHERE, *title[1], *[NOWHERE] * len(separator), *((a + shift, b + shift) for a, b in body[1])]
        count = math.ceil(len(ids) / self._room)
        cuts = list(pairwise(len(ids) * number // count for number in range(count + 1)))
        before, after = [NOWHERE] * len(self._opening), [NOWHERE] * len(self._closing)
        return Tokens(
            np.array([one for a, b in cuts for one in (*self._opening, *ids[a:b], *self._closing)], np.int32),
            np.array([one for a, b in cuts for one in (*before, *spans[a:b], *after)], np.int32),
            [len(before) + b - a + len(after) for a, b in cuts],
        )
