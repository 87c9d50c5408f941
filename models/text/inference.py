"""Runs any Hugging Face encoder over many texts, in the fastest number format that the device has."""

import ctypes
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from models.device import fastest_dtype
from models.text.batches import Batch, batches_by_length
from models.text.checkpoint import Checkpoint
from models.text.loading import load_model, load_tokenizer, loading, token_limit
from models.text.prepacking import prepack

CPU_TOKEN_BUDGETS = {torch.float32: 512, torch.bfloat16: 1024}  # More would only spill out of the cache.
GPU_TOKEN_BUDGET = 32768

# From the model's output and the mask of real tokens to one row per text.
Readout = Callable[[Any, torch.Tensor], torch.Tensor]


class Inference:
    """A checkpoint loaded as `auto_class`, which turns each text into `width` numbers through `readout`."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        device: torch.device,
        auto_class: Any,
        readout: Readout,
        unused: tuple[str, ...] = (),
    ) -> None:
        self._device = device
        self._readout = readout
        self._budget = GPU_TOKEN_BUDGET if device.type == "cuda" else CPU_TOKEN_BUDGETS[fastest_dtype(device)]
        with loading(checkpoint):
            self.model = load_model(checkpoint, auto_class, fastest_dtype(device), unused)
            torch.nn.Module.to(self.model, device)
            if device.type == "cpu":
                prepack(self.model, self._budget)
            self._tokenizer = load_tokenizer(checkpoint, self.model.config)
            self._limit = token_limit(self.model, self._tokenizer)
            # A trial also shows up a model that loads but is no text encoder, before any long work.
            self.width: int = self._forward(self._batches([""])[0]).shape[1]

    def run(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """(n, width), in input order. A text over the model's limit is cut to it."""
        results = np.empty((len(texts), self.width), dtype=np.float32)
        if len(texts) == 0:
            return results
        batches = self._batches(texts)
        with batch_workers(self._device, len(batches)) as workers:
            for batch, rows in zip(batches, workers.map(self._forward, batches), strict=True):
                results[batch.rows] = rows
        _release_freed_memory()
        return results

    def _batches(self, texts: Sequence[str]) -> list[Batch]:
        tokens = self._tokenizer(
            list(texts),
            truncation=True,
            max_length=self._limit,
            return_attention_mask=False,
            return_token_type_ids=False,
        )
        return list(batches_by_length(tokens["input_ids"], self._budget, self._tokenizer.pad_token_id or 0))

    @torch.inference_mode()
    def _forward(self, batch: Batch) -> NDArray[np.float32]:
        mask = batch.mask.to(self._device)
        output = self.model(input_ids=batch.token_ids.to(self._device), attention_mask=mask)
        return self._readout(output, mask).cpu().numpy()


@contextmanager
def batch_workers(device: torch.device, batches: int) -> Iterator[ThreadPoolExecutor]:
    """Shares out torch's threads: a batch per core beats a split batch, whose cores meet after every step."""
    threads = torch.get_num_threads()
    count = min(threads, batches) if device.type == "cpu" else 1
    try:
        with ThreadPoolExecutor(count, initializer=torch.set_num_threads, initargs=(threads // count,)) as workers:
            yield workers
    finally:
        torch.set_num_threads(threads)  # The workers' setting would otherwise be every later thread's default.


def _release_freed_memory() -> None:
    """oneDNN keeps a small kernel per batch shape, and each pins about 1 MB of freed heap unless glibc is told."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
