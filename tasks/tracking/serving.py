"""What `mlflow.pyfunc.load_model` runs for a registered model."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from models.classifier.examples import Text
from models.classifier.files import load_classifier
from models.device import choose_device
from models.errors import ModelError
from models.thanet.files import load_networks
from models.thanet.predict import predict
from models.thanet.samples import Samples

THANET_INPUTS = ("vectors", "text_vector", "text_gap", "day_offsets", "windows", "context", "market")


def load_thanet(folder: Path) -> Callable[[Mapping[str, np.ndarray]], pd.DataFrame]:
    """A function from the arrays of a snapshot to each sample's `p_up` and `log_volatility`."""
    networks = load_networks(folder)

    def predict_samples(arrays: Mapping[str, np.ndarray]) -> pd.DataFrame:
        count = len(arrays["windows"])
        unknown = np.full(count, np.nan, np.float32)
        samples = Samples(**{name: arrays[name] for name in THANET_INPUTS}, up=unknown, log_volatility=unknown)
        p_up, log_volatility = predict(networks, samples, np.arange(count), choose_device("auto"))
        return pd.DataFrame({"p_up": p_up, "log_volatility": log_volatility})

    return predict_samples


def load_text(folder: Path) -> Callable[[Any], pd.DataFrame]:
    """A function from texts to their topics, sentiment and companies.

    It takes a string, a list of them, or a table with `title` (or `text`) and optionally `body` and `companies`.
    """
    classifier = load_classifier(folder, choose_device("auto"))

    def judge(given: Any) -> pd.DataFrame:
        table = pd.DataFrame([given] if isinstance(given, str) else given).rename(columns={0: "title", "text": "title"})
        if len(table) and "title" not in table:
            raise ModelError("The texts need a column named title or text.")
        rows = table.reindex(columns=["title", "body", "companies"]).astype(object).fillna("").itertuples(index=False)
        texts = [Text.of(title, body, own.split(",") if isinstance(own, str) else own) for title, body, own in rows]
        return pd.DataFrame(map(asdict, classifier.judge(texts)))

    return judge
