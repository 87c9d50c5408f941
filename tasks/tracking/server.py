"""MLflow's UI and API for a home, as one small process."""

import os
from typing import TYPE_CHECKING

from storage.home import Home
from tasks.tracking.locations import artifact_root
from tasks.tracking.store import open_store

if TYPE_CHECKING:
    from starlette.types import ASGIApp


def ui_app(home: Home) -> "ASGIApp":
    """It has no defence against other origins. MLflow's own trusts any page on localhost, so the caller adds one."""
    open_store(home)
    os.environ.update(
        MLFLOW_ENABLE_AI_GATEWAY="false",
        MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false",
        MLFLOW_SERVER_DISABLE_SECURITY_MIDDLEWARE="true",
    )
    from mlflow.server import constants

    os.environ[constants.BACKEND_STORE_URI_ENV_VAR] = os.environ[constants.REGISTRY_STORE_URI_ENV_VAR] = (
        home.own_tracking_uri
    )
    os.environ[constants.ARTIFACT_ROOT_ENV_VAR] = artifact_root(home)
    from mlflow.server.fastapi_app import create_fastapi_app

    app: ASGIApp = create_fastapi_app()
    return app
