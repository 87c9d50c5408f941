import atexit
import os
import socket
import tempfile
from pathlib import Path

import pytest

from deployments.environment import prepare_environment
from storage.home import Home

# The libraries read the environment when they are imported, so this can't wait for a fixture.
for variable in list(os.environ):
    if variable.startswith(("NEWSVANE_", "PREFECT_", "MLFLOW_", "ALPHAVANTAGE_")) and variable != "NEWSVANE_TEST_DATA":
        del os.environ[variable]
_STATE = tempfile.TemporaryDirectory(prefix="newsvane-tests-", ignore_cleanup_errors=True)
os.environ["NEWSVANE_HOME"] = str(Path(_STATE.name) / "default-home")
prepare_environment(Home(Path(_STATE.name)))
_PREFECT_PORT = socket.create_server(("127.0.0.1", 0))
os.environ["PREFECT_API_URL"] = f"http://127.0.0.1:{_PREFECT_PORT.getsockname()[1]}/api"
os.environ["PREFECT_UI_URL"] = os.environ["PREFECT_API_URL"].removesuffix("/api")


@pytest.fixture(scope="session")
def prefect_server():
    """A real one, for the flows that tests run in this process."""
    from deployments.service.process import Part
    from deployments.service.servers import answers

    part = Part("temporary-prefect", Home(Path(_STATE.name)), _PREFECT_PORT)
    atexit.register(part.stop)  # Later than the session's end, when Prefect has sent its last events.
    part.wait_until(lambda: answers(f"{os.environ['PREFECT_API_URL']}/health"))


@pytest.fixture
def open_workspace(tmp_path):
    """Opens a home under `tmp_path` with the settings given. Opening it again keeps its data."""
    from tests.builders import workspace_in

    return lambda name="home", **settings: workspace_in(tmp_path / name, **settings)


@pytest.fixture
def workspace(open_workspace):
    return open_workspace()


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    from deployments.simulation.market import WORDS
    from tests.tiny_models import build_encoder

    return str(build_encoder(tmp_path_factory.mktemp("encoder"), words=WORDS))


@pytest.fixture(scope="session")
def attuned_encoder(tmp_path_factory):
    """Like a pretrained encoder, it puts words of one tone near each other."""
    from deployments.simulation.stories import TONE_OF_WORD
    from tests.tiny_models import attune, build_encoder

    return str(attune(build_encoder(tmp_path_factory.mktemp("attuned"), words=TONE_OF_WORD), TONE_OF_WORD))


@pytest.fixture(scope="session")
def real_data():
    if not (folder := os.environ.get("NEWSVANE_TEST_DATA")):
        pytest.skip("NEWSVANE_TEST_DATA names no folder of real data")
    return Path(folder).resolve()
