"""Servers that the user brings. Here they are those of another home's `up`, behind a password."""

import pytest
import requests

from tests.builders import value
from tests.service.running import BIN, command, eventually, parts_of, up

pytestmark = pytest.mark.long


def test_prefect_yaml_deploys_to_the_users_server_and_runs_go_to_their_mlflow(home, tmp_path, pytestconfig):
    theirs, secret = tmp_path / "theirs", ("anyone", "open: sesame")
    with up(theirs, "--prefect-port", "0", "--mlflow-port", "0", NEWSVANE_PASSWORD=secret[1]) as servers:
        assert requests.post(f"{servers.prefect}/api/deployments/filter").status_code == 401
        assert requests.get(servers.mlflow).status_code == 401
        own = {
            "PREFECT_API_URL": f"{servers.prefect}/api",
            "PREFECT_API_AUTH_STRING": secret[1],
            "PREFECT_HOME": str(tmp_path / "prefect"),
            "MLFLOW_TRACKING_URI": servers.mlflow,
            "MLFLOW_TRACKING_USERNAME": secret[0],
            "MLFLOW_TRACKING_PASSWORD": secret[1],
        }
        deployed = command(home.home.root, "deploy", "--all", program=BIN / "prefect", cwd=pytestconfig.rootpath, **own)
        assert deployed.stdout.count("successfully created") == 10, deployed.stdout
        ran = command(home.home.root, "run", "daily", "--as-of", "2024-06-27", **own)
        assert ran.returncode == 0, ran.stderr

        champion = f"{servers.mlflow}/api/2.0/mlflow/registered-models/alias?name=thanet&alias=champion"
        registered = requests.get(champion, auth=(secret[0], secret[1].encode())).json()["model_version"]
        assert registered["run_id"] == value(home, "SELECT run_id FROM trained_models")
        assert not (home.home.root / "mlflow" / "mlflow.db").exists()
        assert not (home.home.root / "prefect" / "prefect.db").exists()

        servers.process.kill()
        assert eventually(lambda: not parts_of(theirs), seconds=60)
