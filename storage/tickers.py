"""One spelling for each ticker."""

import unicodedata


def normalise_ticker(text: str) -> str:
    """`aapl`, ` AAPL`, `$AAPL` and the same in full-width letters are all `AAPL`."""
    return unicodedata.normalize("NFKC", text).strip().removeprefix("$").strip().upper()
