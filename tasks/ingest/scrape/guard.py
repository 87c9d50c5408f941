"""Opens connections to public addresses only: a URL from a news feed must not reach the user's own network."""

import socket
import threading
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from tasks.ingest.scrape.status import NoBodyError, Status

NAT64 = ip_network("64:ff9b::/96")
GLOBAL_UNICAST = ip_network("2000::/3")
# `is_global` misses these, some of them only in older Pythons: protocol assignments, 6to4 relays, 6to4, documentation.
SPECIAL = tuple(map(ip_network, ("192.0.0.0/24", "192.88.99.0/24", "2002::/16", "3fff::/20")))


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if address in NAT64:  # How a host that has only IPv6 reaches IPv4 sites.
        return is_public(IPv4Address(address.packed[-4:]))
    if address.version == 6 and address not in GLOBAL_UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in block for block in SPECIAL)


def is_allowed(address: str, allow_loopback: bool) -> bool:
    parsed = ip_address(address)
    return is_public(parsed) or (allow_loopback and parsed.is_loopback)


class Line:
    """The connection of one request. Any thread can cut it, which ends a read that a slow server keeps alive."""

    def __init__(self, allow_loopback: bool) -> None:
        self.is_cut = False
        self._allow_loopback = allow_loopback
        self._lock = threading.Lock()
        self._handles: list[socket.socket] = []

    def connect(self, host: str, port: int, seconds: float) -> socket.socket:
        """Resolves the name once and connects to the very addresses checked, so that DNS cannot change its answer."""
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        for *_, address in found:
            if not is_allowed(str(address[0]), self._allow_loopback):
                raise NoBodyError(Status.REFUSED, f"{host} is at {address[0]}, which is not a public address")
        for family, *_, address in found[:-1]:
            with suppress(OSError):  # A dead address gets a share of the time, so that the next one has a chance.
                return self._open(family, address, seconds / min(len(found), 4))
        return self._open(found[-1][0], found[-1][4], seconds)

    def cut(self) -> None:
        with self._lock:
            self.is_cut = True
            while self._handles:
                with self._handles.pop() as handle, suppress(OSError):
                    handle.shutdown(socket.SHUT_RDWR)

    def _open(self, family: int, address: tuple[object, ...], seconds: float) -> socket.socket:
        with socket.socket(family, socket.SOCK_STREAM) as opened:
            with self._lock:
                if self.is_cut:
                    raise TimeoutError
                # TLS takes over the descriptor that it is given, so cutting needs one of its own.
                self._handles.append(opened.dup())
            opened.settimeout(seconds)
            opened.connect(address)
            opened.settimeout(None)  # From here on, `cut` is the limit.
            return opened.dup()
