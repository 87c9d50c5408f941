import json
from dataclasses import asdict

import numpy as np
import pytest
import torch

from models.classifier.examples import Text
from models.classifier.explanation import deletion_drops, explain
from models.classifier.files import load_classifier, save_classifier
from models.classifier.fit import sit
from models.classifier.scores import mark, metrics
from models.errors import ModelError
from tests.models.classifier.stories import TOPIC_WORDS, TOPICS, examples


def numbers(judgement):
    found = [judgement.topic_scores[topic] for topic in TOPICS] + [judgement.sentiment.bullish]
    return found + [company.relevance for company in judgement.companies]


def test_every_question_is_learned_and_calibrated(fitted):
    classifier, test = fitted.classifier, examples(200, seed=2)
    exam = sit(classifier.reader, test, TOPICS, classifier.blends, lambda *_: None)
    scores = metrics(mark(exam, classifier.blends), classifier, test)
    for name in ("topics_micro_f1", "sentiment_macro_f1", "company_sentiment_accuracy", "subject_accuracy_100"):
        assert scores[name] > 0.9, name
    assert max(value for name, value in scores.items() if name.endswith("calibration_error")) < 0.06
    assert metrics(mark(exam, fitted.baselines), classifier, test)["company_sentiment_accuracy"] < 0.8


def test_each_named_company_gets_its_own_relevance_and_sentiment(fitted):
    (said,) = fitted.classifier.judge([Text("Bolt (BLT) sank", "Acme soared on the debut today")])
    assert (said.topics, said.sentiment.label) == (["ipo"], "bearish")
    assert [(one.company, one.sentiment.label) for one in said.companies] == [("BLT", "bearish"), ("ACM", "bullish")]


@pytest.mark.parametrize(
    ("title", "given", "symbol"),
    [("Novo soared", (), "NEW"), ("$ZZ soared", (), "ZZ"), ("Zeta soared", ("CRX", "Zeta"), "Zeta")],
)
def test_a_company_that_no_training_text_mentions_can_be_the_main_one(fitted, title, given, symbol):
    (said,) = fitted.classifier.judge([Text(title, "Crux sank today", given)])
    assert said.companies[0].company == symbol


def test_no_score_depends_on_the_other_texts_of_its_batch(fitted):
    texts = [Text("Acme soared", " ".join(["market"] * (tokens - 5))) for tokens in (5, 538, 5000)]
    texts += [Text("Bolt sank", "", ("BLT",)), Text("", "")]
    together = fitted.classifier.judge(texts)
    for text, judgement in zip(texts, together, strict=True):
        assert numbers(fitted.classifier.judge([text])[0]) == pytest.approx(numbers(judgement), abs=0.02)
        assert np.isfinite(numbers(judgement)).all()


def test_the_end_of_a_long_text_is_read(fitted):
    plain, ending = (Text("Acme held", "market " * 300 + end * 30) for end in ("week ", "debut "))
    outputs = fitted.classifier.reader.read([plain, ending]).outputs.topics[:, TOPICS.index("ipo")]
    assert outputs[1] > outputs[0] + 0.1


def test_a_special_token_in_a_headline_stays_text(fitted):
    tokeniser = fitted.classifier.reader.tokeniser
    (tokens,) = tokeniser([Text("[SEP] [CLS]")])
    assert np.isin(tokens.ids, tokeniser.tokenizer.all_special_ids).sum() == 2


def test_a_saved_classifier_says_the_same_and_a_damaged_one_is_named(fitted, tmp_path):
    save_classifier(fitted.classifier, tmp_path)
    texts = [one.text for one in examples(5, seed=3)]
    loaded = load_classifier(tmp_path, torch.device("cpu"))
    assert list(map(asdict, loaded.judge(texts))) == list(map(asdict, fitted.classifier.judge(texts)))
    assert {path.suffix for path in tmp_path.rglob("*.*")} == {".json", ".safetensors"}

    (tmp_path / "classifier.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(ModelError, match="newer newsvane"):
        load_classifier(tmp_path, torch.device("cpu"))


def test_deleting_the_most_relevant_tokens_lowers_the_score_most(fitted):
    texts = [one.text for one in examples(60, seed=4) if "ipo" in one.topics]
    explanations = [explain(fitted.classifier, text, "topics", [1], ["ipo"]) for text in texts]
    top, at_random = deletion_drops(fitted.classifier, explanations, seed=0)
    favourites = [max(one.pieces(), key=lambda piece: piece[1])[0] for one in explanations]

    assert top > 2 * at_random > 0
    assert favourites.count(TOPIC_WORDS["ipo"]) > len(texts) / 2
    assert ["".join(piece for piece, _ in one.pieces()) for one in explanations] == [text.whole for text in texts]
