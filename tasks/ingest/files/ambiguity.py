"""How a file writes dates or numbers, decided from the values that can be read in only one way."""

from collections.abc import Mapping

from storage.errors import NewsvaneError
from tasks.ingest.files.cells import quoted

CLEAR_LEAD = 3  # A stray value is a bad row. More than one against every three is a file written in two ways.


def settle(option: str, votes: Mapping[str, int], example: tuple[int, str]) -> str:
    """The choice that the votes make clear. `example` is a row and a value that depends on it."""
    behind, ahead = sorted(votes, key=votes.__getitem__)
    if votes[ahead] and votes[ahead] >= CLEAR_LEAD * votes[behind]:
        return ahead
    cause = "the file is written in both ways" if votes[ahead] else "nothing in the file says which is meant"
    choices = " or ".join(f"{option} {choice}" for choice in votes)
    raise NewsvaneError(f"Row {example[0]} has {quoted(example[1])}, which is ambiguous: {cause}. Give {choices}.")
