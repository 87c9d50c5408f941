"""Writing a first `newsvane.toml`, with every setting explained and shown at its default."""

import textwrap
from collections.abc import Sequence

import tomlkit
from pydantic import ValidationError

from storage.errors import UsageError
from storage.home import Home
from storage.settings import Market, Settings, describe_problems

HEADER = """\
# newsvane's settings. A line that starts with # shows the default; remove the # to change it.
# NEWSVANE_<SECTION>__<KEY> in the environment overrides this file.
"""


def write_settings_file(home: Home, tickers: Sequence[str]) -> None:
    try:
        watchlist = [entry.ticker for entry in Market.model_validate({"tickers": tickers}).tickers]
    except ValidationError as error:
        raise UsageError(describe_problems(error)) from error
    if home.settings_file.exists():
        raise UsageError(f"{home.settings_file} exists already. Edit it, or delete it to start again.")
    home.settings_file.write_text(
        HEADER + "".join(_section(name, watchlist) for name in Settings.model_fields), "utf-8"
    )


def _section(name: str, watchlist: list[str]) -> str:
    defaults = Settings.model_fields[name].default
    lines = ["", f"[{name}]"]
    for key, field in type(defaults).model_fields.items():
        lines += textwrap.wrap(field.description or "", 118, initial_indent="## ", subsequent_indent="## ")
        if field.examples:  # TOML can't say that a setting is unset, so there is no default to show.
            start, value = "## For example: ", field.examples[0]
        elif key == "tickers" and watchlist:
            start, value = "", watchlist
        else:
            start, value = "# ", getattr(defaults, key)
        lines.append(f"{start}{key} = {tomlkit.item(value).as_string() or '{}'}")
    return "\n".join(lines) + "\n"
