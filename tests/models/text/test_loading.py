import json
import logging

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from models.errors import ModelError
from models.text.checkpoint import resolve_checkpoint
from models.text.encoder import Encoder
from models.text.sentiment import SentimentModel
from tests.tiny_models import build_encoder, build_sentiment, build_tokenizer

TEXTS = ["Profits ROSE 5%", "losses " * 200]


@pytest.fixture
def folder(tmp_path):
    return build_sentiment(tmp_path)


def encoder(folder):
    return Encoder(resolve_checkpoint(str(folder)), torch.device("cpu"))


def sentiment(folder):
    return SentimentModel(resolve_checkpoint(str(folder)), torch.device("cpu"), {})


def edit_config(folder, **changes):
    config = json.loads((folder / "config.json").read_text()) | changes
    (folder / "config.json").write_text(json.dumps({key: value for key, value in config.items() if value is not None}))


def drop_weights(folder, part):
    weights = load_file(folder / "model.safetensors")
    save_file({name: tensor for name, tensor in weights.items() if part not in name}, folder / "model.safetensors")


def use_vocab_txt(folder, tokens):
    (folder / "vocab.txt").write_text("\n".join(tokens))
    (folder / "tokenizer.json").unlink()
    (folder / "tokenizer_config.json").unlink()


def test_an_old_layout_with_no_model_type_gives_the_same_results(folder):
    vectors, scores = encoder(folder).encode(TEXTS), sentiment(folder).score(TEXTS)
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    vocabulary = build_tokenizer().get_vocab()
    use_vocab_txt(folder, sorted(vocabulary, key=vocabulary.get))
    edit_config(folder, model_type=None)
    np.testing.assert_allclose(encoder(folder).encode(TEXTS), vectors, atol=2e-3)
    np.testing.assert_allclose(sentiment(folder).score(TEXTS), scores, atol=1e-5)


def test_an_encoder_is_no_sentiment_model(tmp_path):
    with pytest.raises(ModelError, match=r"lacks .* classifier"):
        sentiment(build_encoder(tmp_path))


def test_only_the_sentiment_model_needs_the_pooler(folder):
    vectors = encoder(folder).encode(TEXTS)
    drop_weights(folder, "pooler")
    np.testing.assert_allclose(encoder(folder).encode(TEXTS), vectors, atol=2e-3)
    with pytest.raises(ModelError, match="pooler"):
        sentiment(folder)


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda folder: drop_weights(folder, "layer.1."), "lacks 16 of the weights"),
        (lambda folder: edit_config(folder, intermediate_size=48), "disagrees with its config"),
        (lambda folder: edit_config(folder, model_type="unheard-of"), "unheard-of"),
        (lambda folder: use_vocab_txt(folder, []), "vocabulary is empty"),
        (lambda folder: build_tokenizer(["extra"]).save_pretrained(folder), "but its weights only"),
        (lambda folder: (folder / "model.safetensors").write_text("cut short"), "header"),
        (lambda folder: (folder / "config.json").write_text("{"), "JSON"),
    ],
)
def test_a_damaged_checkpoint_is_refused_in_one_line(folder, damage, reason):
    damage(folder)
    with pytest.raises(ModelError, match=rf"^.*can't be loaded: .*{reason}.*\.$"):
        encoder(folder)


def test_a_checkpoints_own_code_is_never_run(folder):
    (folder / "custom.py").write_text(f"open({str(folder / 'ran')!r}, 'w').close()")
    edit_config(folder, model_type="custom", auto_map={"AutoConfig": "custom.Config", "AutoModel": "custom.Model"})
    with pytest.raises(ModelError, match="custom code"):
        encoder(folder)
    assert not (folder / "ran").exists()


def test_loading_prints_no_bars_and_no_reports(folder, capfd, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("transformers"), "handlers", [caplog.handler])
    capfd.readouterr()
    encoder(folder).encode(TEXTS)
    assert (*capfd.readouterr(), caplog.text) == ("", "", "")
