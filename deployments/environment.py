"""The environment that Prefect, MLflow and the other libraries read when they are imported."""

import atexit
import gc
import os

from storage.home import Home

PASSWORD = "NEWSVANE_PASSWORD"
FOR_EVERY_RUN = {
    "DO_NOT_TRACK": "1",
    "GX_ANALYTICS_ENABLED": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_RECORD_ENV_VARS_IN_MODEL_LOGGING": "false",
    # torch's idle threads would spin for long, and take the cores from any other run that wants them. With no
    # spinning at all, waking them for each small operation doubles the time of a training.
    "GOMP_SPINCOUNT": "10000",
    "OMP_WAIT_POLICY": "PASSIVE",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_LOGGING_EXTRA_LOGGERS": "newsvane",
    "PREFECT_LOGGING_TO_API_WHEN_MISSING_FLOW": "ignore",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "RAY_USAGE_STATS_ENABLED": "0",
}


def prepare_environment(home: Home) -> None:
    """Turns telemetry off and keeps Prefect's state in the home. What the user has set already is left alone."""
    wanted = FOR_EVERY_RUN | {
        "PREFECT_HOME": str(home.root / "prefect"),
        # The command prints an expected error as a sentence; Prefect would add a traceback.
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    }
    for name, value in wanted.items():
        os.environ.setdefault(name, value)


def collect_garbage_rarely() -> None:
    """The libraries' imports and parsed JSON are millions of lasting objects, which Python would keep rescanning."""
    gc.set_threshold(200_000, 20, 20)
    atexit.register(gc.freeze)
