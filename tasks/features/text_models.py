"""The encoder and the sentiment model. Each distinct text goes through each of them once, ever."""

import hashlib
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa

from models.errors import ModelError
from models.text.checkpoint import Checkpoint, resolve_checkpoint
from models.text.intents import vendor_intents
from storage.errors import NewsvaneError
from storage.features import read_outputs, store_outputs, unprocessed_texts
from storage.ledger import champion_on
from storage.text_models import TextModel, champion_revision, text_model_behind
from storage.workspace import Workspace
from tasks.cluster import run_jobs
from tasks.device import announced_device
from tasks.features.loaders import Loader, TextFunction, load_and_apply, load_encoder, load_own_scorer, load_scorer
from tasks.progress import progress_bar
from tasks.text.champion import required_champion

if TYPE_CHECKING:
    import torch

VENDOR, CHAMPION = "vendor", "champion"
TRIAL = pa.table({"text": ["Shares rose."], "title": ["Shares rose."], "summary": [""]})
TEXTS_IN_A_SHARD = 2048
SECONDS_BETWEEN_SAVES = 5  # Or the time of one shard, if that is longer. A killed run loses no more.
OTHER_VALUES = {
    "encoder": 'any hub id or folder, such as "sentence-transformers/all-MiniLM-L6-v2"',
    "sentiment": '"vendor" for Alpha Vantage\'s own scores, "champion" for the model of `newsvane run train-text`, '
    "or any hub id or folder, such as "
    '"distilbert/distilbert-base-uncased-finetuned-sst-2-english"',
}


