"""The text model that serves."""

from datetime import date
from typing import TYPE_CHECKING

from storage.errors import NewsvaneError
from storage.labels import company_names
from storage.text_models import TextModel, text_champion
from storage.workspace import Workspace
from tasks.device import announced_device

if TYPE_CHECKING:
    from models.classifier.classifier import Classifier


def required_champion(workspace: Workspace, day: date = date.max) -> TextModel:
    with workspace.warehouse.read() as connection:
        if champion := text_champion(connection, day):
            return champion
    when, option = ("yet", "") if day == date.max else (f"on {day}", f" --as-of {day}")
    raise NewsvaneError(f"No text model serves {when}. Train one with `newsvane run train-text{option}`.")


def open_classifier(workspace: Workspace, model: TextModel) -> "Classifier":
    """It also knows the companies whose names were imported after its training."""
    from models.classifier.files import load_classifier

    classifier = load_classifier(workspace.home.network_folder(model.run_id), announced_device(workspace))
    with workspace.warehouse.read() as connection:
        names = company_names(connection)
    return classifier.knowing({symbol: names[symbol] for symbol in names.keys() - classifier.reader.directory.names})
