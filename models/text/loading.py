"""Loads a checkpoint with transformers: quietly, without running its code, and in full or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import torch
from transformers import AutoConfig, AutoTokenizer, PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase
from transformers.utils import logging

from models.errors import ModelError
from models.text.checkpoint import Checkpoint


@contextmanager
def quietly() -> Iterator[None]:
    """Silences transformers' bars and reports."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity(logging.log_levels["critical"])
    hook = logging.set_tqdm_hook(lambda bar, args, options: bar(*args, **{**options, "disable": True}))
    try:
        yield
    finally:
        logging.set_tqdm_hook(hook)
        logging.set_verbosity(verbosity)


@contextmanager
def loading(checkpoint: Checkpoint) -> Iterator[None]:
    """Turns whatever goes wrong inside transformers into one sentence."""
    try:
        with quietly():
            yield
    except Exception as error:  # tokenizers and safetensors raise bare Exceptions for a damaged file.
        reason = str(error).strip().split("\n")[0].split(". ")[0].rstrip(".") or type(error).__name__
        raise ModelError(f'"{checkpoint.name}" can\'t be loaded: {reason}.') from error


def load_model(checkpoint: Checkpoint, auto_class: Any, dtype: torch.dtype, unused: tuple[str, ...]) -> PreTrainedModel:
    """transformers fills absent weights with random ones; here only those under the `unused` prefixes may be."""
    model, report = auto_class.from_pretrained(
        checkpoint.folder,
        config=_load_config(checkpoint),
        dtype=dtype,
        trust_remote_code=False,
        output_loading_info=True,
        ignore_mismatched_sizes=True,  # So that they are named below, instead of in a report that nobody sees.
    )
    if misfits := sorted(key for key, *_ in report["mismatched_keys"]):
        raise ValueError(f"the shape of {misfits[0]} disagrees with its config.json")
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith(unused)):
        raise ValueError(f"it lacks {len(missing)} of the weights of a {type(model).__name__}, such as {missing[0]}")
    return cast(PreTrainedModel, model)


def load_tokenizer(checkpoint: Checkpoint, config: PreTrainedConfig) -> PreTrainedTokenizerBase:
    """transformers makes a tokenizer that knows no words when it finds no vocabulary of its kind; that is refused."""
    tokenizer: PreTrainedTokenizerBase
    tokenizer = AutoTokenizer.from_pretrained(checkpoint.folder, config=config, trust_remote_code=False)
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise ValueError("its vocabulary is empty")
    if len(tokenizer) > config.vocab_size:
        raise ValueError(f"its vocabulary has {len(tokenizer)} tokens, but its weights only {config.vocab_size}")
    return tokenizer


def token_limit(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> int:
    """The most tokens that one text may have. Older tokenizers state no limit, so the positions count too."""
    positions = getattr(model.config, "max_position_embeddings", tokenizer.model_max_length)
    table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)  # RoBERTa's kind numbers its positions from just after this one.
    return int(min(tokenizer.model_max_length, positions if padding is None else positions - padding - 1))


def _load_config(checkpoint: Checkpoint) -> PreTrainedConfig:
    settings, _ = PreTrainedConfig.get_config_dict(checkpoint.folder)
    config: PreTrainedConfig
    if "model_type" in settings:
        config = AutoConfig.from_pretrained(checkpoint.folder, trust_remote_code=False)
    else:  # Such checkpoints date from when there was only BERT. Any other would fail the check of its weights.
        config = AutoConfig.for_model("bert", **settings)
    return config
