import json
from datetime import UTC, datetime

import pytest

from storage.errors import UsageError
from tasks.ingest.files.stocknet import price_files, read_tweets, tweet_folders

TWEET = {
    "created_at": "Thu Jan 02 03:59:03 +0000 2014",
    "id_str": "418",
    "text": "S&amp;P &gt; $AAPL example.com/?a&copy=1",
    "user": {"id_str": "1", "created_at": "Wed Jan 01 00:00:00 +0000 2010"},
}


@pytest.fixture
def root(save, tmp_path):
    save(json.dumps(TWEET) + "\n", "stocknet/tweet/raw/AAPL/2014-01-01")
    save('{"cut\n' + json.dumps(TWEET | {"created_at": "soon"}), "stocknet/tweet/raw/AAPL/2014-01-02")
    save(b"\xff", "stocknet/tweet/raw/AAPL/.DS_Store")
    save("", "stocknet/price/raw/AAPL.csv")
    save("", "stocknet/price/preprocessed/AAPL.txt")
    return tmp_path / "stocknet"


def test_the_repository_or_its_parent_is_accepted(root):
    for given in (root, root.parent):
        assert tweet_folders(given) == [root / "tweet/raw/AAPL"]
        assert price_files(given) == [root / "price/raw/AAPL.csv"]


@pytest.mark.parametrize("name", ["tweet", "missing", "price/raw/AAPL.csv"])
def test_anything_else_is_a_wrong_call(root, name):
    with pytest.raises(UsageError, match="not an unpacked copy of StockNet"):
        tweet_folders(root / name)


def test_a_tweet_is_dated_by_its_own_stamp_and_not_its_file(root):
    tweet = read_tweets(root / "tweet/raw/AAPL").to_pylist()[0]
    assert tweet["published_at"] == datetime(2014, 1, 2, 3, 59, 3, tzinfo=UTC)
    assert (tweet["key"], tweet["source"]) == ("tweet:418", "Twitter")
    assert tweet["title"] == "S&P > $AAPL example.com/?a&copy=1"
    assert tweet["mentions"] == [{"ticker": "AAPL", "relevance": None, "vendor_sentiment": None}]


def test_a_bad_tweet_is_kept_with_its_reason(root):
    good, cut, undated = read_tweets(root / "tweet/raw/AAPL")["unreadable"].to_pylist()
    assert good is None
    assert "cut" in cut
    assert 'created_at is "soon"' in undated
