"""What `mlflow.pyfunc.load_model` runs for a registered model."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from models.device import choose_device
from models.thanet.files import load_network
from models.thanet.predict import predict
from models.thanet.samples import Samples

THANET_INPUTS = ("vectors", "text_vector", "text_gap", "day_offsets", "windows")


def load_thanet(folder: Path) -> Callable[[Mapping[str, np.ndarray]], pd.DataFrame]:
    """A function from the arrays of a snapshot to each sample's `p_up` and `log_volatility`."""
    network = load_network(folder)

    def predict_samples(arrays: Mapping[str, np.ndarray]) -> pd.DataFrame:
        count = len(arrays["windows"])
        unknown = np.full(count, np.nan, np.float32)
        samples = Samples(**{name: arrays[name] for name in THANET_INPUTS}, up=unknown, log_volatility=unknown)
        p_up, log_volatility = predict(network, samples, np.arange(count), choose_device("auto"))
        return pd.DataFrame({"p_up": p_up, "log_volatility": log_volatility})

    return predict_samples
