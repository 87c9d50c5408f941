"""Opening MLflow's store: the user's own, or a SQLite file in the home."""

import logging

from filelock import FileLock
from mlflow.tracking import MlflowClient

from storage.home import Home
from tasks.tracking.locations import follow_the_home


def open_store(home: Home) -> MlflowClient:
    logging.getLogger("mlflow").setLevel(logging.WARNING)
    # The first client builds MLflow's tables, which two processes must not do at once.
    with FileLock(home.folder("locks") / "mlflow.lock"):
        client = MlflowClient(home.tracking_uri, home.tracking_uri)
        follow_the_home(home)
    return client
