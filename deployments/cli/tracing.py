"""`newsvane explain signal`: from a prediction or a trade back to its articles."""

from typing import Annotated

import typer

from deployments.cli.common import HomeOption, JsonOption, enter_home, open_warehouse, open_workspace
from deployments.cli.output import print_json, print_parts
from deployments.cli.reading import DayOption, predicted_day
from storage.errors import NewsvaneError, UsageError
from storage.home import Home
from storage.tickers import normalise_ticker

app = typer.Typer(rich_markup_mode=None)

EVERY_TEXT = 10**6


@app.command()
def signal(
    context: typer.Context,
    ticker: Annotated[str, typer.Argument(metavar="TICKER")],
    day: DayOption = None,
    walk_forward: Annotated[
        str | None, typer.Option(metavar="NAME", help="A prediction of this walk-forward, which its result names.")
    ] = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the days and articles behind a prediction, its trades, the sample's complexity, and its model."""
    from storage.news import holds_simulated_news
    from storage.signals import days_behind, prediction_record, sample_complexity, texts_behind, use_weights

    opened, ticker = enter_home(context, home), normalise_ticker(ticker)
    ledger = _walk_forward(opened, walk_forward) if walk_forward else opened
    with open_warehouse(ledger).read() as connection:
        wanted = day.date() if day else predicted_day(connection, None)
        if not (record := prediction_record(connection, ticker, wanted)):
            raise NewsvaneError(f"{ticker} was not predicted on {wanted}. `newsvane signals` lists those that were.")
    weights = None
    if walk_forward or record["kind"] == "held out":
        from tasks.training.attention import weigh_again

        workspace = open_workspace(context, home)
        apart = workspace.experiment(ledger.root) if walk_forward else workspace
        weights = weigh_again(apart, record["model"]["version"], ticker, wanted)
    with open_warehouse(opened).read() as connection:
        if weights is not None:
            use_weights(connection, weights)
        days, articles = days_behind(connection, wanted, ticker), texts_behind(connection, wanted, [ticker], EVERY_TEXT)
        complexity, simulated = sample_complexity(connection, ticker, wanted), holds_simulated_news(connection)
    if as_json:
        print_json(record | {"complexity": complexity, "days": days, "articles": articles, "simulated": simulated})
        return
    parts = {"Trades": record.pop("trades"), "Complexity": [complexity], "Model": [record.pop("model")], "Days": days}
    shown = [{name: row[name] for name in ("weight", "sentiment", "published_at", "title")} for row in articles]
    print_parts({"Prediction": [record], **parts, "Articles, by weight": shown}, simulated)


def _walk_forward(home: Home, name: str) -> Home:
    folders = {folder.name: folder for folder in home.folder("experiments").iterdir()}
    if name not in folders:
        raise UsageError(f"There is no walk-forward {name}. This home has: {', '.join(sorted(folders)) or 'none'}.")
    return Home(folders[name])
