"""newsvane as it is installed for use: outside the checkout, and started among the user's own `models` and `tasks`."""

import subprocess
import sys
import sysconfig
import venv

import pytest

from tests.service.running import command, eventually, up

pytestmark = pytest.mark.long


def install(folder, source):
    """Into a new environment, which borrows the dependencies of this one."""
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin" / "python", "install", "--quiet", "--no-deps"]
    subprocess.run([*pip, source], check=True)
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return packages


def test_the_demo_and_the_service_work_from_a_wheel_and_git_installs_the_same(tmp_path, pytestconfig, tiny_encoder):
    checkout, work = pytestconfig.rootpath, tmp_path / "work"
    subprocess.run([sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", tmp_path, checkout], check=True)
    packages = install(tmp_path / "from-wheel", next(tmp_path.glob("*.whl")))
    (work / "models").mkdir(parents=True)
    for rival in ("tasks.py", "models/__init__.py"):
        (work / rival).write_text("raise SystemExit('the wrong one')")
    options = {"program": tmp_path / "from-wheel" / "bin" / "newsvane", "cwd": work, "PYTHONPATH": ""}
    small = {
        **dict.fromkeys(("NEWSVANE_FEATURES__ENCODER", "NEWSVANE_TEXT__ENCODER"), tiny_encoder),
        "NEWSVANE_TEXT__FROZEN_LAYERS": "1",
        "NEWSVANE_TRAINING__CURRICULUM": "none",
    }
    demo = command(tmp_path / "home", "demo", **options, **small)
    assert (demo.returncode, "Signals for" in demo.stdout) == (0, True), demo.stderr

    with up(tmp_path / "home" / "demo", "--prefect-port", "0", "--mlflow-port", "0", **options, **small) as service:
        deployment = service.deployment("backtest")
        assert str(tmp_path / "from-wheel") in deployment["job_variables"]["command"]
        service.api(f"deployments/{deployment['id']}/create_flow_run")
        assert (
            eventually(lambda: service.runs("backtest", "COMPLETED", "FAILED", "CRASHED"))[0]["state_type"]
            == "COMPLETED"
        )
    assert {path.name for path in work.iterdir()} == {"tasks.py", "models"}

    if (checkout / ".git").exists() and not subprocess.check_output(["git", "status", "--porcelain"], cwd=checkout):

        def shipped(folder):
            files = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
            return {path.relative_to(folder): path.read_bytes() for path in files if ".dist-info" not in str(path)}

        assert shipped(install(tmp_path / "from-git", f"git+{checkout.as_uri()}")) == shipped(packages)