class TextModels:
    """Both models are found at once. Their weights load on first use.

    `text_model` is the classifier that scores sentiment where `features.sentiment` is "champion".
    """

    def __init__(self, workspace: Workspace, text_model: TextModel | None = None) -> None:
        self._workspace = workspace
        self._settings = workspace.settings.features
        self.encoder = self._resolve("encoder")
        self.text_model = text_model
        self._sentiment = None if self._settings.sentiment in (VENDOR, CHAMPION) else self._resolve("sentiment")
        self._loaded: dict[str, TextFunction] = {}
        self.encoded = 0
        self.scored = 0

    @property
    def sentiment_revision(self) -> str:
        if self.text_model:
            return champion_revision(self.text_model.model_version)
        if self._sentiment is None:
            return VENDOR
        labels = json.dumps(self._settings.sentiment_labels, sort_keys=True)
        return f"{self._sentiment.revision}-{hashlib.sha256(labels.encode()).hexdigest()[:8]}"

    @property
    def device(self) -> "torch.device":
        return announced_device(self._workspace)

    def check(self) -> None:
        """Loads both models and proves that they work. Call it before any long work."""
        self._apply("encoder", TRIAL)
        if self.sentiment_revision != VENDOR:
            self._apply("sentiment", TRIAL)

    def encode_missing(self, texts: pd.DataFrame) -> None:
        self.encoded += self._process_missing(self._vector_key, texts, "encoder", "Encoding")

    def vectors(self, texts: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The distinct texts' float16 vectors, and each text's row among them."""
        self.encode_missing(texts)
        return self._read(self._vector_key, texts, np.float16)

    def intents(self, texts: pd.DataFrame) -> np.ndarray:
        """(texts, 3): bearish, neutral and bullish."""
        if self.sentiment_revision == VENDOR:
            return _vendor_intents(texts)
        key = f"sentiment/{self.sentiment_revision}"
        self.scored += self._process_missing(key, texts, "sentiment", "Scoring sentiment")
        intents, rows = self._read(key, texts, np.float32)
        return np.take(intents, rows, axis=0).reshape(-1, 3)

    @property
    def _vector_key(self) -> str:
        return f"vector/{self.encoder.revision}"

    def _loader(self, setting: str) -> Loader:
        if setting == "encoder":
            return partial(load_encoder, self.encoder)
        if self.text_model:
            return partial(load_own_scorer, self._workspace.home.network_folder(self.text_model.run_id))
        assert self._sentiment
        return partial(load_scorer, self._sentiment, self._settings.sentiment_labels)

    def _apply(self, setting: str, texts: pa.Table) -> np.ndarray:
        if setting not in self._loaded:
            device = self.device
            with self._naming(setting):
                self._loaded[setting] = self._loader(setting)(device)
        return self._loaded[setting](texts)

    def _resolve(self, setting: str) -> Checkpoint:
        with self._naming(setting):
            return resolve_checkpoint(getattr(self._settings, setting))

    @contextmanager
    def _naming(self, setting: str) -> Iterator[None]:
        try:
            yield
        except ModelError as error:
            raise NewsvaneError(
                f"{error} The setting is features.{setting}; it takes {OTHER_VALUES[setting]}."
            ) from error

    def _process_missing(self, key: str, texts: pd.DataFrame, setting: str, what: str) -> int:
        warehouse, compute = self._workspace.warehouse, self._workspace.settings.compute
        with warehouse.read() as connection:
            missing = unprocessed_texts(connection, key, np.unique(texts.text_hash))
        slices = (missing.slice(start, TEXTS_IN_A_SHARD) for start in range(0, len(missing), TEXTS_IN_A_SHARD))
        shards = (one.take(np.arange(len(one))) for one in slices)  # A slice would be pickled with the whole table.
        work = (
            partial(load_and_apply, self._loader(setting), compute.device)
            if compute.ray_address
            else partial(self._apply, setting)
        )
        unsaved, saved, saved_at = list[np.ndarray](), 0, time.monotonic()
        with progress_bar() as report:
            for outputs in run_jobs(compute, setting, (partial(work, one) for one in shards)):
                unsaved.append(outputs)
                report(what, done := saved + sum(map(len, unsaved)), len(missing))
                if done == len(missing) or time.monotonic() - saved_at > SECONDS_BETWEEN_SAVES:
                    with warehouse.write() as connection:
                        store_outputs(connection, key, missing["text_hash"][saved:done], np.concatenate(unsaved))
                    unsaved, saved, saved_at = [], done, time.monotonic()
        return len(missing)

    def _read(self, key: str, texts: pd.DataFrame, dtype: type) -> tuple[np.ndarray, np.ndarray]:
        hashes, rows = np.unique(texts.text_hash, return_inverse=True)
        with self._workspace.warehouse.read() as connection:
            return read_outputs(connection, key, hashes, dtype), rows.astype(np.int32)


def load_text_models(workspace: Workspace, as_of: date, for_full_training: bool = False) -> TextModels:
    """A new text champion reaches the sentiment series only with a full training of THA-Net."""
    uses_champion = workspace.settings.features.sentiment == CHAMPION
    models = TextModels(workspace, _scoring_model(workspace, as_of, for_full_training) if uses_champion else None)
    models.check()
    return models


def _scoring_model(workspace: Workspace, as_of: date, for_full_training: bool) -> TextModel:
    with workspace.ledger.read() as connection:
        serving = None if for_full_training else champion_on(connection, as_of)
    with workspace.warehouse.read() as connection:
        model = text_model_behind(connection, serving.sentiment_revision) if serving else None
    try:
        model = model or required_champion(workspace, as_of)
    except NewsvaneError as error:
        raise NewsvaneError(f"{error} Or change features.sentiment; it takes {OTHER_VALUES['sentiment']}.") from error
    if "sentiment" not in model.questions:
        raise NewsvaneError(
            f'features.sentiment is "champion", but version {model.model_version} of the text model has not learned '
            "sentiment. Train one that has, with `newsvane run train-text --promote`."
        )
    return model


def _vendor_intents(texts: pd.DataFrame) -> np.ndarray:
    if len(unscored := texts[texts.vendor_sentiment.isna()]):
        first = unscored.iloc[0]
        raise NewsvaneError(
            f'features.sentiment is "vendor", but {len(unscored):,} texts have no vendor score (the first is on '
            f"{first.ticker}, {first.day:%Y-%m-%d}). Set it to a sentiment model's hub id or folder, such as "
            '"ProsusAI/finbert".'
        )
    return vendor_intents(texts.vendor_sentiment.to_numpy())
