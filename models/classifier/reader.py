"""Reads texts with the network and the lexical models."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse

from models.classifier.companies import Directory, Span
from models.classifier.examples import Text
from models.classifier.lexical import Alike, Lexical
from models.classifier.network import Network, Outputs, Passage
from models.classifier.tokens import Tokeniser
from models.classifier.training import mixed_precision
from models.text.inference import batch_workers

TEXTS_IN_A_PASS = {"cpu": 16, "cuda": 256}

Places = dict[str, list[Span]]


@dataclass(frozen=True)
class Reading:
    texts: Sequence[Text]
    named: list[Places]
    """The companies that each text names, found without being told."""
    companies: list[Places]
    """Each text's given companies or, if it has none, those that it names."""
    outputs: Outputs[NDArray[np.float32]]
    words: sparse.csr_array
    alike: Alike


@dataclass(frozen=True)
class Reader:
    tokeniser: Tokeniser
    network: Network
    directory: Directory
    lexical: Lexical

    def read(self, texts: Sequence[Text]) -> Reading:
        named = [self.directory.find(replace(text, companies=())) for text in texts]
        companies = [self.places_of_given(text) or found for text, found in zip(texts, named, strict=True)]
        words = self.lexical.vectorise(texts)
        outputs = self._run(self.passages(texts, companies))
        return Reading(texts, named, companies, outputs, words, self.lexical.alike(words))

    def places_of_given(self, text: Text) -> Places:
        found = self.directory.find(text) if text.companies else {}
        return {symbol: found[symbol] for symbol in text.companies}

    def passages(self, texts: Sequence[Text], companies: Iterable[Places]) -> list[Passage]:
        return [
            Passage(tokens, [tokens.within(spans) for spans in places.values()])
            for tokens, places in zip(self.tokeniser(texts), companies, strict=True)
        ]

    def descriptions(self, symbols: Sequence[str]) -> list[list[int]]:
        return [ids for ids, _ in self.tokeniser.pieces([self.directory.describe(symbol) for symbol in symbols])]

    @torch.inference_mode()
    def company_vectors(self, symbols: Sequence[str]) -> NDArray[np.float32]:
        return self.network.company_vectors(self.descriptions(symbols)).cpu().numpy()

    def _run(self, passages: list[Passage]) -> Outputs[NDArray[np.float32]]:
        order = np.argsort([len(passage.tokens.ids) for passage in passages], kind="stable")
        size = TEXTS_IN_A_PASS[self.network.device.type]
        groups = [[passages[row] for row in order[start : start + size]] for start in range(0, len(order), size)]
        with batch_workers(self.network.device, len(groups)) as workers:
            parts = list(workers.map(self._forward, groups))
        mention_order = np.repeat(order, [len(passages[row].mentions) for row in order])

        def joined(name: str) -> NDArray[np.float32]:
            rows = np.argsort(mention_order if name == "company_sentiment" else order, kind="stable")
            return torch.cat([getattr(part, name) for part in parts]).cpu().numpy()[rows]

        return Outputs(**{field.name: joined(field.name) for field in fields(Outputs)})

    @torch.inference_mode()
    def _forward(self, passages: list[Passage]) -> Outputs[torch.Tensor]:
        with mixed_precision(self.network.device):
            outputs: Outputs[torch.Tensor] = self.network(passages)
        return outputs
