"""The folder that holds all state."""

import os
from dataclasses import dataclass
from pathlib import Path

from storage.errors import UsageError


@dataclass(frozen=True)
class Home:
    root: Path

    @property
    def settings_file(self) -> Path:
        return self.root / "newsvane.toml"

    @property
    def warehouse_file(self) -> Path:
        return self.root / "warehouse.duckdb"

    @property
    def tracking_uri(self) -> str:
        return os.environ.get("MLFLOW_TRACKING_URI") or self.own_tracking_uri

    @property
    def own_tracking_uri(self) -> str:
        return f"sqlite:///{self.folder('mlflow') / 'mlflow.db'}"

    def network_folder(self, run_id: str) -> Path:
        """The weights that an MLflow run trained. Predictions read this copy, so they don't depend on MLflow."""
        return self.folder("networks") / run_id

    def folder(self, name: str) -> Path:
        """A subfolder such as `raw` or `snapshots`, made on first use."""
        path = self.root / name
        path.mkdir(exist_ok=True)
        return path


def open_home(given: Path | None = None) -> Home:
    """The folder given, else `NEWSVANE_HOME`, else `~/.newsvane`. It is made if it is missing."""
    root = Path(given or os.environ.get("NEWSVANE_HOME") or "~/.newsvane").expanduser().resolve()
    try:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"{root} can't be the home folder ({error.strerror}). Choose another with --home.") from error
    return Home(root)
