"""What is logged to MLflow, and its model registry."""

import json
import os
import re
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import mlflow
import numpy as np
import pandas as pd
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException
from mlflow.tracking import MlflowClient

from storage.addresses import mlflow_page, running_service, usual_addresses
from storage.workspace import Workspace
from tasks.flow_runs import link_from_this_run, this_runs_page
from tasks.report.charts import figure
from tasks.results import Chart, Table
from tasks.tracking.code_version import code_version
from tasks.tracking.locations import artifact_root
from tasks.tracking.store import open_store

THANET, TEXT = "thanet", "text"  # The registered models, each with an experiment of the same name.
RETRAINING, BACKTEST, REPEATS = "retraining", "backtest", "repeats"
REPEATABLE = (THANET, RETRAINING, TEXT, BACKTEST)
PURPOSES = {
    THANET: "Full trainings of THA-Net.",
    RETRAINING: "Each day's warm start, and its contest with the champion.",
    TEXT: "Text models for topics, sentiment and companies.",
    "text-experiments": "The cross-validations of the text paper.",
    "reproduce": "The experiments of the FinCLASS paper, with a nested run for each variant.",
    BACKTEST: "Daily backtests and walk-forwards.",
    "report": "The morning reports.",
    REPEATS: "Earlier runs, done again from their records.",
}
EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}  # Or the UI opens on traces, not runs.
CURVE_POINTS = 200
SETTINGS_FILE = "settings.json"
LOGGED_SECTIONS = {"market", "features", "training", "retraining", "text", "trading"}  # The others hold addresses.
MODEL_SCRIPT = Path(__file__).with_name("pyfunc_model.py")


@dataclass(frozen=True)
class Record:
    """What a finished run logged."""

    id: str
    experiment: str
    name: str
    params: Mapping[str, str]
    metrics: Mapping[str, float]
    settings: Mapping[str, Any]
    """By section. Empty for a run of version 0.1.0."""


class Run:
    def __init__(self, client: MlflowClient, run_id: str) -> None:
        self._client = client
        self.id = run_id

    def log_params(self, params: Mapping[str, object]) -> None:
        self._client.log_batch(self.id, params=[Param(name, str(value)) for name, value in params.items()])

    def log_metrics(self, metrics: Mapping[str, float]) -> None:
        self._client.log_batch(self.id, [_metric(name, value, 0) for name, value in metrics.items()])

    def log_curve(self, name: str, values: Sequence[float]) -> None:
        """Evenly thinned. Each day's backtest logs the whole past again, so MLflow would grow with its square."""
        steps = np.linspace(0, len(values) - 1, min(len(values), CURVE_POINTS)).round().astype(int).tolist()
        self._client.log_batch(self.id, [_metric(name, values[step], step) for step in steps])

    def log_json(self, name: str, content: Any) -> None:
        self._client.log_dict(self.id, content, name)

    def log_table(self, name: str, table: Table) -> None:
        if table.rows:
            self._client.log_table(self.id, pd.DataFrame(table.rows), name)

    def log_page(self, name: str, html: str) -> None:
        self._client.log_text(self.id, html, name)

    def log_charts(self, charts: Iterable[Chart]) -> None:
        for chart in charts:
            name = re.sub(r"\W+", "_", chart.title.lower()).strip("_")
            with figure(chart) as drawn:
                self._client.log_figure(self.id, drawn, f"plots/{name}.png", save_kwargs={"dpi": 160})

    def log_dataset(self, name: str, digest: str, source: Path, profile: Mapping[str, object], context: str) -> None:
        dataset = Dataset(
            name, digest[:32], "local", json.dumps({"uri": str(source)}), profile=json.dumps(profile, default=str)
        )
        self._client.log_inputs(self.id, [DatasetInput(dataset, [InputTag("mlflow.data.context", context)])])

    @contextmanager
    def child(self, name: str) -> Iterator["Run"]:
        parent = self._client.get_run(self.id)
        tags = {tag: text for tag, text in parent.data.tags.items() if tag != "mlflow.runName"}
        with _started(self._client, parent.info.experiment_id, name, tags | {"mlflow.parentRunId": self.id}) as run:
            yield run

    def register(self, model_name: str, folder: Path, after: int) -> int:
        """Logs the model in `folder` as a pyfunc model, and returns its version in the registry.

        That is above `after`, the home's highest version, even in a registry that the home has only now turned to.
        """
        with _as_default(self._client), mlflow.start_run(self.id):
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
            while True:
                registered = self._client.create_model_version(
                    model_name, logged.model_uri, self.id, model_id=logged.model_id
                )
                if int(registered.version) > after:
                    return int(registered.version)
                self._client.delete_model_version(model_name, registered.version)


