import gzip

import pyarrow as pa
import pytest

from storage.clock import Clock
from storage.rows import NEWS
from tasks.ingest.files.news import read_news
from tasks.ingest.files.options import FileOptions
from tasks.ingest.files.prices import read_prices


@pytest.fixture
def save(tmp_path):
    def save(content, name):
        """Text, bytes, or a function that writes to a path."""
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if callable(content):
            content(path)
        elif isinstance(content, str):
            path.write_bytes(gzip.compress(content.encode()) if name.endswith(".gz") else content.encode())
        else:
            path.write_bytes(content)
        return path

    return save


@pytest.fixture(scope="session")
def new_york():
    return Clock("XNYS")


@pytest.fixture
def news(save, new_york):
    def news(content, name="AAPL.csv", **options):
        chunks = read_news(save(content, name), FileOptions(**options), new_york)
        return pa.concat_tables([NEWS.empty_table(), *chunks]).to_pylist()

    return news


@pytest.fixture
def prices(save):
    return lambda content, name="AAPL.csv", **options: read_prices(save(content, name), FileOptions(**options))


@pytest.fixture
def bars(prices):
    return lambda *arguments, **options: prices(*arguments, **options).bars.to_pylist()
