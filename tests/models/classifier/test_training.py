import json
import logging
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoConfig, AutoModel, BertTokenizer

from models.classifier import network, training
from models.classifier.examples import Text
from models.errors import ModelError
from tests.models.classifier.stories import examples, fit
from tests.tiny_models import build_sentiment, build_tokenizer


def weights(fitted):
    return torch.cat([weight.detach().flatten() for weight in fitted.classifier.reader.network.parameters()])


@pytest.mark.parametrize("killed_at", [3, 6, 8])
def test_a_killed_training_resumes_to_the_same_weights(encoder, tmp_path, monkeypatch, killed_at):
    monkeypatch.setattr(training, "SECONDS_BETWEEN_SAVES", 0)
    steps = []

    def watch(what, done, total):
        if what == "Fine-tuning":
            steps.append(done)
            if len(steps) == killed_at:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(encoder, tmp_path / "killed", progress=watch, dropout=0.1)
    resumed = fit(encoder, tmp_path / "killed", progress=watch, dropout=0.1)

    assert steps == [*range(1, killed_at + 1), *range(killed_at, 13)]
    assert torch.equal(weights(resumed), weights(fit(encoder, tmp_path / "whole", dropout=0.1)))


def test_the_time_budget_ends_a_training_that_announced_its_cost(encoder, tmp_path, caplog):
    with caplog.at_level(logging.INFO, "newsvane"):
        assert fit(encoder, tmp_path, epochs=1).course.ended_by == "last epoch"
    assert "An epoch takes about" in caplog.text
    course = fit(encoder, tmp_path, max_minutes=1e-9).course
    assert (course.ended_by, course.step) == ("time budget", 1)


def test_early_stopping_returns_to_the_best_epoch(encoder, tmp_path):
    noise = [replace(one, text=other.text) for one, other in zip(examples(64, 5), examples(64, 6), strict=True)]
    stopped = fit(encoder, tmp_path, train=noise, epochs=30, patience=2, blend=False, pooling="cls")
    course = stopped.course
    assert (course.ended_by, len(course.validation_losses)) == ("early stopping", course.best_epoch + 2)
    saved = load_file(stopped.checkpoint)["best/heads.topics.weight"]
    assert torch.equal(stopped.classifier.reader.network.heads["topics"].weight, saved)


def test_frozen_layers_stay_as_they_were(encoder, tmp_path):
    before = AutoModel.from_pretrained(encoder).encoder.layer
    after = fit(encoder, tmp_path, frozen_layers=1).classifier.reader.network.encoder.encoder.layer
    assert [torch.equal(a.output.dense.weight, b.output.dense.weight) for a, b in zip(before, after, strict=True)] == [
        True,
        False,
    ]
    with pytest.raises(ModelError, match=r"text\.frozen_layers"):
        fit(encoder, tmp_path, frozen_layers=2)


def test_recomputing_long_batches_gives_the_same_weights(encoder, tmp_path, monkeypatch):
    remembered = fit(encoder, tmp_path / "a", window_tokens=8, epochs=1, dropout=0.1)
    monkeypatch.setattr(network, "MOST_REMEMBERED_TOKENS", 0)
    assert torch.equal(
        weights(fit(encoder, tmp_path / "b", window_tokens=8, epochs=1, dropout=0.1)), weights(remembered)
    )


def test_mixed_precision_learns(encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "fastest_dtype", lambda device: torch.bfloat16)
    losses = fit(encoder, tmp_path, epochs=3).course.validation_losses
    assert losses[-1] < losses[0]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_it_trains_on_a_gpu(encoder, tmp_path):
    classifier = fit(encoder, tmp_path, texts=900, epochs=8, device="cuda").classifier
    assert classifier.judge([Text("Bolt (BLT) sank", "Acme held on the debut today")])[0].topics == ["ipo"]


@pytest.mark.parametrize("names_its_type", [True, False])
def test_the_old_layout_of_the_finbert_checkpoints_is_a_starting_point(tmp_path, names_its_type):
    """Only pytorch_model.bin, vocab.txt and a config, under a head for other labels."""
    new, old = build_sentiment(tmp_path / "new"), tmp_path / "old"
    old.mkdir()
    torch.save(load_file(new / "model.safetensors"), old / "pytorch_model.bin")
    vocabulary = BertTokenizer.from_pretrained(new).get_vocab()
    (old / "vocab.txt").write_text("\n".join(sorted(vocabulary, key=vocabulary.get)))
    config = json.loads((new / "config.json").read_text())
    (old / "config.json").write_text(
        json.dumps({k: v for k, v in config.items() if names_its_type or k != "model_type"})
    )
    recipe = {"texts": 32, "epochs": 1, "pooling": "cls", "blend": False}
    assert torch.equal(weights(fit(old, tmp_path / "a", **recipe)), weights(fit(new, tmp_path / "b", **recipe)))


@pytest.mark.parametrize("kind", ["roberta", "distilbert", "modernbert", "electra"])
def test_other_kinds_of_encoder_train(tmp_path, kind):
    tokenizer = build_tokenizer()
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
    special = {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3, "cls_token_id": 2, "sep_token_id": 3}
    config = AutoConfig.for_model(kind, vocab_size=len(tokenizer), **sizes, **special)
    AutoModel.from_config(config).save_pretrained(tmp_path / kind)
    tokenizer.save_pretrained(tmp_path / kind)
    classifier = fit(tmp_path / kind, tmp_path / "state", texts=32, epochs=1, frozen_layers=1, pooling="cls").classifier
    assert np.isfinite(classifier.probabilities("topics", [Text("Acme soared")])).all()
