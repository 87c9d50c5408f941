"""One encoder with four heads. A text goes through it once, however many companies it names."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint
from transformers import PreTrainedModel

from models.classifier.tokens import Tokens
from models.device import sent
from models.text.batches import Batch, batches_by_length

TOKENS_AT_ONCE = {"cpu": 2560, "cuda": 32768}
MOST_REMEMBERED_TOKENS = 8192  # Beyond this, a step recomputes its activations, so that long articles fit in memory.
SUBJECT_WIDTH = 128

Array = TypeVar("Array")


@dataclass(frozen=True, slots=True)
class Passage:
    tokens: Tokens
    mentions: list[NDArray[np.intp]]
    """For each company, the positions of the tokens that name it, which may be none."""


@dataclass(frozen=True)
class Outputs(Generic[Array]):
    topics: Array
    """(texts, topics) logits."""
    sentiment: Array
    """(texts, 3) logits."""
    subject: Array
    """(texts, SUBJECT_WIDTH). Its product with a company's vector is high if the text is about that company."""
    company_sentiment: Array
    """(mentions, 3) logits, for each text's companies in turn."""


class Network(nn.Module):
    def __init__(self, encoder: PreTrainedModel, topics: int, pooling: str) -> None:
        super().__init__()
        self.encoder, self.pooling = encoder, pooling
        width, word_width = encoder.config.hidden_size, self._words.shape[1]
        self.heads = nn.ModuleDict(
            {
                "topics": nn.Linear(width, topics),
                "sentiment": nn.Linear(width, 3),
                "subject": nn.Linear(width, SUBJECT_WIDTH),
                "company_sentiment": nn.Linear(2 * width, 3),
                "company": nn.Sequential(
                    nn.LayerNorm(word_width), nn.Linear(word_width, width), nn.GELU(), nn.Linear(width, SUBJECT_WIDTH)
                ),
            }
        )

    @property
    def device(self) -> torch.device:
        return self._words.device

    @property
    def _words(self) -> Tensor:
        table: Any = self.encoder.get_input_embeddings()
        return torch.detach(table.weight)

    def forward(self, passages: Sequence[Passage], attention: list[tuple[Batch, Any]] | None = None) -> Outputs[Tensor]:
        """If `attention` is given, each batch of windows is added to it, with the attention maps of every layer."""
        windows = [window for passage in passages for window in passage.tokens.windows()]
        states, window_vectors = self._encode(windows, attention)
        starts = np.cumsum([0, *(len(passage.tokens.ids) for passage in passages)])
        if self.pooling == "mean":
            texts = _means(states, np.split(np.arange(starts[-1]), starts[1:-1]))
        else:
            ends = np.cumsum([len(passage.tokens.window_lengths) for passage in passages])
            texts = _means(window_vectors, np.split(np.arange(ends[-1]), ends[:-1]))
        mentions = [(row, starts[row] + places) for row, passage in enumerate(passages) for places in passage.mentions]
        owners = texts.index_select(0, sent(np.array([row for row, _ in mentions], np.intp), self.device))
        pairs = torch.cat([_means(states, [places for _, places in mentions]), owners], 1)
        with torch.autocast(self.device.type, enabled=False):
            inputs = {"topics": texts, "sentiment": texts, "subject": texts, "company_sentiment": pairs}
            return Outputs(**{name: self.heads[name](vectors) for name, vectors in inputs.items()})

    def company_vectors(self, descriptions: Sequence[Sequence[int]]) -> Tensor:
        """(companies, SUBJECT_WIDTH), from the token ids of each one's symbol and names."""
        vectors: Tensor = self.heads["company"](_means(self._words, [np.array(ids, np.intp) for ids in descriptions]))
        return vectors

    def _encode(self, windows: list[list[int]], attention: list[tuple[Batch, Any]] | None) -> tuple[Tensor, Tensor]:
        """The state of every token (tokens, H) and the pooled first token of every window, both in input order."""
        starts = np.cumsum([0, *map(len, windows)])
        recompute = self.training and starts[-1] > MOST_REMEMBERED_TOKENS * (4 if self.device.type == "cuda" else 1)
        pad_id = getattr(self.encoder.config, "pad_token_id", None) or 0
        batches = list(batches_by_length(windows, TOKENS_AT_ONCE[self.device.type], pad_id))
        states, pooled = zip(
            *(
                checkpoint(self._encode_batch, batch, self._words, None, use_reentrant=False)
                if recompute
                else self._encode_batch(batch, self._words, attention)
                for batch in batches
            ),
            strict=True,
        )
        rows = [row for batch in batches for row in batch.rows]
        places = np.concatenate([np.arange(starts[row], starts[row + 1]) for row in rows])
        return _reordered(torch.cat(states), places), _reordered(torch.cat(pooled), np.array(rows))

    def _encode_batch(
        self, batch: Batch, on_device: Tensor, attention: list[tuple[Batch, Any]] | None
    ) -> tuple[Tensor, Tensor]:
        """`on_device` is a tensor, because that is how `checkpoint` learns whose random state to restore."""
        token_ids, mask = (sent(one, on_device.device) for one in (batch.token_ids, batch.mask))
        output = self.encoder(input_ids=token_ids, attention_mask=mask, output_attentions=attention is not None)
        if attention is not None:
            attention.append((batch, output.attentions))
        states, pooled = output.last_hidden_state, output.get("pooler_output")
        real = states.flatten(0, 1).index_select(0, sent(np.flatnonzero(batch.mask), on_device.device))
        return real.float(), (states[:, 0] if pooled is None else pooled).float()


def _means(rows: Tensor, groups: Sequence[NDArray[np.integer]]) -> Tensor:
    """(groups, width): the mean of each group of rows; zeros for an empty group."""
    members = sent(np.concatenate([np.empty(0, np.int64), *groups]), rows.device)
    offsets = sent(np.cumsum([0, *map(len, groups)]), rows.device)
    return functional.embedding_bag(members, rows, offsets, mode="mean", include_last_offset=True)


def _reordered(rows: Tensor, places: NDArray[np.integer]) -> Tensor:
    return rows.index_select(0, sent(np.argsort(places), rows.device))
