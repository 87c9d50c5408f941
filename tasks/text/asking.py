"""Users' own texts, put to the champion: `classify` and `explain text`."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from models.classifier.examples import Text
from models.text.intents import INTENTS
from storage.errors import NewsvaneError, UsageError
from storage.workspace import Workspace
from tasks.ingest.files.options import FileOptions
from tasks.ingest.files.paths import FORMATS
from tasks.text.champion import open_classifier, required_champion

if TYPE_CHECKING:
    from models.classifier.classifier import Classifier
    from models.classifier.explanation import Explanation

TABLE_ENDINGS = tuple(ending for ending in FORMATS if ".txt" not in ending)


def texts_in(written: str, one_a_line: bool) -> list[Text]:
    """One article, whose first line is its title; or one text on each line."""
    if not (lines := [line for line in written.splitlines() if line.strip()]):
        raise UsageError("There is no text to read. Give one in quotes, name a file, or pipe it in.")
    return [Text.of(line) for line in lines] if one_a_line else [Text.of(lines[0], "\n".join(lines[1:]))]


def texts_in_file(path: Path, encoding: str, one_a_line: bool) -> list[Text]:
    """A table gives a text for each row."""
    from tasks.ingest.files.labels import TEXT_HEADERS
    from tasks.ingest.files.tables import read_sound_table

    try:
        if not path.name.lower().endswith(TABLE_ENDINGS):
            return texts_in(path.read_text(encoding), one_a_line)
        rows = read_sound_table(path, FileOptions(encoding=encoding), TEXT_HEADERS, required=("text",))
    except (UnicodeError, LookupError) as error:
        raise UsageError(f"{path} can't be read as {encoding}. Give --encoding, such as cp1252 or utf-16.") from error
    except NewsvaneError as error:
        raise type(error)(f"{path}: {error}") from error
    return [Text.of(row.text, row.body, row.company.split(",")) for row in rows.fillna("").itertuples()]


def classify(workspace: Workspace, texts: Sequence[Text], companies: Sequence[str]) -> list[dict[str, Any]]:
    """Each of `companies` is a symbol or a name, or SYMBOL=NAME."""
    model = required_champion(workspace)
    pairs = [[part.strip() for part in company.partition("=")[::2]] for company in companies]
    classifier = open_classifier(workspace, model).knowing({symbol: [name] for symbol, name in pairs if name})
    given = [Text.of(one.title, one.body, _spelled(classifier, [*one.companies, *dict(pairs)])) for one in texts]
    return [
        {"title": text.title, **asdict(judgement), "model_version": model.model_version}
        for text, judgement in zip(given, classifier.judge(given), strict=True)
    ]


def explain_text(workspace: Workspace, text: Text, labels: Sequence[str]) -> "Explanation":
    """For the topics or the sentiment named, or else for what the model itself says."""
    from models.classifier.explanation import explain

    classifier = open_classifier(workspace, required_champion(workspace))
    heads = {
        name: own for name, own in (("topics", classifier.topics), ("sentiment", INTENTS)) if name in classifier.blends
    }
    if not labels:
        (said,) = classifier.judge([text])
        labels = said.topics or list(said.topic_scores)[:1] or ([said.sentiment.label] if said.sentiment else [])
    for head, known in heads.items():
        if labels and set(labels) <= set(known):
            return explain(classifier, text, head, [known.index(label) for label in labels], labels)
    choices = "; or ".join(", ".join(known) for known in heads.values()) or "nothing"
    raise UsageError(f"{', '.join(labels) or 'This model'} can't be explained. This model's --topic takes {choices}.")


def _spelled(classifier: "Classifier", companies: Sequence[str]) -> list[str]:
    """`aapl`, `$AAPL` and `Apple` are all AAPL, if the model knows that company."""
    names = classifier.reader.directory.names
    symbols = {name.casefold(): symbol for symbol, own in names.items() for name in own} if companies else {}
    bare = [company.removeprefix("$") for company in companies]
    return [
        one if one in names else one.upper() if one.upper() in names else symbols.get(one.casefold(), one)
        for one in bare
    ]
