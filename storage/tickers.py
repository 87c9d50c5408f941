"""One spelling for each ticker."""


def normalise_ticker(text: str) -> str:
    """`aapl`, ` AAPL` and `$AAPL` are all `AAPL`."""
    return text.strip().removeprefix("$").strip().upper()
