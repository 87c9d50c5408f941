from datetime import date

import pytest

from storage.errors import NewsvaneError
from storage.settings import TextTraining
from tasks.text.corpus import TEST, TRAIN, VALIDATION, load_corpus
from tests.builders import add_labels, add_market, labelled

AS_OF = date(2024, 6, 14)


def load(workspace, **settings):
    return load_corpus(workspace, TextTraining(**settings), AS_OF)


def test_the_vendors_parts_follow_each_other_and_end_at_the_cutoff(workspace):
    add_market(workspace, date(2024, 6, 28))
    corpus = load(workspace, validation_from=date(2024, 5, 1), test_from=date(2024, 6, 1))
    periods = [corpus.period(part) for part in (TRAIN, VALIDATION, TEST)]
    assert periods[0][1] < date(2024, 5, 1) <= periods[1][0] <= periods[1][1] < date(2024, 6, 1) <= periods[2][0]
    assert periods[2][1] <= AS_OF


def test_a_held_out_file_is_the_test_part_and_its_texts_are_never_trained_on(workspace):
    add_labels(workspace, "mine-train.csv", [row | {"text": row["text"].upper() + "!"} for row in labelled(150)])
    add_labels(workspace, "mine-valid.csv", labelled(30, start=120))
    corpus = load(workspace)
    assert {one.text.title for one in corpus.examples(TEST)} == {row["text"] for row in labelled(30, start=120)}
    assert len(corpus.part(TRAIN, VALIDATION)) == 120


def test_a_lone_file_holds_out_a_fifth_that_more_labels_do_not_move(workspace):
    add_labels(workspace, "mine.csv", labelled(300))
    before = {one.text for one in load(workspace).examples(TEST)}
    add_labels(workspace, "mine.csv", labelled(600))
    assert 45 < len(before) < 75
    assert before < {one.text for one in load(workspace).examples(TEST)}


@pytest.mark.parametrize(
    ("rows", "settings", "words"),
    [
        ([], {}, "no labelled texts"),
        (labelled(20), {}, "Too few labels: sentiment needs at least 30"),
        (labelled(99, labels=("negative", "positive")), {}, "No training text is neutral"),
        (labelled(99), {"tasks": ["topics"]}, "topics needs at least 30"),
        (labelled(99), {"labels": ["other"]}, 'no labels from "other". This home has: mine'),
    ],
)
def test_what_cannot_be_trained_on_is_named_beforehand(workspace, rows, settings, words):
    if rows:
        add_labels(workspace, "mine.csv", rows)
    with pytest.raises(NewsvaneError, match=words):
        load(workspace, **settings)
