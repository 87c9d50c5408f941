import pytest

from storage.errors import UsageError
from storage.loads import Tally
from tasks.ingest.files.labels import LabelOptions
from tasks.ingest.files.options import FileOptions
from tasks.ingest.imports import import_labels, import_names
from tests.builders import add_labels, labelled, query

LABELS = "SELECT text, company, label FROM labels ORDER BY ALL"


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"Sentence": "Up", "Sentiment": " Somewhat-Bullish "}, [("Up", None, "bullish")]),
        ({"text": "Up", "label": "POSITIVE", "ticker": "$AAPL"}, [("Up", "AAPL", "bullish")]),
        ({"text": "Up", "topics": "['IPO', 'real_estate']"}, [("Up", None, "ipo"), ("Up", None, "real_estate")]),
        (
            {"title": "Up", "Decisions": "{'A': 'neutral', 'B': 'negative'}"},
            [("Up", "A", "neutral"), ("Up", "B", "bearish")],
        ),
    ],
)
def test_the_usual_ways_to_write_a_label(workspace, row, expected):
    assert add_labels(workspace, "mine.csv", [row]).refused == []
    assert query(workspace, LABELS) == expected


def test_the_file_name_gives_the_set_and_the_part(workspace):
    for name in ("my-tweets-train.csv", "my-tweets_valid.csv", "contest.csv"):
        add_labels(workspace, name, labelled(1))
    expected = [("contest", None), ("my-tweets", "train"), ("my-tweets", "validation")]
    assert query(workspace, "SELECT label_set, part FROM labels ORDER BY ALL") == expected


def test_numbered_labels_are_refused_until_they_are_explained(workspace):
    rows = labelled(6, labels=(0, 1, 2))
    (refusal,) = add_labels(workspace, "mine.csv", rows).refused
    assert ('--label "0=bearish"' in refusal, query(workspace, LABELS)) == (True, [])
    assert add_labels(
        workspace, "mine.csv", rows, meanings={"0": "bearish", "1": "neutral", "2": "Positive"}
    ).total == Tally(6)
    with pytest.raises(UsageError, match="happy"):
        LabelOptions(meanings={"0": "happy"})


def test_bad_rows_are_quarantined_and_a_correction_is_a_new_version(workspace):
    bad = [
        {"text": "a", "label": "postive"},
        {"text": "b", "label": ""},
        {"text": "c", "label": "{'Moody's': 'neutral'}"},
    ]
    assert add_labels(workspace, "mine.csv", [*labelled(40), *bad]).total == Tally(added=40, quarantined=3)
    assert query(workspace, "SELECT rule FROM quarantine ORDER BY row") == [
        ("unknown_label",),
        ("missing_value",),
        ("type",),
    ]

    corrected = [*labelled(39), labelled(40)[-1] | {"label": "neutral"}, {"text": "a", "label": "positive"}]
    assert add_labels(workspace, "mine.csv", corrected).total == Tally(added=1, revised=1, known=39)
    counts = ", ".join(f"(SELECT count(*) FROM {name})" for name in ("labels", "label_versions", "quarantine"))
    assert query(workspace, f"SELECT {counts}") == [(41, 42, 2)]


def test_the_vendors_listing_gives_names(workspace, tmp_path):
    (path := tmp_path / "listing_status.csv").write_text("symbol,name,exchange\na,Agilent Inc,NYSE\nB,,NYSE\n")
    assert [import_names(workspace, [path], FileOptions()).total for _ in range(2)] == [Tally(added=1), Tally(known=1)]
    assert query(workspace, "FROM company_names") == [("A", "Agilent Inc")]


def test_the_real_sets_load(workspace, real_data):
    imported = import_labels(workspace, [real_data / "labels"], FileOptions(), LabelOptions())
    totals = {name: tally.added + tally.known for name, tally in imported.tallies.items()}
    assert (totals["labels in tweets"], totals["labels in chinese-posts"]) == (11_931, 18_177)
    assert query(workspace, "SELECT payload ->> 'label_set', count(*) FROM quarantine GROUP BY 1") == [("sentfin", 13)]
