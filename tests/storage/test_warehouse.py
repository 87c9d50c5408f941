import re
import subprocess
import sys
import threading
from contextlib import contextmanager
from datetime import date

import numpy as np
import pytest

from storage import warehouse as warehouse_module
from storage.errors import NewsvaneError, UsageError
from storage.files import scratch_folder
from storage.queries import run_query
from storage.warehouse import Warehouse
from tests.builders import add_news, article, query, value

VIEWS = {
    "articles": "article_id, published_at, first_seen_at, known_at, title, summary, body, url, source",
    "mentions": "article_id, ticker, day, relevance, vendor_sentiment",
    "article_topics": "article_id, topic, score, origin",
    "prices": "ticker, day, open, high, low, close, adj_close, volume",
    "returns": "ticker, day, close_to_close, open_to_close",
    "sentiment_daily": "ticker, day, articles, bearish, neutral, bullish",
    "complexity": "ticker, day, price, intraday, interday, total",
    "predictions": "ticker, day, p_up, log_volatility, position, model_version, made_at, kind",
    "trades": "ticker, day, strategy, weight, gross_return, cost, net_return",
    "quarantine": "source, rule, reason, payload",
    "scrapes": "article_id, url, status, detail, attempts, fetched_at",
}


@contextmanager
def notebook(home):
    """Another process that holds the database until its standard input closes."""
    code = "import duckdb, sys; held = duckdb.connect(sys.argv[1]); print(flush=True); sys.stdin.read()"
    command = [sys.executable, "-c", code, home.warehouse_file]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process


def test_a_new_home_has_every_documented_view(workspace):
    assert [query(workspace, f"SELECT {columns} FROM {view}") for view, columns in VIEWS.items()] == [[]] * len(VIEWS)


def test_a_failed_transaction_stores_nothing(workspace):
    def fail_halfway():
        with workspace.warehouse.write() as connection:
            connection.execute("INSERT INTO loads VALUES (1, now())")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail_halfway()
    assert value(workspace, "SELECT count(*) FROM loads") == 0


def test_it_waits_for_a_notebook_to_let_go(workspace):
    with notebook(workspace.home) as process:
        threading.Timer(0.5, process.stdin.close).start()
        assert value(workspace, "SELECT 42") == 42


def test_a_notebook_that_never_lets_go_is_named(workspace):
    with notebook(workspace.home) as process, pytest.raises(NewsvaneError) as error:
        Warehouse(workspace.home, wait_seconds=0.3)
    assert f"PID {process.pid}" in str(error.value)
    assert "After 0.3 s" in str(error.value)


def test_another_newsvane_that_never_lets_go_is_named(workspace):
    with workspace.warehouse.write(), pytest.raises(NewsvaneError, match=r"held by newsvane \(PID \d+\)"):
        Warehouse(workspace.home, wait_seconds=0.1)


def test_a_later_migration_is_applied_once_and_keeps_the_data(workspace, monkeypatch):
    add_news(workspace, [article("20240305T100000")])
    shipped = warehouse_module.script
    monkeypatch.setattr(warehouse_module, "MIGRATIONS", [*warehouse_module.MIGRATIONS, "next"])
    monkeypatch.setattr(
        warehouse_module, "script", lambda n: "CREATE TABLE t AS SELECT 1" if n == "next" else shipped(n)
    )
    for _ in range(2):
        Warehouse(workspace.home, 1)
    assert query(workspace, "SELECT count(*) FROM t, articles") == [(1,)]


