import io
import os
import sys
from datetime import date

from tests.builders import add_market

STORY = "SIMA cloud profits soared in strong week for Asia"


def test_classify_and_explain_answer_for_a_text_a_file_and_standard_input(
    newsvane, workspace, tiny_encoder, tmp_path, monkeypatch
):
    assert "run train-text" in newsvane("classify", STORY).err
    add_market(workspace, date(2024, 6, 28))
    os.environ["NEWSVANE_TEXT__ENCODER"] = tiny_encoder
    assert newsvane("run", "train-text", "--task", "tone").status == 2
    assert newsvane("run", "train-text", "--preset", "quick", "--json").json["metrics"]["test_topics_micro_f1"] > 0.7

    said = newsvane("classify", STORY, "--json").json
    assert (sorted(said["topics"]), said["companies"][0]["company"]) == (["earnings", "technology"], "SIMA")
    (tmp_path / "story.txt").write_text(f"{STORY}\r\n", "utf-8-sig")
    (tmp_path / "stories.csv").write_text(f"Headline;Other\n{STORY};1\nSIMB sank;2\n")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(STORY.encode())))
    for arguments in ([], [tmp_path / "story.txt"], ["--file", tmp_path / "story.txt"]):
        assert newsvane("classify", *arguments, "--json").json == said
    assert [one["title"] for one in newsvane("classify", tmp_path / "stories.csv", "--json").json] == [
        STORY,
        "SIMB sank",
    ]
    given = newsvane("classify", "Zeta sank", "--company", "ZZ=Zeta Inc", "--company", "$sima", "--json").json
    assert {one["company"] for one in given["companies"]} == {"ZZ", "SIMA"}
    assert "sentiment: " in newsvane("classify", STORY * 99).out
    assert newsvane("classify", " ").status == 2

    page = tmp_path / "why.html"
    explained = newsvane("explain", "text", f"<b>{STORY}\x1b[2J", "--topic", "earnings", "--html", page)
    assert ("For earnings" in explained.out, "\x1b" in explained.out, "<b>" in page.read_text()) == (True, False, False)
    assert max(one["relevance"] for one in newsvane("explain", "text", STORY, "--json").json["tokens"]) == 1
    assert "blockchain" in newsvane("explain", "text", STORY, "--topic", "weather").err
