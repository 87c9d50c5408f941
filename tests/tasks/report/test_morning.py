import csv
import io
import os
import shutil
import subprocess
from datetime import date
from pathlib import Path

import lxml.html
import pytest

from deployments.cli.output import print_csv
from tasks.backtest.step import run_backtest
from tasks.report.morning import write_report
from tasks.validation.gate import check_gate
from tests.builders import add_market, add_news, add_prices, article, bar, days_before, stamp, value
from tests.pipeline import run_day

DAY = date(2024, 6, 28)
TICKER, HEADLINE = "=O'NEIL\"<I>", "=1+1 <script>document.title='run'</script> {{ 7 * 7 }}"


@pytest.fixture
def report(quick_home):
    workspace = quick_home(trading={"strategy": "scaled"})
    add_market(workspace, DAY, days=220, signal=2)
    add_prices(workspace, [bar(day, 100 + day.day % 3, TICKER, open=101) for day in days_before(workspace, DAY, 60)])
    add_news(workspace, [article(stamp(DAY), HEADLINE, TICKER, url="javascript:alert(1)")])
    steps = [check_gate(workspace, DAY), *run_day(workspace, DAY), run_backtest(workspace, DAY)]
    return workspace, Path(write_report(workspace, DAY, steps).summary)


def test_the_page_answers_three_questions_needs_no_network_and_shows_text_as_text(report, capsys):
    workspace, file = report
    page = lxml.html.parse(file).getroot()
    answers = [one.text_content() for one in page.find_class("answer")]

    assert "Yes. 5 of 5 tickers passed." in answers[0]
    assert "positions under volatility scaling, with 100% of the capital" in answers[1]
    assert "made money after costs" in answers[2]
    assert any(TICKER in one.text_content() and HEADLINE in one.text_content() for one in page.find_class("position"))
    assert page.xpath("//script | //i | //*[@src] | //a[not(starts-with(@href, 'https://'))]") == []
    assert len(page.xpath("//svg")) == 2

    print_csv([{"ticker": value(workspace, "SELECT min(ticker) FROM predictions"), "weight": -0.5}])
    assert list(csv.reader(io.StringIO(capsys.readouterr().out)))[1] == [f"'{TICKER}", "-0.5"]

    if browser := shutil.which("chromium"):
        options = [
            "--headless",
            "--disable-gpu",
            "--disable-background-networking",
            f"--user-data-dir={file.parent / 'profile'}",
        ]
        shown = subprocess.run(
            [browser, *options, *["--no-sandbox"] * (os.geteuid() == 0), "--dump-dom", file.as_uri()],
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert "<title>Morning report for 2024-06-28</title>" in shown.stdout
