"""A classifier on disk: JSON, safetensors, and the encoder in Hugging Face's own layout."""

import json
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors import numpy as array_files
from safetensors import torch as tensor_files
from transformers import AutoModel

from models.classifier.blend import Blend
from models.classifier.classifier import Classifier
from models.classifier.companies import Directory
from models.classifier.lexical import Lexical
from models.classifier.network import Network
from models.classifier.reader import Reader
from models.classifier.tokens import Tokeniser
from models.errors import ModelError
from models.text.checkpoint import Checkpoint
from models.text.loading import load_model, load_tokenizer, loading, quietly

FORMAT_VERSION = 1
FACTS, HEADS, LEXICAL, BLENDS = "classifier.json", "heads.safetensors", "lexical.safetensors", "blends.safetensors"
ENCODER = "encoder"


def save_classifier(classifier: Classifier, folder: Path) -> None:
    reader = classifier.reader
    with quietly():
        reader.network.encoder.save_pretrained(folder / ENCODER)
        reader.tokeniser.tokenizer.save_pretrained(folder / ENCODER)
    tensor_files.save_file({name: one.cpu() for name, one in reader.network.heads.state_dict().items()}, folder / HEADS)
    blends = {f"{name}/{part}": one for name, blend in classifier.blends.items() for part, one in vars(blend).items()}
    for file, arrays in ((LEXICAL, reader.lexical.arrays), (BLENDS, blends)):
        array_files.save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, folder / file)
    facts = {
        "format_version": FORMAT_VERSION,
        "questions": list(classifier.blends),
        "topics": classifier.topics,
        "pooling": reader.network.pooling,
        "window_tokens": reader.tokeniser.window_tokens,
        "names": reader.directory.names,
        "companies": reader.lexical.companies,
        "terms": reader.lexical.terms,
    }
    (folder / FACTS).write_text(json.dumps(facts), "utf-8")


def load_classifier(folder: Path, device: torch.device) -> Classifier:
    try:
        return _load(folder, device)
    except (OSError, ValueError, KeyError, SafetensorError) as error:
        raise ModelError(
            f"The text model in {folder} is missing or damaged ({error}). Restore it from a backup, or train a new one."
        ) from error


def _load(folder: Path, device: torch.device) -> Classifier:
    facts = json.loads((folder / FACTS).read_text("utf-8"))
    if facts["format_version"] != FORMAT_VERSION:
        raise ModelError(f"The text model in {folder} was written by a newer newsvane. Upgrade newsvane.")
    checkpoint = Checkpoint(str(folder), folder / ENCODER, revision="")
    with loading(checkpoint):
        encoder = load_model(checkpoint, AutoModel, torch.float32, unused=())
        tokenizer = load_tokenizer(checkpoint, encoder.config)
    network = Network(encoder, len(facts["topics"]), facts["pooling"])
    network.heads.load_state_dict(tensor_files.load_file(folder / HEADS))
    reader = Reader(
        Tokeniser(tokenizer, encoder.config.vocab_size - 1, facts["window_tokens"]),
        network.to(device).eval(),
        Directory(facts["names"]),
        Lexical(facts["terms"], facts["companies"], array_files.load_file(folder / LEXICAL)),
    )
    arrays = array_files.load_file(folder / BLENDS)
    blends = {name: Blend(arrays[f"{name}/weights"], arrays[f"{name}/offsets"]) for name in facts["questions"]}
    return Classifier(reader, facts["topics"], blends)
