"""Sites on loopback, behind a resolver and a `connect` that can reach nothing else."""

import socket
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.tasks.ingest.scrape.pages import page


def reply(code=200, content=b"", **headers):
    def respond(handler):
        handler.send_response(code)
        for name, value in headers.items():
            handler.send_header(name.replace("_", "-"), value)
        handler.end_headers()
        handler.wfile.write(content)

    return respond


ARTICLE = reply(content=page().encode(), Content_Type="text/html")


def redirect(location):
    return reply(302, Location=location)


def robots(text):
    return {"/robots.txt": reply(content=text.encode(), Content_Type="text/plain")}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.web.asked.append(self.server.url + self.path)
        self.server.web.on_request(self)
        with suppress(OSError):
            self.server.routes.get(self.path, reply(404) if self.path == "/robots.txt" else ARTICLE)(self)

    def log_message(self, *_):
        pass


class Web:
    def __init__(self):
        self.servers = []
        self.asked = []
        self.connected = []
        self.names = {}
        self.on_request = lambda handler: None

    def site(self, routes=None, tls=None):
        """Starts a site and returns its URL. It has no robots.txt and an article at every path, but for `routes`."""
        server = ThreadingHTTPServer((f"127.0.0.{len(self.servers) + 1}", 0), Handler, bind_and_activate=False)
        server.socket.bind(server.server_address)  # `server_bind` would look up the host's name.
        server.server_activate()
        server.server_address = host, port = server.socket.getsockname()
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.web, server.routes, server.url = self, routes or {}, f"http{'s' if tls else ''}://{host}:{port}"
        self.servers.append(server)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return server.url


@contextmanager
def closed_web(monkeypatch):
    web, real_resolve, real_connect = Web(), socket.getaddrinfo, socket.socket.connect

    def resolve(host, port, *_, **__):
        addresses = web.names[host]() if host in web.names else [host]
        options = {"type": socket.SOCK_STREAM, "flags": socket.AI_NUMERICHOST}  # Parses, and asks no name server.
        return [found for address in addresses for found in real_resolve(address, port, **options)]

    def connect(self, address):
        web.connected.append(address[0])
        if address not in [server.server_address for server in web.servers]:
            raise ConnectionRefusedError("not a site of this test")
        real_connect(self, address)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr(socket.socket, "connect", connect)
    yield web
    for server in web.servers:
        server.shutdown()
        server.server_close()