def test_a_home_of_the_first_schema_opens_with_its_data(open_workspace, monkeypatch):
    shipped = warehouse_module.script
    with monkeypatch.context() as older:
        older.setattr(warehouse_module, "MIGRATIONS", warehouse_module.MIGRATIONS[:1])
        older.setattr(warehouse_module, "script", lambda name: re.sub(r".*VIEW labels.*", "", shipped(name)))
        add_news(old := open_workspace(), [article("20240305T100000")])
        with old.warehouse.write() as connection:
            connection.execute("INSERT INTO text_outputs VALUES ('vector/a', 7, 'abcd')")
        before = query(old, "FROM articles JOIN mentions USING (article_id)")
    opened = open_workspace()
    assert query(opened, "FROM text_outputs") == [("vector/a", 7, b"abcd")]
    assert query(opened, "FROM articles JOIN mentions USING (article_id)") == before != []
    assert query(opened, "SELECT schema_version, (SELECT count(*) FROM labels) FROM home") == [
        (len(warehouse_module.MIGRATIONS), 0)
    ]


def test_the_digests_of_stored_articles_keep_their_meaning(workspace):
    """These are the plain expressions by which earlier homes hold their texts."""
    pieces = ["a", "É", "5", " ", " ", "-", "+", ".", ",", "\t", "股", "http://", "https://x.co/", ":", "//"]
    rng = np.random.default_rng(0)
    texts = [[None if rng.random() < 0.1 else "".join(rng.choice(pieces, 8)) for _ in range(3000)] for _ in range(2)]
    sql = r"""
        SELECT count(*) FILTER (model_text(title, summary) IS DISTINCT FROM plain),
            count(*) FILTER (story_text(plain) <> regexp_replace(lower(plain), '([-+.]\d)|[^\pL\pN]', '\1', 'g'))
        FROM (
            SELECT *, trim(regexp_replace(concat_ws(' ', title, summary), '\s*https?://\S+', '', 'g')) AS plain
            FROM (SELECT unnest(?) AS title, unnest(?) AS summary)
        )
    """
    with workspace.warehouse.read() as connection:
        assert connection.execute(sql, texts).fetchall() == [(0, 0)]


def test_a_newer_schema_is_refused_untouched(workspace):
    with workspace.warehouse.write() as connection:
        connection.execute("UPDATE home SET schema_version = 999")
    before = workspace.home.warehouse_file.read_bytes()
    with pytest.raises(NewsvaneError, match="newer newsvane"):
        Warehouse(workspace.home, 1)
    assert workspace.home.warehouse_file.read_bytes() == before


def test_the_exchange_is_fixed_once_data_is_stored(open_workspace):
    open_workspace()
    add_news(open_workspace(market={"exchange": "XLON"}), [article("20240305T100000")])
    with pytest.raises(UsageError, match="holds data on the XLON calendar"):
        open_workspace()


def test_news_moves_on_when_the_calendar_learns_of_a_closure(open_workspace):
    old = open_workspace()
    add_news(old, [article("20250108T220000")])
    with old.warehouse.write() as connection:
        connection.execute("""
            INSERT INTO trading_days VALUES ('2025-01-09', 0, '2025-01-09 13:00Z', '2025-01-09 21:00Z');
            UPDATE stored_mentions SET day = '2025-01-09';
        """)
    assert value(open_workspace(), "SELECT day FROM mentions") == date(2025, 1, 10)


def test_users_queries_cannot_write(workspace):
    with pytest.raises(UsageError, match="read-only"):
        run_query(workspace.warehouse, "DELETE FROM trading_days")


def test_columns_that_share_a_name_are_all_returned(workspace):
    assert run_query(workspace.warehouse, "SELECT 1 AS a, 2.5 AS a") == [{"a": 1, "a_1": 2.5}]


def test_a_home_with_pattern_characters_in_its_path_works(open_workspace):
    assert add_news(open_workspace("it's [a] home*"), [article("20240305T100000")]).added == 1


def test_only_abandoned_scratch_folders_are_cleared(workspace):
    abandoned = workspace.home.folder("scratch") / "left-by-a-killed-run"
    abandoned.mkdir()
    with scratch_folder(workspace.home) as first, scratch_folder(workspace.home):
        assert first.exists()
        assert not abandoned.exists()
