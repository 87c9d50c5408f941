import pytest

from models.classifier.companies import Directory, learn_directory
from models.classifier.examples import Text

DIRECTORY = Directory({"ON": ["ON"], "TGT": ["Target"], "600519": ["贵州茅台"], "A": []}).including(
    {"JNJ": ["Johnson & Johnson, Inc. - Class A"]}
)


@pytest.mark.parametrize(
    ("title", "given", "expected"),
    [
        ("Target lifts its target", (), {"TGT": ["Target"]}),
        ("On Monday, ON fell", (), {"ON": ["ON"]}),
        ("A rise for Agilent ( A ) on news (AI)", (), {"A": ["A"]}),
        ("$XYZ and NYSE:BRK.B cost $5", (), {"XYZ": ["XYZ"], "BRK.B": ["BRK.B"]}),
        ("JOHNSON & JOHNSON's year", (), {"JNJ": ["JOHNSON & JOHNSON"]}),
        ("今天贵州茅台大涨", (), {"600519": ["贵州茅台"]}),
        (
            "Dr Reddy's up; BTC down",
            ("Dr Reddy's", "CRYPTO:BTC", "Q"),
            {"Dr Reddy's": ["Dr Reddy's"], "CRYPTO:BTC": ["BTC"], "Q": []},
        ),
    ],
)
def test_where_a_text_names_each_company(title, given, expected):
    found = DIRECTORY.find(Text(title, "", given))
    assert {symbol: [title[start:end] for start, end in spans] for symbol, spans in found.items()} == expected


def test_names_are_learned_from_headlines_and_misleading_ones_are_dropped():
    meta = ["Why Is Meta Platforms, Inc. ( META ) Up", "Buy Meta Platforms (NASDAQ:META)", "See Meta Platforms (META)"]
    texts = [Text(title, "", ("META",)) for title in (*meta, "Meta wins", "Meta loses")]
    texts += [Text("Nasdaq (NDAQ) reports", "", ("NDAQ",)), *[Text("Nasdaq falls as CEO quits", "", ("META",))] * 3]
    texts += [Text("Oil rises", "", ("CEO",))]
    names = learn_directory(texts, {"NEW": ["Novo Holdings Ltd"]}).names
    assert names == {"META": ["Meta Platforms", "Meta", "META"], "NDAQ": ["NDAQ"], "CEO": [], "NEW": ["Novo"]}
