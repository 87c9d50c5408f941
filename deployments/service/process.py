"""One part of the service, as a process that can be watched, restarted and stopped with all that it started."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from storage.errors import NewsvaneError, UsageError
from storage.home import Home

POOL = "newsvane"
READY = "The worker is ready."
SECONDS_TO_START = 300
SECONDS_TO_STOP = 10


class Part:
    """Its listening socket stays with this process, so a restart keeps the port and callers wait instead of failing."""

    def __init__(
        self, name: str, home: Home, listener: socket.socket | None = None, environment: Mapping[str, str] | None = None
    ) -> None:
        self.name, self.log_file = name, home.folder("logs") / f"{name}.log"
        self._sockets = [listener.fileno()] if listener else []
        self._environment = {**os.environ, "NEWSVANE_HOME": str(home.root), **(environment or {})}
        self._environment["PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"] = "WARNING"
        self.log_file.write_bytes(b"")
        self.start()

    def start(self) -> None:
        with self.log_file.open("ab") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "deployments.service.parts", self.name, *map(str, self._sockets)],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=self._sockets,
                cwd=self.log_file.parent,
                env=self._environment,
                start_new_session=True,
            )

    def wait_until(self, is_ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + SECONDS_TO_START
        while not is_ready():
            if self.process.poll():
                raise self._failure()
            if time.monotonic() > deadline:
                raise NewsvaneError(f"{self.name} was not ready in {SECONDS_TO_START} s. See {self.log_file}.")
            time.sleep(0.1)

    def stop(self) -> None:
        deadline = time.monotonic() + SECONDS_TO_STOP
        # Until the whole group is gone: a run that is told to stop still has to tell the server.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGTERM)
            while time.monotonic() < deadline:
                self.process.poll()
                os.killpg(self.process.pid, 0)
                time.sleep(0.05)
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()

    def _failure(self) -> NewsvaneError:
        last_line = self.log_file.read_text(errors="replace").strip().rpartition("\n")[2]
        if self.process.returncode == 2:
            return UsageError(last_line)
        return NewsvaneError(f"{self.name} could not start: {last_line} The rest is in {self.log_file}.")
