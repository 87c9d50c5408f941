"""The champion's labels for new articles."""

from dataclasses import asdict
from datetime import date
from typing import TYPE_CHECKING

import pandas as pd

from models.classifier.examples import Text
from storage.text_models import read_articles, store_judgements, text_champion, unlabelled_articles
from storage.workspace import Workspace
from tasks.progress import progress_bar
from tasks.results import StepResult
from tasks.text.champion import open_classifier

if TYPE_CHECKING:
    from models.classifier.classifier import Judgement, Sentiment

ARTICLES_PER_SAVE = 1024
MOST_IN_A_RUN = 20_000  # A large import is worked off over several days, so that no morning's report waits for it.


def label_articles(workspace: Workspace, as_of: date) -> StepResult:
    with workspace.warehouse.read() as connection:
        if not (model := text_champion(connection, as_of)):
            return StepResult("label", "There is no text model yet. `newsvane run train-text` trains one.")
        waiting = unlabelled_articles(connection, model, workspace.clock.cutoff(as_of))
    due = waiting[:MOST_IN_A_RUN]
    if due:
        classifier = open_classifier(workspace, model)
    with progress_bar() as report:
        for start in range(0, len(due), ARTICLES_PER_SAVE):
            report("Labelling", start, len(due))
            with workspace.warehouse.read() as connection:
                articles = read_articles(connection, due[start : start + ARTICLES_PER_SAVE])
            judgements = classifier.judge([Text.of(row["title"], row["body"], row["companies"]) for row in articles])
            by_id = {row["article_id"]: judgement for row, judgement in zip(articles, judgements, strict=True)}
            with workspace.warehouse.write() as connection:
                store_judgements(connection, *_frames(by_id, model.model_version))
    left = f" {len(waiting) - len(due):,} older ones wait for the next run." * (len(waiting) > len(due))
    summary = f"Version {model.model_version} of the text model labelled {len(due):,} articles.{left}"
    return StepResult("label", summary, {"labelled": len(due), "model_version": model.model_version})


def _frames(judgements: dict[int, "Judgement"], version: int) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    def row(article_id: int, sentiment: "Sentiment | None") -> dict[str, object]:
        return {"article_id": article_id, "model_version": version} | (asdict(sentiment) if sentiment else {})

    sentiment = [row(article_id, one.sentiment) for article_id, one in judgements.items()]
    topics = [
        {"article_id": article_id, "topic": topic, "score": one.topic_scores[topic], "origin": str(version)}
        for article_id, one in judgements.items()
        for topic in one.topics
    ]
    companies = [
        row(article_id, company.sentiment) | {"ticker": company.company, "relevance": company.relevance}
        for article_id, one in judgements.items()
        for company in one.companies
        if company.sentiment or company.relevance is not None
    ]
    return pd.DataFrame(sentiment), pd.DataFrame(topics), pd.DataFrame(companies)
