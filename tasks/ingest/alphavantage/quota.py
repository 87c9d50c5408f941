"""The plan's limits, kept in a file so that every process of a home shares them and a restart forgets nothing."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import orjson
from filelock import FileLock

from storage.files import write_whole
from storage.settings import AlphaVantage
from tasks.ingest.alphavantage.notices import DailyLimit

FREE_CALLS_PER_DAY = 25
DAY_SECONDS = 86_400


def seconds_between_calls(settings: AlphaVantage) -> float:
    """The even spacing of the plan's rate. A free key is also held to one call a second."""
    return max(60 / settings.calls_per_minute, 1 if 0 < settings.calls_per_day <= FREE_CALLS_PER_DAY else 0)


@dataclass(frozen=True)
class _Ledger:
    last_call_at: float = 0  # Unix time.
    calls: int = 0  # On the UTC day of the last call.

    def calls_on_day_of(self, now: float) -> int:
        return self.calls if now // DAY_SECONDS == self.last_call_at // DAY_SECONDS else 0


class Quota:
    def __init__(self, folder: Path, settings: AlphaVantage, now: Callable[[], float] = time.time) -> None:
        self._file = folder / "alphavantage-quota.json"
        self._lock = FileLock(self._file.with_suffix(".lock"))
        self._budget = settings.calls_per_day
        self._spacing = seconds_between_calls(settings)
        self._now = now

    def take(self, sleep: Callable[[float], object] = time.sleep) -> None:
        """Waits for the next call's turn, then counts it. A wait that `sleep` ends by raising spends nothing."""
        while seconds := self._try_to_take():
            sleep(seconds)

    def used_today(self) -> int:
        """The calls made since midnight, UTC."""
        return self._read().calls_on_day_of(self._now())

    def _try_to_take(self) -> float:
        """Counts a call and returns 0, or returns the seconds until one is due."""
        with self._lock:
            ledger, now = self._read(), self._now()
            used, due_at = ledger.calls_on_day_of(now), ledger.last_call_at + self._spacing
            if 0 < self._budget <= used:
                raise DailyLimit(
                    f"Today's {self._budget} calls to Alpha Vantage are spent. Run again after midnight, UTC: what was "
                    "fetched is kept. If your plan allows more, raise alphavantage.calls_per_day."
                )
            if ledger.last_call_at <= now < due_at:  # A last call in the future means that the clock was set back.
                return due_at - now
            self._write(_Ledger(now, used + 1))
            return 0

    def _read(self) -> _Ledger:
        try:
            return _Ledger(**orjson.loads(self._file.read_bytes()))
        except (FileNotFoundError, orjson.JSONDecodeError):  # A power cut can empty it. The service counts too.
            return _Ledger()

    def _write(self, ledger: _Ledger) -> None:
        write_whole(self._file, orjson.dumps(ledger))
