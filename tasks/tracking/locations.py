"""Where a home keeps MLflow's artifacts, and mending the paths to them when the home has moved."""

import sqlite3
from contextlib import closing

from storage.home import Home

# Where MLflow keeps absolute paths.
LOCATIONS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
}
ARTIFACTS = "/mlflow/artifacts/"


def artifact_root(home: Home) -> str:
    return (home.folder("mlflow") / "artifacts").as_uri()


def follow_the_home(home: Home) -> None:
    """After a home was restored, moved or copied, points its runs and models at their files in the new place."""
    if not (file := home.folder("mlflow") / "mlflow.db").exists():
        return
    with closing(sqlite3.connect(file, timeout=60)) as database, database:
        places = {
            place.rpartition(ARTIFACTS)[0] for (place,) in database.execute("SELECT artifact_location FROM experiments")
        }
        for old in places - {"", home.root.as_uri()}:
            moved = {"old": old + ARTIFACTS, "new": f"{artifact_root(home)}/"}
            for table, column in LOCATIONS.items():
                database.execute(
                    f"UPDATE {table} SET {column} = replace({column}, :old, :new) WHERE instr({column}, :old) = 1",
                    moved,
                )
