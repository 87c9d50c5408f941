from pathlib import Path

import pytest

from storage.errors import UsageError
from tasks.ingest.files.paths import find_files, ticker_in_name


def test_folders_are_walked_in_order_for_data_files(save, tmp_path):
    data = ["A.CSV", "a/b.json.gz", "b.xlsx"]
    for name in [*reversed(data), ".c.csv", ".git/d.json", "~$b.xlsx", "LICENSE", "README.txt", "e.pdf"]:
        save("", f".in/{name}")
    assert find_files([tmp_path / ".in"]) == [tmp_path / ".in" / name for name in data]


def test_files_are_taken_as_given(save):
    files = [save("", "b.pdf"), save("", ".a.csv")]
    assert find_files(files) == files


@pytest.mark.parametrize(("name", "message"), [("missing", "does not exist"), (".", "holds no CSV")])
def test_nothing_to_read_is_a_wrong_call(tmp_path, name, message):
    with pytest.raises(UsageError, match=message):
        find_files([tmp_path / name])


@pytest.mark.parametrize(
    ("name", "ticker"),
    [
        ("AAPL.csv", "AAPL"),
        ("BRK-A (1).csv", "BRK-A"),
        ("600519.SS.csv", "600519.SS"),
        ("aapl_us_d.csv", "AAPL"),
        ("daily-adjusted-NVDA.csv.gz", "NVDA"),
        ("daily_adjusted_IBM.csv", "IBM"),
        ("prices.csv", None),
        ("data.csv", None),
        ("NEWS.CSV", None),
        ("cost.csv", None),
        ("2024.csv", None),
        ("AAPL_MSFT.csv", None),
    ],
)
def test_a_name_gives_the_ticker_only_when_it_plainly_is_one(name, ticker):
    assert ticker_in_name(Path(name)) == ticker
