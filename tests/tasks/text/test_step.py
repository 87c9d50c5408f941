from datetime import date
from pathlib import Path

import mlflow
import pandas as pd
import pytest

from storage.errors import NewsvaneError
from storage.presets import TEXT_PRESETS, with_preset
from tasks.backtest.step import run_backtest
from tasks.features.step import update_features
from tasks.features.text_models import load_text_models
from tasks.text import folds
from tasks.text.champion import required_champion
from tasks.text.labelling import label_articles
from tasks.text.step import train_text_model
from tasks.training.promotion import follow_aliases
from tasks.training.step import ensure_champion, train_model
from tests.builders import add_labels, add_market, labelled, query, value
from tests.pipeline import logged_runs, registry, served_model

DAY, LAST_DAY = date(2024, 6, 21), date(2024, 6, 28)


def train(workspace, as_of=DAY, promote=False):
    return train_text_model(workspace, workspace.settings.text, as_of, promote)


def test_a_training_is_logged_served_and_not_repeated(text_home):
    workspace = text_home()
    add_market(workspace, LAST_DAY)
    add_labels(workspace, "mine.csv", [row | {"text": f"<script>{row['text']}"} for row in labelled(90)])
    trained = train(workspace)
    run = registry(workspace).get_run(required_champion(workspace).run_id)

    assert trained.metrics.items() <= run.data.metrics.items()
    assert min(trained.metrics[f"test_topics_micro_f1{rival}"] for rival in ("", "_linear")) > 0.7
    assert {
        "test_sentiment_macro_f1_trivial",
        "sets/mine/sentiment_macro_f1",
        "test_deletion_drop_top",
    } <= trained.metrics.keys()
    page = mlflow.artifacts.load_text(f"{run.info.artifact_uri}/report.html")
    assert ("Sentiment: confusion matrix" in page, "worst mistakes" in page, "<script>" in page) == (True, True, False)
    assert Path(trained.notes[-1].rpartition(": ")[2]).read_text() == page
    assert "--relevance" in mlflow.artifacts.load_text(f"{run.info.artifact_uri}/explanations.html")
    assert list(workspace.home.folder("checkpoints").iterdir()) == []
    assert train(workspace).counts == {"trained": 0, "model_version": 1}

    served, title = (
        served_model(workspace, "text"),
        "SIMA cloud profits soared in strong week for Asia",
    )
    for texts in ([title], pd.DataFrame({"text": [title], "companies": [["SIMA"]]})):
        assert {"technology", "earnings"} <= set(served.predict(texts).topics[0])


def test_only_new_articles_are_labelled_and_only_once(text_home):
    workspace = text_home()
    add_market(workspace, LAST_DAY)
    assert label_articles(workspace, DAY).counts == {}
    train(workspace)
    counts = [label_articles(workspace, day).counts["labelled"] for day in (DAY, DAY, LAST_DAY)]

    assert counts[1:] == [
        0,
        value(
            workspace, f"SELECT count(DISTINCT article_id) FROM mentions WHERE day > '{DAY}' AND day <= '{LAST_DAY}'"
        ),
    ]
    assert value(workspace, "SELECT count(*) FROM article_sentiment") == sum(counts)
    earliest = (
        "SELECT min(published_at)::DATE FROM article_topics t JOIN articles USING (article_id) WHERE t.origin = '1'"
    )
    assert value(workspace, earliest) > required_champion(workspace).fitted_through
    assert query(workspace, "FROM article_companies ANTI JOIN mentions USING (article_id, ticker)") == []


def test_a_worse_or_narrower_model_stays_the_challenger(text_home):
    add_market(text_home(), LAST_DAY)
    train(text_home(blend=False, learning_rate=1e-9, head_learning_rate=1e-9))
    assert "It is the champion" in train(text_home()).summary
    assert "version 2 does better" in train(text_home(blend=False, learning_rate=1e-9, seed=1)).summary
    assert "version 2 stays" in train(text_home(tasks=["topics"])).summary
    assert train(text_home(tasks=["topics"]), promote=True).counts == {"trained": 0, "model_version": 4}
    with pytest.raises(NewsvaneError, match="has not learned sentiment"):
        load_text_models(text_home("champion"), DAY)

    registry(text_home()).set_registered_model_alias("text", "champion", "2")
    follow_aliases(text_home(), DAY)
    assert load_text_models(text_home("champion"), DAY).sentiment_revision == "champion-2"


def test_a_new_champion_reaches_the_series_at_the_next_full_training(text_home):
    workspace = text_home("champion")
    add_market(workspace, LAST_DAY)
    train(workspace)
    with pytest.raises(NewsvaneError, match="train-text --as-of 2024-06-20"):
        load_text_models(workspace, date(2024, 6, 20))
    models = load_text_models(workspace, DAY)
    assert update_features(workspace, models, DAY).counts["scored"] > 0
    ensure_champion(workspace, models, DAY)
    assert any("Version 1 of the text model" in note for note in run_backtest(workspace, DAY).notes)

    train(workspace, LAST_DAY, promote=True)
    assert load_text_models(workspace, LAST_DAY).sentiment_revision == "champion-1"
    train_model(workspace, load_text_models(workspace, LAST_DAY, for_full_training=True), LAST_DAY, True)
    assert load_text_models(workspace, LAST_DAY).sentiment_revision == "champion-2"


def test_the_papers_tables_are_nested_runs_and_an_absent_checkpoint_is_not_run(text_home, monkeypatch, tmp_path):
    monkeypatch.setattr(folds, "PUBLISHED", {str(tmp_path / "absent"): ((0.79, 0.76),) * 3})
    workspace = text_home(folds=2, fold_texts=150)
    add_market(workspace, LAST_DAY)
    settings = with_preset(workspace.settings.text, TEXT_PRESETS["paper-tables"])
    result = folds.cross_validate(workspace, settings, "paper-tables", DAY)

    assert (settings.learning_rate, settings.pooling, settings.epochs) == (2e-5, "cls", 1)
    assert [[row["note"] and row["note"][:7] for row in table.rows] for table in result.tables] == [
        ["not run", None]
    ] * 3
    assert {
        "test_topics_accuracy",
        "test_sentiment_macro_f1",
        "test_balanced_sentiment_accuracy",
    } <= result.metrics.keys()
    assert sum("mlflow.parentRunId" in run.data.tags for run in logged_runs(workspace, "text-experiments")) == 4
    monkeypatch.setattr(folds, "fit_classifier", None)
    assert folds.cross_validate(workspace, settings, "paper-tables", DAY).metrics == result.metrics


def test_ten_folds_are_81_9_and_10_percent_and_test_each_text_once():
    parts = [folds._fold_parts(list(range(1000)), number, 10) for number in range(10)]
    assert {(len(train), len(validation), len({*train, *validation, *test})) for train, validation, test in parts} == {
        (810, 90, 1000)
    }
    assert [text for *_, test in parts for text in test] == list(range(1000))
