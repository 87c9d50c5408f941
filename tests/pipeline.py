"""The steps of `daily` without Prefect, for tests that run many days."""

import os
from unittest.mock import patch

import mlflow
from mlflow import MlflowClient

from storage.home import open_home
from storage.workspace import Workspace
from tasks.features.step import update_features
from tasks.features.text_models import TextModels
from tasks.training.predictions import predict_through
from tasks.training.promotion import follow_aliases
from tasks.training.step import ensure_champion, retrain

LEDGER = "SELECT ticker, day, p_up, log_volatility, position FROM predictions ORDER BY day, ticker"


def registry(workspace):
    return MlflowClient(workspace.home.tracking_uri, workspace.home.tracking_uri)


def logged_runs(workspace, *experiments):
    client = registry(workspace)
    ids = [one.experiment_id for one in client.search_experiments() if one.name in experiments or not experiments]
    return client.search_runs(ids)


def served_model(workspace, name):
    with patch.dict(os.environ, MLFLOW_TRACKING_URI=workspace.home.tracking_uri):
        return mlflow.pyfunc.load_model(f"models:/{name}@champion")


def aliases(workspace):
    found = registry(workspace).get_registered_model("thanet").aliases
    return {alias: int(version) for alias, version in found.items()}


def run_day(workspace, as_of, unfetched=frozenset()):
    """Returns the results of training and of predicting."""
    models = TextModels(workspace)
    update_features(workspace, models, as_of)
    return ensure_champion(workspace, models, as_of), predict_through(workspace, models, as_of, unfetched)


def run_day_and_retrain(workspace, as_of):
    """Returns the result of retraining."""
    follow_aliases(workspace, as_of)
    run_day(workspace, as_of)
    return retrain(workspace, TextModels(workspace), as_of)


def run_day_in(folder, settings, as_of):
    """For a process of its own."""
    run_day(Workspace(open_home(folder), settings), as_of)
