"""`python -m deployments.simulation` serves a simulated market, or saved replies, until Ctrl-C."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from threading import Event
from typing import Annotated

import typer

from deployments.simulation.market import Market, MarketSpec, simulate
from deployments.simulation.server import StandIn
from deployments.simulation.sources import replay
from storage.clock import Clock
from storage.errors import NewsvaneError, UsageError


def main(
    folder: Annotated[Path | None, typer.Option("--replay", help="Serve the replies saved in this folder.")] = None,
    port: Annotated[int, typer.Option(help="The port on 127.0.0.1. 0 takes a free one.")] = 0,
) -> None:
    """Serve a simulated market, or saved replies, in Alpha Vantage's protocol."""
    try:
        with suppress(KeyboardInterrupt), StandIn(replay(folder) if folder else _market(), port=port) as server:
            typer.echo(_instructions(server))
            Event().wait()
    except NewsvaneError as error:
        typer.echo(error, err=True)
        raise typer.Exit(2 if isinstance(error, UsageError) else 1) from None


def _market() -> Market:
    clock = Clock("XNYS")
    last_day = clock.last_closed_day(datetime.now(UTC))
    return simulate(MarketSpec(8, 500, last_day, articles_per_day=2, signal=1, seed=0, splits=2, bad_share=0.01), clock)


def _instructions(server: StandIn) -> str:
    tickers = ",".join(server.source.tickers) if isinstance(server.source, Market) else "<tickers of the replies>"
    return (
        "Serving until Ctrl-C. Use a home of its own, so that this data stays apart from yours:\n\n"
        "export NEWSVANE_HOME=~/.newsvane-stand-in\n"
        f"export NEWSVANE_ALPHAVANTAGE__BASE_URL={server.url}\n"
        f"export ALPHAVANTAGE_API_KEY={server.key}\n"
        f"export NEWSVANE_MARKET__TICKERS={tickers}\n"
        "newsvane run ingest"
    )


if __name__ == "__main__":
    typer.run(main)
