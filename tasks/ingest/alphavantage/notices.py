"""What Alpha Vantage says in place of data. It comes as HTTP 200, and only its wording tells one kind from another."""

import re
from enum import StrEnum
from typing import Any

from storage.errors import NewsvaneError

NOTICE_FIELDS = ("Information", "Note", "Error Message")


class DailyLimit(NewsvaneError):
    """The day's calls are spent."""


class PaidPlanNeeded(NewsvaneError):
    """The key's plan does not cover the call."""


class BadKey(NewsvaneError):
    """The key is missing or refused."""


class BadSymbol(NewsvaneError):
    """The service does not know one symbol. The others can still be fetched."""


class Unavailable(NewsvaneError):
    """The service gave no usable reply."""


class UnknownNotice(NewsvaneError):
    """The service said something that is neither data nor a notice that we know."""


class Meaning(StrEnum):
    SLOW_DOWN = "slow_down"
    DAILY_LIMIT = "daily_limit"
    NEEDS_PAID_PLAN = "needs_paid_plan"
    BAD_KEY = "bad_key"
    BAD_SYMBOL = "bad_symbol"
    EMPTY = "empty"
    UNKNOWN = "unknown"


# The first match wins: a slow-down also mentions the daily limit, and both advertise the premium endpoints.
PHRASES = {
    Meaning.SLOW_DOWN: r"per second|per minute|burst pattern|minute-level|spreading out",
    Meaning.DAILY_LIMIT: r"(requests|calls) per day|daily rate limit",
    Meaning.NEEDS_PAID_PLAN: r"is a premium",
    Meaning.BAD_KEY: r"purposes only|api ?key is (invalid|missing)|invalid api ?key",
    Meaning.BAD_SYMBOL: r"invalid (inputs|api call|ticker)",
    Meaning.EMPTY: r"no articles found",
}


def notice_in(reply: dict[str, Any]) -> str | None:
    return next((str(reply[field]) for field in NOTICE_FIELDS if field in reply), None)


def classify(notice: str) -> Meaning:
    return next((meaning for meaning, words in PHRASES.items() if re.search(words, notice, re.I)), Meaning.UNKNOWN)


def error_for(notice: str, call: str) -> NewsvaneError:
    """The error for a notice that trying again won't cure. `call` names the request, as in "SPLITS for IBM"."""
    said = f'Alpha Vantage answered {call} with "{notice}"'
    match classify(notice):
        case Meaning.DAILY_LIMIT:
            return DailyLimit(
                f"The key's calls for today are spent. Run again tomorrow: what was fetched is kept. {said}"
            )
        case Meaning.NEEDS_PAID_PLAN:
            return PaidPlanNeeded(
                f"{call} needs a paid Alpha Vantage key. A free key gets 25 calls a day and the last 100 unadjusted "
                "bars of a ticker, but no news, adjusted prices or full history. Use a paid key, or set "
                'alphavantage.prices = "recent", alphavantage.news = false and alphavantage.calls_per_day = 25, '
                "and load news with `newsvane import news`."
            )
        case Meaning.BAD_KEY:
            return BadKey(f"The key was refused. Set ALPHAVANTAGE_API_KEY to a key of your own. {said}")
        case Meaning.BAD_SYMBOL:
            return BadSymbol(
                f"The symbol was refused. Correct its news_symbol or price_symbol in market.tickers. {said}"
            )
        case _:
            return UnknownNotice(
                f"{said}, which newsvane does not recognise. Do as it says, or check alphavantage.base_url."
            )
