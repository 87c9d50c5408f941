import json
import logging
import os
import sys
from dataclasses import dataclass

import pytest

from deployments.cli.app import main


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def newsvane(tmp_path, monkeypatch, capsys, prefect_server):
    """Runs the command in this process, on a home under `tmp_path`, with Prefect's real temporary server."""
    monkeypatch.setattr(os, "environ", os.environ | {"NEWSVANE_HOME": str(tmp_path / "home")})
    monkeypatch.setattr("deployments.demo.USERS_OWN", ())
    log = logging.getLogger("newsvane")
    monkeypatch.setattr(log, "propagate", log.propagate)
    handlers = list(log.handlers)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["newsvane", *map(str, arguments)])
        with pytest.raises(SystemExit) as exited:
            main()
        log.handlers[:] = handlers
        return Outcome(exited.value.code, *capsys.readouterr())

    return run
