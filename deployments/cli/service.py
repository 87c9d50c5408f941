"""The commands that start things: `up` and `demo`; and `doctor`, which says what would stop them."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from deployments.cli.common import HomeOption, JsonOption, chosen_home, enter_home
from deployments.cli.output import plain, print_json, show_run
from deployments.environment import prepare_environment
from storage.errors import NewsvaneError

if TYPE_CHECKING:
    from storage.addresses import Addresses

app = typer.Typer(rich_markup_mode=None)

Port = Annotated[
    int | None, typer.Option(min=0, max=65535, metavar="PORT", help="Default: the setting. 0: any free one.")
]


@app.command()
def up(
    context: typer.Context,
    host: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Any but loopback needs NEWSVANE_PASSWORD.")
    ] = None,
    prefect_port: Port = None,
    mlflow_port: Port = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Start Prefect, MLflow, a worker and the schedules, and keep them running until Ctrl-C."""
    from deployments.service.up import run_service
    from storage.addresses import mlflow_page
    from storage.settings import load_settings

    opened = enter_home(context, home)
    options = {"HOST": host, "PREFECT_PORT": prefect_port, "MLFLOW_PORT": mlflow_port}
    os.environ.update({f"NEWSVANE_SERVICE__{name}": str(value) for name, value in options.items() if value is not None})

    def announce(addresses: "Addresses") -> None:
        if as_json:
            print_json({"prefect": addresses.prefect_ui, "mlflow": addresses.mlflow_ui or None})
        else:
            print(f"Prefect  {addresses.prefect_ui}/deployments")
            print("MLflow  ", mlflow_page(addresses.mlflow_ui, "experiments") if addresses.mlflow_ui else "your own")
            print("newsvane is up. Ctrl-C stops it.")
        sys.stdout.flush()

    run_service(opened, load_settings(opened).service, announce)


@app.command()
def demo(
    context: typer.Context,
    ui: Annotated[bool, typer.Option("--ui", help="Then start `up` on the demo's home.")] = False,
    prefect_port: Port = None,
    mlflow_port: Port = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run the whole pipeline on a simulated market, in a home of its own. Needs no key and no GPU."""
    from deployments.demo import demo_home, run_demo

    opened = demo_home(chosen_home(context, home))
    if ui:  # In a process of its own, so that `up` does not hold its models and its temporary server.
        command = [
            sys.executable,
            "-P",
            "-m",
            "deployments.cli",
            "demo",
            "--home",
            str(opened.root),
            *["--json"] * as_json,
        ]
        if status := subprocess.run(command).returncode:
            raise typer.Exit(status)
        up(context, None, prefect_port, mlflow_port, opened.root, as_json)
        return
    prepare_environment(opened)
    show_run(lambda: run_demo(opened), as_json)
    if not as_json:
        program = "newsvane" if shutil.which("newsvane") else str(Path(sys.executable).with_name("newsvane"))
        start = shlex.join([program, "--home", str(opened.root)])
        print(
            "\nWhere to look next",
            f"The morning report, in {opened.folder('reports')}",
            f"{start} demo --ui",
            f"{start} explain signal SIMA",
            f"{start} status",
            f'{start} sql "FROM sentiment_daily ORDER BY day DESC LIMIT 12"',
            f'{start} sql "SELECT rule, reason FROM quarantine"',
            f'{start} classify "SIMA cloud profits surged in strong quarter for Asia"',
            "For real data, start with `newsvane init --tickers AAPL,MSFT` or `newsvane import --help`.",
            sep="\n  ",
        )


@app.command()
def doctor(context: typer.Context, home: HomeOption = None, as_json: JsonOption = False) -> None:
    """Check the settings, the key, the models, the disk, the clock, the GPU and the ports."""
    from deployments.doctor import examine

    findings = examine(enter_home(context, home))
    if as_json:
        print_json(findings)
    else:
        for one in findings:
            print(f"{'ok' if one.ok else 'FAULT':5}  {one.check:9}  {plain(one.detail)}")
    if faults := [one.check for one in findings if not one.ok]:
        raise NewsvaneError(f"To mend: {', '.join(faults)}.")