class Tracker:
    """A model is known by its run: another home may use the same registry, and this one may have used another."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._home = workspace, workspace.home
        self._client = open_store(workspace.home)

    @contextmanager
    def run(self, experiment: str, name: str, started_at: datetime | None = None) -> Iterator[Run]:
        """It holds its settings, and links to the Prefect run that it is part of, which links back."""
        settings, simulated = self._workspace.settings, self._workspace.is_simulated
        tags, notes = {"data": "simulated" if simulated else "real", **code_version()}, []
        if page := this_runs_page():
            tags["prefect_run"] = page
            notes.append(f"Made by [this Prefect run]({page}).")
        experiment_id, started_at = self._experiment_id(experiment), started_at or self._workspace.now()
        with _started(self._client, experiment_id, _labelled(name, simulated), tags, started_at) as run:
            notes += [f"`newsvane run repeat {run.id}` repeats it."] * (experiment in REPEATABLE)
            self._client.set_tag(run.id, "mlflow.note.content", " ".join(notes))
            run.log_json(SETTINGS_FILE, settings.model_dump(mode="json", include=LOGGED_SECTIONS))
            if ui := (running_service(self._home) or usual_addresses(self._home, settings.service)).mlflow_ui:
                link_from_this_run(mlflow_page(ui, f"experiments/{experiment_id}/runs/{run.id}"), f"MLflow: {name}")
            yield run

    def record(self, run_id: str) -> Record | None:
        if not (run_id.isalnum() and self.finished_run(run_id)):
            return None
        run, settings = self._client.get_run(run_id), {}
        if SETTINGS_FILE in (file.path for file in self._client.list_artifacts(run_id)):
            with tempfile.TemporaryDirectory() as folder:
                settings = json.loads(Path(self._client.download_artifacts(run_id, SETTINGS_FILE, folder)).read_bytes())
        experiment = self._client.get_experiment(run.info.experiment_id).name
        return Record(run_id, experiment, run.info.run_name, run.data.params, run.data.metrics, settings)

    def finished_run(self, run_id: str) -> Run | None:
        try:
            return Run(self._client, self._client.get_run(run_id).info.run_id)
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            return None

    def run_named(self, experiment: str, name: str) -> Run | None:
        named = f"attributes.run_name = '{_labelled(name, self._workspace.is_simulated)}'"
        found = self._client.search_runs([self._experiment_id(experiment)], named, max_results=1)
        return self.finished_run(found[0].info.run_id) if found else None

    def aliased_run(self, model_name: str, alias: str) -> str | None:
        for model in self._client.search_registered_models(f"name = '{model_name}'"):
            if alias in model.aliases:
                return self._client.get_model_version(model_name, model.aliases[alias]).run_id
        return None

    def set_alias(self, model_name: str, alias: str, run_id: str) -> None:
        for registered in self._versions(model_name, run_id):
            self._client.set_registered_model_alias(model_name, alias, registered.version)

    def was_deleted(self, model_name: str, run_id: str) -> bool:
        """Whether the user has taken that run's model out of this registry."""
        return not self._versions(model_name, run_id) and self.finished_run(run_id) is not None

    def _versions(self, model_name: str, run_id: str) -> list[ModelVersion]:
        return self._client.search_model_versions(f"name = '{model_name}' AND run_id = '{run_id}'")

    def _experiment_id(self, name: str) -> str:
        experiment = self._client.get_experiment_by_name(name)
        if experiment is None:
            is_served = self._home.tracking_uri.startswith(("http", "databricks"))
            location = None if is_served else f"{artifact_root(self._home)}/{name}"
            return self._client.create_experiment(
                name, location, EXPERIMENT_TAGS | {"mlflow.note.content": PURPOSES[name]}
            )
        if experiment.lifecycle_stage == "deleted":  # MLflow keeps the name of an experiment deleted in its UI.
            self._client.restore_experiment(experiment.experiment_id)
        return str(experiment.experiment_id)


@contextmanager
def _started(
    client: MlflowClient, experiment_id: str, name: str, tags: dict[str, str], started_at: datetime | None = None
) -> Iterator[Run]:
    start_time = int(started_at.timestamp() * 1000) if started_at else None
    run_id = client.create_run(experiment_id, start_time, tags, name).info.run_id
    try:
        yield Run(client, run_id)
    except BaseException:
        client.set_terminated(run_id, "FAILED")
        raise
    client.set_terminated(run_id)


@contextmanager
def _as_default(client: MlflowClient) -> Iterator[None]:
    """Models are logged only through MLflow's global store, and setting that also sets the user's variable."""
    users_own = os.environ.get("MLFLOW_TRACKING_URI")
    mlflow.set_tracking_uri(client.tracking_uri)
    try:
        yield
    finally:
        mlflow.set_tracking_uri(users_own)  # type: ignore[arg-type]


def _labelled(name: str, simulated: bool) -> str:
    return f"{name} (simulated)" if simulated else name


def _metric(name: str, value: float, step: int) -> Metric:
    return Metric(name, float(value), int(time.time() * 1000), step)
