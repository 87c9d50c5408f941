import pytest

from tasks.ingest.scrape.guard import is_allowed
from tests.tasks.ingest.scrape.web import redirect

NOT_PUBLIC = """
    0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.7.7 100.64.0.1 192.0.0.100 192.0.2.1 192.88.99.1 198.18.0.1
    224.0.0.1 233.1.1.1 240.0.0.1 255.255.255.255 :: fe80::1 fe80::1%1 fec0::1 fd00::1 ff02::1 ff0e::1 2001:db8::1
    ::ffff:10.0.0.1 ::10.0.0.1 ::ffff:0:10.0.0.1 64:ff9b::10.0.0.1 64:ff9b::127.0.0.1 64:ff9b:1::1 2002:a00:1::1
    2001:0:a00:1::1
"""


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
def test_special_addresses_are_refused_even_when_loopback_is_allowed(address):
    assert not is_allowed(address, allow_loopback=True)


@pytest.mark.parametrize("address", ["93.184.216.34", "100.128.0.1", "2a00:1234::1", "64:ff9b::93.184.216.34"])
def test_public_addresses_are_allowed(address):
    assert is_allowed(address, allow_loopback=False)


@pytest.mark.parametrize("address", ["127.0.0.1", "127.9.9.9", "::1"])
def test_loopback_needs_the_setting(address):
    assert (is_allowed(address, allow_loopback=False), is_allowed(address, allow_loopback=True)) == (False, True)


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("host", ["inside.test", "mixed.test", "10.0.0.1", "127.0.0.1", "0x7f.1", "[fd00::1]"])
def test_nothing_private_is_connected_to(web, pages_of, scheme, host):
    web.names = {"inside.test": lambda: ["10.0.0.1"], "mixed.test": lambda: ["93.184.216.34", "10.0.0.1"]}
    [page] = pages_of(f"{scheme}://{host}/a", allow_loopback=False)
    assert (page.status, web.connected) == ("refused", [])


@pytest.mark.parametrize("path", ["/a", "/robots.txt"])
@pytest.mark.parametrize("target", ["http://10.0.0.1/a", "file:///nothing", "ftp://files.test/a", "http://[bad/"])
def test_redirects_are_checked_too(web, pages_of, path, target):
    [page] = pages_of(web.site({path: redirect(target)}) + "/a")
    assert (page.status, set(web.connected)) == ("refused", {"127.0.0.1"})


def test_a_name_that_changes_its_address_is_checked_again(web, pages_of):
    web.names["news.test"] = iter([["127.0.0.1"], ["10.0.0.1"]]).__next__
    [page] = pages_of(web.site().replace("127.0.0.1", "news.test") + "/a")
    assert (page.status, web.connected) == ("refused", ["127.0.0.1"])


def test_the_next_address_is_tried_when_one_is_down(web, pages_of):
    web.names["news.test"] = lambda: ["127.0.0.9", "127.0.0.1"]
    [page] = pages_of(web.site().replace("127.0.0.1", "news.test") + "/a")
    assert page.status == "ok"
