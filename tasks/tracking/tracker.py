"""MLflow's tracking store and model registry, both in the home folder."""

import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import mlflow
import pandas as pd
from filelock import FileLock
from mlflow.entities import Metric, Param
from mlflow.tracking import MlflowClient

from storage.home import Home
from tasks.results import Table

THANET, TEXT = "thanet", "text"  # The registered models, each with an experiment of the same name.
MODEL_SCRIPT = Path(__file__).with_name("pyfunc_model.py")


class Run:
    def __init__(self, client: MlflowClient, run_id: str) -> None:
        self._client = client
        self.id = run_id

    def log_params(self, params: Mapping[str, object]) -> None:
        self._client.log_batch(self.id, params=[Param(name, str(value)) for name, value in params.items()])

    def log_metrics(self, metrics: Mapping[str, float]) -> None:
        self._client.log_batch(self.id, [_metric(name, value, 0) for name, value in metrics.items()])

    def log_curve(self, name: str, values: Sequence[float]) -> None:
        self._client.log_batch(self.id, [_metric(name, value, step) for step, value in enumerate(values)])

    def log_json(self, name: str, content: Any) -> None:
        self._client.log_dict(self.id, content, name)

    def log_table(self, name: str, table: Table) -> None:
        if table.rows:
            self._client.log_table(self.id, pd.DataFrame(table.rows), name)

    def log_page(self, name: str, html: str) -> None:
        self._client.log_text(self.id, html, name)

    @contextmanager
    def child(self, name: str) -> Iterator["Run"]:
        parent = self._client.get_run(self.id)
        tags = {tag: parent.data.tags[tag] for tag in ("data", "newsvane_version")}
        with mlflow.start_run(experiment_id=parent.info.experiment_id, run_name=name, nested=True, tags=tags) as active:
            yield Run(self._client, active.info.run_id)

    def register(self, model_name: str, folder: Path) -> int:
        """Logs the model in `folder` as a pyfunc model, and returns its version in the registry."""
        logged = mlflow.pyfunc.log_model(
            name=model_name,
            python_model=str(MODEL_SCRIPT),
            artifacts={"folder": str(folder)},
            signature=False,
            model_config={"kind": model_name},
            pip_requirements=[f"newsvane=={version('newsvane')}"],
        )
        if not self._client.search_registered_models(f"name = '{model_name}'"):
            self._client.create_registered_model(model_name)
        registered = self._client.create_model_version(model_name, logged.model_uri, self.id, model_id=logged.model_id)
        return int(registered.version)


class Tracker:
    def __init__(self, home: Home) -> None:
        self._artifacts = home.folder("mlflow") / "artifacts"
        logging.getLogger("mlflow").setLevel(logging.WARNING)
        mlflow.set_tracking_uri(home.tracking_uri)
        mlflow.set_registry_uri(home.tracking_uri)
        # The first client builds MLflow's tables, which two processes must not do at once.
        with FileLock(home.folder("locks") / "mlflow.lock"):
            self._client = MlflowClient()

    @contextmanager
    def run(self, experiment: str, name: str, started_at: datetime, simulated: bool) -> Iterator[Run]:
        created = self._client.create_run(
            self._experiment_id(experiment),
            start_time=int(started_at.timestamp() * 1000),
            tags={"data": "simulated" if simulated else "real", "newsvane_version": version("newsvane")},
            run_name=_labelled(name, simulated),
        )
        with mlflow.start_run(created.info.run_id):
            yield Run(self._client, created.info.run_id)

    def finished_run(self, run_id: str) -> Run:
        return Run(self._client, run_id)

    def run_named(self, experiment: str, name: str, simulated: bool) -> Run | None:
        named = f"attributes.run_name = '{_labelled(name, simulated)}'"
        found = self._client.search_runs([self._experiment_id(experiment)], named, max_results=1)
        return self.finished_run(found[0].info.run_id) if found else None

    def aliased(self, model_name: str, alias: str) -> int | None:
        for model in self._client.search_registered_models(f"name = '{model_name}'"):
            if alias in model.aliases:
                return int(model.aliases[alias])
        return None

    def set_alias(self, model_name: str, alias: str, model_version: int) -> None:
        self._client.set_registered_model_alias(model_name, alias, str(model_version))

    def _experiment_id(self, name: str) -> str:
        experiment = self._client.get_experiment_by_name(name)
        if experiment is None:
            return self._client.create_experiment(name, (self._artifacts / name).as_uri())
        if experiment.lifecycle_stage == "deleted":  # MLflow keeps the name of an experiment deleted in its UI.
            self._client.restore_experiment(experiment.experiment_id)
        return str(experiment.experiment_id)


def _labelled(name: str, simulated: bool) -> str:
    return f"{name} (simulated)" if simulated else name


def _metric(name: str, value: float, step: int) -> Metric:
    return Metric(name, float(value), int(time.time() * 1000), step)
