import gzip
import ssl
import time
from datetime import UTC, datetime, timedelta
from importlib.metadata import version

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tasks.ingest.scrape.crawl import Page
from tests.tasks.ingest.scrape.pages import CHINESE, GERMAN, body, page
from tests.tasks.ingest.scrape.web import redirect, reply

HEADERS = b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n"


def endless(start, piece=b"x", pause=0.01):
    def respond(handler):
        handler.wfile.write(start)
        while True:
            handler.wfile.write(piece)
            time.sleep(pause)

    return respond


@pytest.fixture
def tls(tmp_path):
    """A server context for news.test, whose self-signed certificate is in `site.pem`."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=news.test")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("news.test")]), critical=False)
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (tmp_path / "site.pem").write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem) + secret)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "site.pem")
    return context


def test_a_page_is_reported_under_the_url_that_was_asked_for(web, pages_of):
    site = web.site({"/a": redirect("börse".encode().decode("latin-1"))})
    assert pages_of(f"{site}/a") == [Page(f"{site}/a", "ok", body(), "")]
    assert web.asked[-1] == f"{site}/b%C3%B6rse"


@pytest.mark.parametrize(
    ("response", "status"),
    [
        *[(reply(code), "gone") for code in (302, 403, 404, 410)],
        *[(reply(code), "failed") for code in (408, 429, 500, 503)],
        (redirect("/a"), "gone"),
        (reply(), "empty"),
        (reply(content=b"cut short", Content_Length="999"), "failed"),
        (reply(content=b"not gzip", Content_Encoding="gzip"), "failed"),
        (lambda handler: None, "failed"),
        (endless(b"HTTP/1.0 200 OK\r\nContent-Type: application/pdf\r\n\r\n"), "not_html"),
        (endless(HEADERS + b"\r\n", b"x" * 65536, pause=0), "too_large"),
        (reply(content=gzip.compress(b" " * 2_000_000), Content_Encoding="gzip"), "too_large"),
    ],
)
def test_each_reply_gets_its_status(web, pages_of, response, status):
    [found] = pages_of(web.site({"/a": response}) + "/a", max_page_megabytes=1)
    assert (found.status, found.body) == (status, None)


def test_the_body_of_a_redirect_is_not_read(web, pages_of):
    [found] = pages_of(web.site({"/a": endless(b"HTTP/1.0 302 Found\r\nLocation: /b\r\n\r\n")}) + "/a")
    assert found.status == "ok"


@pytest.mark.parametrize("start", [HEADERS + b"Slow: ", HEADERS + b"\r\n" + page().encode()], ids=["headers", "body"])
def test_a_dripping_reply_times_out(web, pages_of, start):
    [found] = pages_of(web.site({"/a": endless(start)}) + "/a", timeout_seconds=0.5)
    assert found.status == "failed"
    assert "timed out" in found.detail


def test_https_checks_the_certificate_and_the_time(web, pages_of, tls, tmp_path, monkeypatch):
    web.names["news.test"] = lambda: ["127.0.0.1"]
    by_address = web.site({"/slow": endless(HEADERS + b"\r\n")}, tls)
    site = by_address.replace("127.0.0.1", "news.test")
    assert "CERTIFICATE_VERIFY_FAILED" in pages_of(f"{site}/a")[0].detail
    monkeypatch.setattr("requests.adapters.DEFAULT_CA_BUNDLE_PATH", str(tmp_path / "site.pem"))
    assert pages_of(f"{site}/a")[0].body == body()
    assert "CERTIFICATE_VERIFY_FAILED" in pages_of(f"{by_address}/a")[0].detail
    assert "timed out" in pages_of(f"{site}/slow", timeout_seconds=0.5)[0].detail


def test_requests_name_newsvane_and_take_nothing_from_the_environment(web, pages_of, tmp_path, monkeypatch):
    site, proxy, seen = web.site(), web.site(), []
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password invented\n")
    for name, value in {"NETRC": str(tmp_path / "netrc"), "http_proxy": proxy, "no_proxy": ""}.items():
        monkeypatch.setenv(name, value)
    web.on_request = lambda handler: seen.append((handler.headers["User-Agent"], handler.headers["Authorization"]))
    pages_of(f"{site}/a")
    assert web.asked == [f"{site}/robots.txt", f"{site}/a"]
    assert seen == [(f"newsvane/{version('newsvane')}", None)] * 2


@pytest.mark.parametrize(
    ("paragraphs", "encoding", "content_type", "head"),
    [
        (GERMAN, "utf-8", "text/html", ""),
        (GERMAN, "cp1252", "text/html; charset=ISO-8859-1", ""),
        (CHINESE, "gbk", "text/html", '<meta charset="gb2312">'),
        (CHINESE, "gbk", "application/xhtml+xml", ""),
    ],
)
def test_pages_are_decoded_as_a_browser_would(web, pages_of, paragraphs, encoding, content_type, head):
    response = reply(content=page(paragraphs, head=head).encode(encoding), Content_Type=content_type)
    assert pages_of(web.site({"/a": response}) + "/a")[0].body == body(paragraphs)
