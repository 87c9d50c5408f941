import subprocess
import sys

import pytest

from tests.builders import add_news, article

HEAVY = ("torch", "prefect", "mlflow", "great_expectations", "transformers")


@pytest.mark.parametrize("arguments", [["--help"], ["status"], ["signals"], ["sql", "SELECT 1"], ["init"]])
def test_the_quick_commands_import_nothing_heavy(tmp_path, arguments):
    code = f"""
import atexit, sys
atexit.register(lambda: print("heavy:", [name for name in {HEAVY} if name in sys.modules]))
from deployments.cli.app import main
main()
"""
    ran = subprocess.run([sys.executable, "-c", code, "--home", tmp_path, *arguments], capture_output=True, text=True)
    assert ran.stdout.endswith("heavy: []\n")
    assert "Traceback" not in ran.stderr


def test_init_writes_a_watchlist_once(newsvane, tmp_path):
    assert newsvane("init", "--tickers", "aapl, msft").status == 0
    assert 'tickers = ["AAPL", "MSFT"]' in (tmp_path / "home" / "newsvane.toml").read_text()
    assert newsvane("init").status == 2


@pytest.mark.parametrize("order", [("--home", "{}", "status"), ("status", "--home", "{}")])
def test_the_home_can_be_named_before_or_after_the_command(newsvane, tmp_path, order):
    assert newsvane(*(word.format(tmp_path / "other") for word in order), "--json").json["home"] == str(
        tmp_path / "other"
    )


def test_sql_prints_row_objects(newsvane):
    rows = newsvane("sql", "SELECT DATE '2024-01-02' AS d, 1.5 AS x, 'nan'::DOUBLE AS n, [1] AS l", "--json").json
    assert rows == [{"d": "2024-01-02", "x": 1.5, "n": None, "l": [1]}]


def test_a_headline_cannot_drive_the_terminal(newsvane, workspace):
    add_news(workspace, [article("20240305T100000", "[bold]=1+1 <script>\x1b[2J\nnext")])
    assert newsvane("sql", "SELECT title FROM articles").out.splitlines() == [
        "title",
        r"[bold]=1+1 <script>\x1b[2J next",
    ]


def test_import_prints_what_became_of_every_row(newsvane, tmp_path):
    (tmp_path / "mine.csv").write_text("Day;O;High;Low;Close\n03/04/2024;1,5;2;1;1,5\n04/04/2024;1,5;1;2;1,5\n")
    command = "import", "prices", tmp_path / "mine.csv", "--ticker", "aapl", "--column", "open=O"

    refused = newsvane(*command)
    assert (refused.status, "--date-order" in refused.err) == (1, True)
    assert "1 added, 0 revised, 0 already known, 1 quarantined" in newsvane(*command, "--date-order", "dmy").out
    assert newsvane(*command, "--date-order", "dmy", "--json").json.items() >= {"read": 2, "known": 1}.items()


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["signals"], 1, "Run `newsvane run daily`"),
        (["sql", "FROM nowhere"], 2, "nowhere"),
        (["import", "news", "absent.csv"], 2, "absent.csv"),
        (["import", "prices", ".", "--column", "close"], 2, "FIELD=HEADER"),
        (["run", "nothing"], 2, "No such command"),
        (["run", "backtest", "--as-of", "tomorrow"], 2, "--as-of"),
        (["run", "backtest", "--as-of", "2999-01-02"], 2, "can't be run yet"),
        (["run", "backtest", "--as-of", "2024-01-02"], 1, "No model served"),
    ],
)
def test_an_expected_error_is_a_sentence_with_its_exit_status(newsvane, arguments, status, words):
    outcome = newsvane(*arguments)
    assert (outcome.status, words in outcome.err, "Traceback" in outcome.err) == (status, True, False)
