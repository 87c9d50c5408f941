"""The encoder and the sentiment model against their slow twin: plain transformers, one text at a time."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from models.text import inference
from models.text.checkpoint import resolve_checkpoint
from models.text.encoder import Encoder
from models.text.sentiment import SentimentModel
from tests.tiny_models import WIDTH, build_tokenizer, save_random

CPU = torch.device("cpu")
LIMIT = 512
ARCHITECTURES = {
    "bert": {},
    "distilbert": {"hidden_dim": 64},
    "roberta": {"max_position_embeddings": LIMIT + 1},  # Its positions start after the padding id, 0.
    "xlm-roberta": {"max_position_embeddings": LIMIT + 1},
    "modernbert": {"max_position_embeddings": LIMIT, "local_attention": 8, "classifier_pooling": "mean"},
}
# Each letter is a token, and the tokenizer adds two.
AWKWARD = ["a b c", "x y " * 268, "p q " * 2499, ""]
TEXTS = [*AWKWARD, *(f"Shares fell {count}% " + "on weak demand " * (count * 7 % 11) for count in range(24))]


@pytest.fixture(scope="module", params=ARCHITECTURES)
def checkpoint(request, tmp_path_factory):
    tokenizer = build_tokenizer()
    sizes = {"hidden_size": WIDTH, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    config = AutoConfig.for_model(
        request.param,
        vocab_size=len(tokenizer),
        pad_token_id=tokenizer.pad_token_id,
        initializer_range=0.2,
        id2label={0: "negative", 1: "neutral", 2: "positive"},
        **sizes | ARCHITECTURES[request.param],
    )
    folder = tmp_path_factory.mktemp(request.param)
    save_random(folder, AutoModelForSequenceClassification.from_config, config, tokenizer)
    return resolve_checkpoint(str(folder))


@pytest.fixture(scope="module")
def plain(checkpoint):
    """The vectors and the scores of `TEXTS`."""
    tokenizer = AutoTokenizer.from_pretrained(checkpoint.folder)
    model = AutoModelForSequenceClassification.from_pretrained(checkpoint.folder).requires_grad_(False)
    texts = [tokenizer(text, truncation=True, max_length=LIMIT, return_tensors="pt").input_ids for text in TEXTS]
    vectors = [model.base_model(text).last_hidden_state[0].mean(dim=0) for text in texts]
    scores = [model(text).logits[0].softmax(dim=0) for text in texts]
    return np.stack(vectors), np.stack(scores)


@pytest.fixture
def float32(monkeypatch):
    monkeypatch.setattr(inference, "fastest_dtype", lambda device: torch.float32)


def assert_close_in_bfloat16(checkpoint, device, plain):
    vectors = torch.from_numpy(Encoder(checkpoint, device).encode(TEXTS)).float()
    assert torch.cosine_similarity(vectors, torch.from_numpy(plain[0])).mean() >= 0.999
    np.testing.assert_allclose(SentimentModel(checkpoint, device, {}).score(TEXTS), plain[1], atol=0.05)


def test_vectors_equal_plain_transformers(checkpoint, plain, float32):
    encoder = Encoder(checkpoint, CPU)
    vectors = encoder.encode(TEXTS)
    assert (encoder.width, vectors.dtype) == (WIDTH, np.float16)
    np.testing.assert_allclose(vectors, plain[0], rtol=1e-3, atol=1e-4)


def test_scores_equal_plain_transformers(checkpoint, plain, float32):
    scores = SentimentModel(checkpoint, CPU, {}).score(TEXTS)
    assert scores.dtype == np.float32
    np.testing.assert_allclose(scores, plain[1], atol=1e-5)


def test_short_long_and_empty_texts_do_not_depend_on_their_neighbours(checkpoint, float32):
    for compute in (Encoder(checkpoint, CPU).encode, SentimentModel(checkpoint, CPU, {}).score):
        together = compute(AWKWARD)
        assert np.isfinite(together).all()
        np.testing.assert_allclose(together, [compute([text])[0] for text in AWKWARD], rtol=1e-3, atol=1e-5)
        assert compute([]).shape == (0, together.shape[1])


def test_bfloat16_stays_close(checkpoint, plain, monkeypatch):
    monkeypatch.setattr(inference, "fastest_dtype", lambda device: torch.bfloat16)
    assert_close_in_bfloat16(checkpoint, CPU, plain)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_the_gpu_stays_close(checkpoint, plain):
    assert_close_in_bfloat16(checkpoint, torch.device("cuda"), plain)


@pytest.mark.parametrize(
    ("capabilities", "dtype"),
    [
        ({"avx512_f": True, "avx512_bf16": False, "amx_bf16": False}, torch.float32),
        ({"avx512_bf16": True}, torch.bfloat16),
        ({"amx_bf16": True}, torch.bfloat16),
        ({"neon": True}, torch.float32),
    ],
)
def test_bfloat16_is_used_only_on_a_cpu_that_has_its_instructions(monkeypatch, capabilities, dtype):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities)
    assert inference.fastest_dtype(CPU) == dtype


@pytest.mark.parametrize("checkpoint", ["bert"], indirect=True)
def test_later_work_keeps_all_its_threads(checkpoint):
    threads = torch.get_num_threads()
    Encoder(checkpoint, CPU).encode(TEXTS)
    with ThreadPoolExecutor(1) as later:
        assert later.submit(torch.get_num_threads).result() == torch.get_num_threads() == threads
