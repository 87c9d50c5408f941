"""The entry point: the commands, where messages go, and what each kind of failure exits with."""

import logging
import shlex
import sys
from typing import Annotated

import typer

from deployments.cli import imports, reading, run, texts
from deployments.cli.common import HomeOption, JsonOption, chosen_home
from deployments.cli.output import plain, show_run
from deployments.environment import prepare_environment
from storage.errors import NewsvaneError, UsageError
from storage.home import open_home

# Typer's own tracebacks would print local variables, and with them the key.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.add_typer(imports.app, name="import")
app.add_typer(run.app, name="run")
app.add_typer(reading.app)
app.add_typer(texts.app)
texts.explain.add_typer(reading.explain)
app.add_typer(texts.explain, name="explain")


@app.callback()
def root(context: typer.Context, home: HomeOption = None) -> None:
    """Financial news and prices in; validated data, trained models and honest daily backtests out."""
    context.obj = home


@app.command()
def init(
    context: typer.Context,
    tickers: Annotated[str, typer.Option(metavar="A,B", help="The watchlist.")] = "",
    home: HomeOption = None,
) -> None:
    """Write a commented newsvane.toml into the home folder."""
    from storage.settings_file import write_settings_file

    opened = open_home(chosen_home(context, home))
    write_settings_file(opened, [ticker for ticker in tickers.split(",") if ticker.strip()])
    print(f"Wrote {opened.settings_file}")


@app.command()
def demo(context: typer.Context, home: HomeOption = None, as_json: JsonOption = False) -> None:
    """Run the whole pipeline on a simulated market, in a home of its own. Needs no key and no GPU."""
    from deployments.demo import demo_home, run_demo

    opened = demo_home(chosen_home(context, home))
    prepare_environment(opened)
    show_run(lambda: run_demo(opened), as_json)
    if not as_json:
        command = f"newsvane --home {shlex.quote(str(opened.root))}"
        print(
            "\nWhere to look next",
            f"The morning report, in {opened.folder('reports')}",
            f"{command} explain signal SIMA",
            f"{command} status",
            f'{command} sql "FROM sentiment_daily ORDER BY day DESC LIMIT 12"',
            f'{command} sql "SELECT rule, reason FROM quarantine"',
            f'{command} classify "SIMA cloud profits surged in strong quarter for Asia"',
            f"mlflow server --workers 1 --backend-store-uri {shlex.quote(opened.tracking_uri)}",
            "For real data, start with `newsvane init --tickers AAPL,MSFT` or `newsvane import --help`.",
            sep="\n  ",
        )


def main() -> None:
    log = logging.getLogger("newsvane")
    log.setLevel(logging.INFO)
    log.addHandler(logging.StreamHandler())
    log.propagate = False
    try:
        app()
    except (NewsvaneError, OSError) as error:
        print(*map(plain, str(error).splitlines()), sep="\n", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
