import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from huggingface_hub import constants
from huggingface_hub.errors import LocalEntryNotFoundError
from huggingface_hub.utils import filter_repo_objects

from models.errors import ModelError
from models.text import checkpoint
from models.text.checkpoint import resolve_checkpoint
from tests.tiny_models import build_encoder

SMALL = ["config.json", "tokenizer.json", "vocab.txt"]
CLUTTER = ["README.md", "tf_model.h5", "flax_model.msgpack", "onnx/model.onnx", "onnx/spiece.model"]


class Hub:
    """Stands in for `snapshot_download`, filling a cache of the real layout."""

    def __init__(self, cache):
        self.repository = cache / "models--acme--tiny"
        self.commit = "a" * 40
        self.files = [*SMALL, "model.safetensors"]
        self.calls_left = 99

    def __call__(self, name, revision, allow_patterns, ignore_patterns):
        self.calls_left -= 1
        if self.calls_left < 0:
            raise LocalEntryNotFoundError("Several\nlines") from ConnectionError()
        snapshot = self.repository / "snapshots" / (revision or self.commit)
        for file in filter_repo_objects(self.files, allow_patterns=allow_patterns, ignore_patterns=ignore_patterns):
            (snapshot / file).parent.mkdir(parents=True, exist_ok=True)
            (snapshot / file).touch()
        (self.repository / "refs").mkdir(exist_ok=True)
        (self.repository / "refs" / "main").write_text(snapshot.name)
        return str(snapshot)


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    hub = Hub(tmp_path / "cache")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(checkpoint, "snapshot_download", hub)
    return hub


@pytest.fixture
def folder(tmp_path):
    return build_encoder(tmp_path / "model")


def revision(folder):
    return resolve_checkpoint(str(folder)).revision


def test_a_moved_folder_keeps_its_revision(folder, tmp_path):
    before = revision(folder)
    (folder / "README.md").write_text("Notes don't change a model.")
    assert revision(shutil.move(folder, tmp_path / "elsewhere")) == before


def test_new_weights_give_a_new_revision(folder):
    before = revision(folder)
    assert revision(build_encoder(folder, seed=1)) != before


@pytest.mark.parametrize("file", ["config.json", "tokenizer.json", "tokenizer_config.json"])
def test_a_new_config_or_tokenizer_gives_a_new_revision(folder, file):
    before = revision(folder)
    (folder / file).write_text("{}")
    assert revision(folder) != before


def test_every_shard_counts(folder):
    (folder / "model.safetensors").rename(folder / "first")
    (folder / "model.safetensors.index.json").write_text('{"weight_map": {"a": "first", "b": "second"}}')
    with pytest.raises(ModelError, match="lacks weights"):
        revision(folder)
    (folder / "second").write_text("old")
    before = revision(folder)
    (folder / "second").write_text("new")
    assert revision(folder) != before


@pytest.mark.parametrize(
    ("file", "part"), [("config.json", "config"), ("model.safetensors", "weights"), ("tokenizer.json", "a vocabulary")]
)
def test_an_incomplete_folder_is_told_what_it_lacks(folder, file, part):
    (folder / file).unlink()
    with pytest.raises(ModelError, match=f"lacks {part}"):
        revision(folder)


@pytest.mark.parametrize("name", ["/no/such/folder", "./typo", "~/typo", ""])
def test_a_mistyped_folder_is_refused_without_asking_the_hub(hub, name):
    hub.calls_left = 0
    with pytest.raises(ModelError, match="neither a folder nor"):
        resolve_checkpoint(name)


@pytest.mark.parametrize("offered", [["model.safetensors", "pytorch_model.bin"], ["pytorch_model.bin"]])
def test_only_one_copy_of_the_weights_is_downloaded(hub, offered):
    hub.files = SMALL + CLUTTER + offered
    found = resolve_checkpoint("acme/tiny")
    assert found.revision == hub.commit
    assert {file.name for file in found.folder.iterdir()} == {*SMALL, offered[0]}


def test_a_cached_model_needs_no_network_and_ignores_a_newer_commit(hub):
    first = resolve_checkpoint("acme/tiny")
    hub.commit, hub.calls_left = "b" * 40, 0
    assert resolve_checkpoint("acme/tiny") == first


def test_an_interrupted_download_is_one_sentence_and_the_next_call_finishes_it(hub):
    hub.calls_left = 1
    with pytest.raises(ModelError, match=r"^[^\n.]*can't be reached[^\n.]*\.$"):
        resolve_checkpoint("acme/tiny")
    hub.calls_left = 99
    assert (resolve_checkpoint("acme/tiny").folder / "model.safetensors").exists()


def test_naming_a_revision_or_mapping_vendor_scores_imports_no_torch():
    script = "import sys, models.text.checkpoint, models.text.intents; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parents[3], text=True)
    assert not {"torch", "transformers"} & set(imported.split())
