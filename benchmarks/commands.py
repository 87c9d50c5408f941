"""Running a program as a user does, in a process of its own."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

RSS_UNIT = 1 if sys.platform == "darwin" else 1024
# A child's peak memory starts at its parent's, so a small process stands between.
METER = (
    "import resource, subprocess, sys; status = subprocess.call(sys.argv[2:]); "
    "open(sys.argv[1], 'w').write(str(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)); sys.exit(status)"
)


@dataclass(frozen=True)
class Finished:
    output: Any
    """What it printed, as JSON."""
    gigabytes: float


def newsvane(home: Path, *arguments: object) -> Finished:
    return python("-m", "deployments.cli", "--home", home, *arguments, "--json")


def python(*arguments: object) -> Finished:
    """Without the user's own settings and servers."""
    own = ("NEWSVANE_", "PREFECT_", "MLFLOW_")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    with tempfile.NamedTemporaryFile("r") as peak:
        command = [sys.executable, "-c", METER, peak.name, sys.executable, *map(str, arguments)]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return Finished(json.loads(done.stdout), int(peak.read()) * RSS_UNIT / 1e9)
