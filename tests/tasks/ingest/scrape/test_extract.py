import os
import tempfile
from pathlib import Path

import pytest
from trafilatura import load_html

from benchmarks.extraction import f1, load, newsvane_text, score
from tasks.ingest.scrape import extract
from tasks.ingest.scrape.extract import extract_body, newspaper_text, overlap
from tasks.ingest.scrape.status import NoBodyError
from tests.tasks.ingest.scrape.pages import CHINESE, ENGLISH, GERMAN, LONG, body, page

COOKIES = (
    "We use cookies and similar technologies to deliver our services, to measure audiences and to show advertising.",
    "We and our 842 partners store and/or access information on a device, and process personal data for advertising.",
    "You can withdraw your consent at any time, and find out more about how the data is used in the privacy policy.",
)
BANNER = f'<div class="notice"><p>{COOKIES[0]}</p><button>Accept all</button></div>'
PAID = '<script type="application/ld+json">{"@type": "NewsArticle", "isAccessibleForFree": "False"}</script>'
ABOUT = (
    "The publisher said that subscriptions rose after it put up a paywall, and that subscribers now read more.",
    "Regulators fined it because its banner said “we use cookies” and gave readers no way to reject all of them.",
    'Those who are told to "subscribe to continue reading" mostly leave the site, a survey found in the spring.',
)
WALLS = {
    "prompt in the text": (page([*ENGLISH[:3], "Subscribe now to continue reading."]), "paywall"),
    "prompt beside it": (
        page(after='<div class="paywall"><a href="/">Sign in</a> to read this story</div>'),
        "paywall",
    ),
    "meter": (page([ENGLISH[0], "You have reached your limit of free articles."]), "paywall"),
    "login": (page([*ENGLISH[:3], "Already a subscriber? Log in here, and it will all be yours."]), "paywall"),
    "markup": (page(head=PAID), "paywall"),
    "German paywall": (page([*GERMAN, "Melden Sie sich an, um weiterzulesen."], "de"), "paywall"),
    "Chinese paywall": (page([*CHINESE, "订阅后可继续阅读"], "zh"), "paywall"),
    "cookies": (page(COOKIES), "consent"),
    "long cookies": (page([f"{number}. {line}" for number in range(9) for line in COOKIES]), "consent"),
    "only a banner": (page([], after=BANNER), "consent"),
    "German cookies": (page(["Wir verwenden Cookies, um Ihnen passende Werbung zu zeigen. " * 5], "de"), "consent"),
    "Chinese cookies": (page(["我们使用Cookie来改善您的浏览体验并提供个性化的广告。" * 5], "zh"), "consent"),
    "bot check": (page(["Verify you are human by completing the action below."]), "consent"),
    "German bot check": (page(["Bitte bestätigen Sie, dass Sie kein Roboter sind."], "de"), "consent"),
    "Chinese bot check": (page(["请完成安全验证"], "zh"), "consent"),
    "too many elements": (page(["x"] * 20_000), "too_large"),
    "nothing": ("", "empty"),
    "binary": ("\0\1\2" * 500, "empty"),
    "no article": (page([]), "empty"),
    "script only": (page([], after="<noscript>Please enable JavaScript to run this app.</noscript>"), "empty"),
}
ARTICLES = {
    "a banner": (page(after=BANNER), ENGLISH),
    "a banner in the text": (page([COOKIES[0], *ENGLISH]), ENGLISH),
    "about walls": (page(ABOUT), ABOUT),
    "whole despite a prompt": (page([*LONG, "Subscribe to continue reading."], head=PAID), LONG),
    "a login link": (page(after='<header><a href="/in">Already a subscriber? Sign in</a></header>'), ENGLISH),
    "a wrong language": (page(GERMAN, "en"), GERMAN),
    "an unknown language": (page(CHINESE, "xx"), CHINESE),
}


@pytest.mark.parametrize(("paragraphs", "language"), [(ENGLISH, "en-GB"), (GERMAN, "de"), (CHINESE, "zh-CN")])
def test_each_language_is_read_without_network_or_files(web, tmp_path, monkeypatch, paragraphs, language):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr("socket.getaddrinfo", lambda host, *_, **__: web.connected.append(host) or [])
    html = page(paragraphs, language, after='<img src="http://images.test/a.jpg">')
    assert newspaper_text(load_html(html)) == extract_body(html) == body(paragraphs)
    assert (web.connected, list(tmp_path.iterdir())) == ([], [])


@pytest.mark.parametrize(("html", "status"), WALLS.values(), ids=WALLS)
def test_walls_and_empty_pages_give_no_body(html, status):
    with pytest.raises(NoBodyError) as raised:
        extract_body(html)
    assert raised.value.status == status


@pytest.mark.parametrize(("html", "paragraphs"), ARTICLES.values(), ids=ARTICLES)
def test_real_articles_are_kept(html, paragraphs):
    assert extract_body(html) == body(paragraphs)


@pytest.mark.parametrize(("found", "kept"), [(LONG[:18], LONG[:18]), (LONG[:5], LONG), ((*LONG, *GERMAN), LONG)])
def test_newspaper_is_believed_unless_it_loses_much_or_adds_anything(monkeypatch, found, kept):
    monkeypatch.setattr(extract, "newspaper_text", lambda _: body(found))
    assert extract_body(page(LONG)) == body(kept)


def test_scores_follow_the_benchmark():
    assert overlap("a b c d e", "a, b c d x y z") == (1 / 2, 1 / 4)
    assert f1([(1, 0.5), (1, 0)]) == pytest.approx(0.4)


@pytest.mark.skipif("NEWSVANE_TEST_DATA" not in os.environ, reason="needs NEWSVANE_TEST_DATA")
def test_f1_on_real_pages():
    assert f1(score(newsvane_text, load(Path(os.environ["NEWSVANE_TEST_DATA"]) / "pages"))) >= 0.95
