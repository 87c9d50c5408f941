"""Tiny random BERT checkpoints, so that tests need no download."""

import string
from pathlib import Path

import torch
from transformers import BertConfig, BertForSequenceClassification, BertModel, BertTokenizer

WIDTH = 32
SPECIAL_TOKENS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")


def build_encoder(folder, seed=0, words=()):
    """An encoder of `WIDTH` features whose vocabulary holds `words` whole and spells out the rest."""
    tokenizer = build_tokenizer(words)
    return save_random(folder, BertModel, _config(tokenizer), tokenizer, seed)


def attune(folder, tone_of_word):
    """Gives the words of each tone one embedding, and lets embeddings reach the last layer almost unchanged."""
    model, tokenizer = BertModel.from_pretrained(folder), BertTokenizer.from_pretrained(folder)
    with torch.no_grad():
        for weight in (*model.encoder.parameters(), model.embeddings.position_embeddings.weight):
            weight *= 0.1 if weight.ndim == 2 else 1
        table = model.embeddings.word_embeddings.weight
        table[:, :3] = 0
        for word, tone in tone_of_word.items():
            table[tokenizer.convert_tokens_to_ids(word)] = torch.eye(WIDTH)[tone + 1]
    model.save_pretrained(folder)
    return folder


def build_sentiment(folder, labels=("negative", "neutral", "positive"), seed=0):
    """A classifier with `labels` in that order. Its weights depend on the seed and the number of labels only."""
    tokenizer = build_tokenizer()
    config = _config(tokenizer, id2label=dict(enumerate(labels)))
    return save_random(folder, BertForSequenceClassification, config, tokenizer, seed)


def build_tokenizer(words=()):
    """An uncased WordPiece tokenizer that needs no [UNK] for ASCII text."""
    letters = string.ascii_lowercase + string.digits
    pieces = [f"##{letter}" for letter in letters]
    tokens = dict.fromkeys([*SPECIAL_TOKENS, *letters, *string.punctuation, *pieces, *map(str.lower, words)])
    return BertTokenizer(vocab={token: index for index, token in enumerate(tokens)})


def save_random(folder, model_class, config, tokenizer, seed=0):
    """Saves a freshly drawn model and its tokenizer, leaving torch's global generator as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        model_class(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return Path(folder)


def _config(tokenizer, **extra):
    return BertConfig(
        vocab_size=len(tokenizer),
        hidden_size=WIDTH,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=2 * WIDTH,
        initializer_range=0.2,  # At the usual 0.02 every text would get almost the same score.
        **extra,
    )
