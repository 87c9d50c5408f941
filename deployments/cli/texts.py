"""`newsvane classify` and `newsvane explain`."""

import os.path
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from deployments.cli.common import HomeOption, JsonOption, open_workspace
from deployments.cli.output import plain, print_json, print_rows
from storage.errors import UsageError
from tasks.ingest.files.options import FileOptions

if TYPE_CHECKING:
    from models.classifier.examples import Text
    from models.classifier.explanation import Explanation

app = typer.Typer(rich_markup_mode=None)
explain = typer.Typer(help="Show why a model said what it said.", no_args_is_help=True, rich_markup_mode=None)

TextArgument = Annotated[
    str, typer.Argument(metavar="TEXT", help="A text or a file. Else standard input. The first line is the title.")
]
FileOption = Annotated[Path | None, typer.Option(exists=True, dir_okay=False, help="Read the text from this file.")]
EncodingOption = Annotated[str, typer.Option(help="The text encoding of the file.")]
TOP_TOKENS = 8


@app.command()
def classify(
    context: typer.Context,
    text: TextArgument = "-",
    file: FileOption = None,
    lines: Annotated[bool, typer.Option("--lines", help="Each line is a text of its own.")] = False,
    company: Annotated[
        list[str] | None, typer.Option(metavar="SYMBOL[=NAME]", help="A company that the text mentions. Repeatable.")
    ] = None,
    encoding: EncodingOption = FileOptions.encoding,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the topics, the sentiment and the companies of a text, or of each row of a table."""
    workspace = open_workspace(context, home)
    from tasks.text import asking

    texts, is_list = _read(text, file, encoding, lines)
    results = asking.classify(workspace, texts, company or [])
    if as_json:
        print_json(results if is_list else results[0])
    else:
        for result in results:
            _print_judgement(result)


@explain.command("text")
def explain_text(
    context: typer.Context,
    text: TextArgument = "-",
    file: FileOption = None,
    topic: Annotated[
        list[str] | None, typer.Option(help="A topic, or a sentiment, to explain. Default: the text's own. Repeatable.")
    ] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the explanation as a page.")] = None,
    encoding: EncodingOption = FileOptions.encoding,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Colour each token of a text by how much it spoke for some topics."""
    workspace = open_workspace(context, home)
    from tasks.report.pages import render
    from tasks.text import asking

    (first, *others), _ = _read(text, file, encoding, one_a_line=False)
    if others:
        raise UsageError(f"One text is explained at a time, and this table has {len(others) + 1}.")
    explanation = asking.explain_text(workspace, first, topic or [])
    if html:
        page = render("explanations.html", workspace, title="Why these labels", explanations=[explanation])
        html.write_text(page, "utf-8")
    if as_json:
        print_json({"labels": explanation.labels, "tokens": _tokens(explanation)})
    else:
        _print_explanation(explanation)


def _read(argument: str, file: Path | None, encoding: str, one_a_line: bool) -> tuple[list["Text"], bool]:
    """The texts, and whether the input is of a kind that holds several."""
    from tasks.text.asking import TABLE_ENDINGS, texts_in, texts_in_file

    if file and argument != "-":
        raise UsageError("Give a text or --file, not both.")
    if path := file or (Path(argument) if os.path.isfile(argument) else None):  # noqa: PTH113  A text may be too long for Path.
        return texts_in_file(path, encoding, one_a_line), one_a_line or path.name.lower().endswith(TABLE_ENDINGS)
    if argument == "-":
        try:
            argument = "" if sys.stdin.isatty() else sys.stdin.buffer.read().decode(encoding)
        except (UnicodeError, LookupError) as error:
            raise UsageError(f"The input can't be read as {encoding}. Give --encoding, such as cp1252.") from error
    return texts_in(argument, one_a_line), one_a_line


def _print_judgement(result: dict[str, Any]) -> None:
    print(plain(result["title"]))
    if result["topic_scores"]:
        chosen = (f"{topic} {result['topic_scores'][topic]:.2f}" for topic in result["topics"])
        print(f"  topics: {', '.join(chosen) or 'none'}")
    if result["sentiment"]:
        print(f"  sentiment: {_sentiment_text(result['sentiment'])}")
    if result["companies"]:
        print_rows([row | {"sentiment": _sentiment_text(row["sentiment"])} for row in result["companies"]], indent="  ")


def _sentiment_text(sentiment: dict[str, Any] | None) -> str:
    return (
        "{label} (bearish {bearish:.2f}, neutral {neutral:.2f}, bullish {bullish:.2f})".format_map(sentiment)
        if sentiment
        else ""
    )


def _tokens(explanation: "Explanation") -> list[dict[str, Any]]:
    pairs = zip(explanation.spans, explanation.relevance.tolist(), strict=True)
    return [{"token": explanation.text.whole[start:end], "relevance": value} for (start, end), value in pairs]


def _print_explanation(explanation: "Explanation") -> None:
    from rich.console import Console
    from rich.text import Text as Styled

    styled = Styled()
    for piece, relevance in explanation.pieces():
        colour = f"black on rgb(255,{255 - round(135 * relevance)},{255 - round(255 * relevance)})"
        styled.append("\n".join(map(plain, piece.split("\n"))), colour if relevance > 0.1 else None)
    print(f"For {', '.join(explanation.labels)}:\n")
    Console(soft_wrap=True).print(styled, end="\n\n")
    print_rows(sorted(_tokens(explanation), key=lambda row: -row["relevance"])[:TOP_TOKENS])
