"""The environment that Prefect, MLflow and the other libraries read when they are imported."""

import os
import secrets

from storage.home import Home

QUIET = {
    "DO_NOT_TRACK": "1",
    "GX_ANALYTICS_ENABLED": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_RECORD_ENV_VARS_IN_MODEL_LOGGING": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
}


def prepare_environment(home: Home) -> None:
    """Turns telemetry off and keeps Prefect's state in the home. What the user has set already is left alone."""
    wanted = QUIET | {
        # torch's idle threads would spin, and take the cores from any other run that wants them.
        "OMP_WAIT_POLICY": "PASSIVE",
        "PREFECT_HOME": str(home.root / "prefect"),
        "PREFECT_LOGGING_EXTRA_LOGGERS": "newsvane",
        "PREFECT_LOGGING_TO_API_WHEN_MISSING_FLOW": "ignore",
        # The command prints an expected error as a sentence; Prefect would add a traceback.
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    }
    if "PREFECT_API_URL" not in os.environ:
        wanted |= _temporary_server()
    for name, value in wanted.items():
        os.environ.setdefault(name, value)


def _temporary_server() -> dict[str, str]:
    """Prefect then starts a server for this one run. Without a password, any web page could drive it."""
    password = f"newsvane:{secrets.token_urlsafe()}"
    return {
        "PREFECT_SERVER_ALLOW_EPHEMERAL_MODE": "true",
        "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "300",
        "PREFECT_SERVER_API_AUTH_STRING": password,
        "PREFECT_API_AUTH_STRING": password,
    }
