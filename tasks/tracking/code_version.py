"""Which code is running, as MLflow tags."""

import json
import shutil
import subprocess
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

SOURCE = Path(__file__).parents[2]


@cache
def code_version() -> dict[str, str]:
    """The release and, for a checkout or an install from git, the commit. `-dirty` marks uncommitted changes."""
    installed = distribution("newsvane")
    commit = json.loads(installed.read_text("direct_url.json") or "{}").get("vcs_info", {}).get("commit_id")
    if (SOURCE / ".git").exists() and shutil.which("git"):
        describe = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        commit = subprocess.run(describe, cwd=SOURCE, capture_output=True, text=True).stdout.strip()
    tags = {"newsvane_version": installed.version, "mlflow.source.name": "newsvane", "mlflow.source.type": "LOCAL"}
    return tags | ({"mlflow.source.git.commit": commit} if commit else {})
