import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tasks.ingest.scrape.step import scrape_bodies
from tests.builders import add_news, article, query

PARAGRAPH = (
    "The company said on Tuesday that its sales in the region had risen for the {}th quarter in a row, as expected."
)
STORY = "<html lang='en'><title>Sales</title><article>{}</article></html>".format(
    "".join(f"<p>{PARAGRAPH.format(number)}</p>" for number in range(4, 16))
)


@pytest.fixture
def site():
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response({"/story": 200, "/busy": 503}.get(self.path, 404))
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(STORY.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


def test_bodies_are_stored_once_and_only_passing_failures_are_tried_again(open_workspace, site):
    address, asked = site
    workspace = open_workspace(scrape={"allow_loopback": True, "delay_seconds": 0}, market={"tickers": ["AAA"]})
    paths = {"/story": "AAA", "/gone": "AAA", "/busy": "AAA", "/unwatched": "BBB"}
    add_news(workspace, [article("20240305T100000", path, ticker, address + path) for path, ticker in paths.items()])

    assert scrape_bodies(workspace).counts == {"ok": 1, "gone": 1, "failed": 1, "left": 0}
    for _ in range(3):
        scrape_bodies(workspace)

    assert [asked.count(path) for path in paths] == [1, 1, 3, 0]
    assert query(workspace, "SELECT title FROM articles WHERE body LIKE '%for the 15th quarter%'") == [("/story",)]
    assert query(workspace, "SELECT count(body) FROM articles") == [(1,)]


def test_loopback_is_refused_by_default(workspace, site):
    address, asked = site
    add_news(workspace, [article("20240305T100000", url=f"{address}/story")])
    assert (scrape_bodies(workspace).counts, asked) == ({"refused": 1, "left": 0}, [])
