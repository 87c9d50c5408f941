"""The script that MLflow stores with each model. It finds newsvane's code by entry point, not by import path."""

from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel, PythonModelContext


class NewsvaneModel(PythonModel):
    def load_context(self, context: PythonModelContext) -> None:
        load = entry_points(group="newsvane.models")[context.model_config["kind"]].load()
        self._predict = load(Path(context.artifacts["folder"]))

    # MLflow passes any input through under this hint, and warns under a wider one.
    def predict(self, context: PythonModelContext, model_input: pd.DataFrame, params: Any = None) -> Any:
        return self._predict(model_input)


set_model(NewsvaneModel())
