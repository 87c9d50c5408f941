"""From settings to what a training of the classifier is handed."""

import json
from dataclasses import fields

from pydantic import TypeAdapter

from models.classifier.fit import Setup
from models.classifier.recipe import Recipe
from models.errors import ModelError
from models.text.checkpoint import CONFIG, Checkpoint, resolve_checkpoint
from storage.errors import NewsvaneError
from storage.labels import company_names
from storage.settings import TextTraining
from storage.workspace import Workspace
from tasks.device import announced_device
from tasks.ingest.alphavantage.replies import TOPICS

BASE_WIDTH, BASE_LEARNING_RATE = 768, 5e-5


def starting_encoder(settings: TextTraining) -> Checkpoint:
    try:
        return resolve_checkpoint(settings.encoder)
    except ModelError as error:
        raise NewsvaneError(
            f"{error} The setting is text.encoder; it takes any hub id or folder, "
            'such as "google-bert/bert-base-uncased".'
        ) from error


def make_setup(workspace: Workspace, settings: TextTraining, start: Checkpoint) -> Setup:
    chosen = {field.name: getattr(settings, field.name) for field in fields(Recipe)}
    chosen["learning_rate"] = settings.learning_rate or _usual_learning_rate(start)
    with workspace.warehouse.read() as connection:
        names = company_names(connection)
    device, checkpoints = announced_device(workspace), workspace.home.folder("checkpoints")
    return Setup(start, TypeAdapter(Recipe).validate_python(chosen), TOPICS, names, device, checkpoints)


def _usual_learning_rate(start: Checkpoint) -> float:
    """A narrower encoder wants larger steps."""
    config = json.loads((start.folder / CONFIG).read_bytes())
    width = config.get("hidden_size") or config.get("dim") or BASE_WIDTH
    return float(f"{min(BASE_LEARNING_RATE * (BASE_WIDTH / width) ** 1.5, 1e-3):.2g}")
