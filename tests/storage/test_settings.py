import re
from dataclasses import asdict
from pathlib import Path

import pytest

from models.curriculum.recipe import Recipe
from storage.errors import UsageError
from storage.home import open_home
from storage.settings import Settings, load_settings
from storage.settings_file import write_settings_file
from storage.workspace import Workspace


@pytest.fixture
def home(tmp_path):
    return open_home(tmp_path)


def test_the_environment_overrides_the_file_key_by_key(home, monkeypatch):
    home.settings_file.write_text('[features]\nencoder = "a"\nsentiment = "b"\n', "utf-8-sig")
    monkeypatch.setenv("NEWSVANE_FEATURES__SENTIMENT", "vendor")
    features = load_settings(home).features
    assert (features.encoder, features.sentiment) == ("a", "vendor")


@pytest.mark.parametrize("text", ["aapl, $BRK.B", '["AAPL", "BRK.B"]'])
def test_a_watchlist_can_be_given_in_the_environment(home, monkeypatch, text):
    monkeypatch.setenv("NEWSVANE_MARKET__TICKERS", text)
    listings = load_settings(home).market.tickers
    assert [(x.ticker, x.news_symbol, x.price_symbol) for x in listings] == [("AAPL",) * 3, ("BRK.B", "BRK-B", "BRK.B")]


def test_tickers_of_another_exchange_are_news_only(open_workspace):
    tickers = ["IBM", {"ticker": "AAPL", "exchange": "XNAS"}, {"ticker": "MBG", "exchange": "XETR"}]
    assert [entry.ticker for entry in open_workspace(market={"tickers": tickers}).traded] == ["IBM", "AAPL"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[features]\nencodr = 'x'", "no setting features.encodr"),
        ("[feature]\nencoder = 'x'", "no setting feature"),
        ("[features]\nlookback_days = 0", "features.lookback_days is wrong"),
        ("[market]\ntickers = ['A', 'a']", "A is listed twice"),
        ("[market]\ntickers = [{ticker = 'A', exchange = 'NOPE'}]", "The exchange of A"),
        (f"[market]\ntickers = {[f'T{n}' for n in range(601)]}", "at most 600"),
        ("[training]\ntest_share = 0.9", "less than 1"),
        ("[features", "not valid TOML"),
    ],
)
def test_a_wrong_setting_is_refused_by_name(home, text, message):
    home.settings_file.write_text(text)
    with pytest.raises(UsageError, match=message):
        Workspace(home, load_settings(home))


@pytest.mark.parametrize("variable", ["NEWSVANE_FEATURE__ENCODER", "NEWSVANE_ALPHAVANTAGE__KEY"])
def test_an_unknown_variable_is_refused_without_showing_its_value(home, monkeypatch, variable):
    monkeypatch.setenv(variable, "SECRET")
    with pytest.raises(UsageError, match="no setting") as refusal:
        load_settings(home)
    assert "SECRET" not in str(refusal.value)


def test_the_written_file_shows_the_true_defaults(home):
    write_settings_file(home, ["aapl", 'A"B'])
    expected = Settings(market={"tickers": ["AAPL", 'A"B']})
    assert load_settings(home) == expected

    home.settings_file.write_text(re.sub(r"^# (\w+ = )", r"\1", home.settings_file.read_text(), flags=re.M))
    assert "\nlookback_days = 5\n" in home.settings_file.read_text()
    assert load_settings(home) == expected


def test_an_existing_file_is_never_overwritten(home):
    home.settings_file.write_text("# mine")
    with pytest.raises(UsageError, match="exists already"):
        write_settings_file(home, [])
    assert home.settings_file.read_text() == "# mine"


def test_the_training_settings_start_from_the_models_own_recipe():
    assert asdict(Recipe()).items() <= Settings().training.model_dump().items()


def test_the_manual_describes_every_setting_as_the_code_does():
    manual = (Path(__file__).parents[2] / "docs" / "settings.md").read_text("utf-8")
    described = [
        (key, field.description)
        for section in Settings.model_fields.values()
        for key, field in type(section.default).model_fields.items()
    ]
    assert re.findall(r"^\| `(\w+)` \| .*? \| (.*) \|$", manual, re.MULTILINE) == described
