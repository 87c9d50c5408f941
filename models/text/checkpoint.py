"""Finds a model's files and names their version. Light to import, so a run with nothing to encode stays quick."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import snapshot_download, try_to_load_from_cache
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]

from models.errors import ModelError

CONFIG = "config.json"
VOCABULARY = ("tokenizer.json", "vocab.txt", "vocab.json", "*.model")
TOKENIZER_EXTRAS = ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "merges.txt", "bpe.codes")
SMALL_FILES = (CONFIG, *VOCABULARY, *TOKENIZER_EXTRAS)
WEIGHT_FORMATS = ("model.safetensors", "pytorch_model.bin")  # In the order that transformers prefers.


@dataclass(frozen=True)
class Checkpoint:
    """A model on disk. `revision` changes when, and only when, its weights, config or tokenizer do."""

    name: str
    folder: Path
    revision: str


def resolve_checkpoint(name: str) -> Checkpoint:
    """The checkpoint in a folder or under a hub id. A cached copy is used as it is, without asking the hub."""
    folder = Path(name).expanduser()
    if name and folder.is_dir():
        _require_complete(name, folder)
        return Checkpoint(name, folder.resolve(), _content_hash(folder))
    _require_hub_id(name)
    snapshot = _cached(name) or _download(name)
    _require_complete(name, snapshot)
    return Checkpoint(name, snapshot, revision=snapshot.name)


def _require_hub_id(name: str) -> None:
    try:
        validate_repo_id(name)
    except HFValidationError as error:
        raise ModelError(f'"{name}" is neither a folder nor the id of a Hugging Face model.') from error


def _cached(name: str) -> Path | None:
    config = try_to_load_from_cache(name, CONFIG)
    if isinstance(config, str) and not _lacking(Path(config).parent):
        return Path(config).parent
    return None


def _download(name: str) -> Path:
    """Fetches the weights last, so that an interrupted download never looks complete."""
    snapshot = _fetch(name, SMALL_FILES, revision=None)
    for weights in WEIGHT_FORMATS:
        if not _weight_files(snapshot):
            shards = weights.replace(".", "-*-of-*.")
            _fetch(name, (CONFIG, weights, f"{weights}.index.json", shards), revision=snapshot.name)
    return snapshot


def _fetch(name: str, patterns: tuple[str, ...], revision: str | None) -> Path:
    try:
        return Path(snapshot_download(name, revision=revision, allow_patterns=list(patterns), ignore_patterns="*/*"))
    except Exception as error:  # The hub, its HTTP client and its storage backend share no base class.
        raise ModelError(f'"{name}" is not a folder, and could not be downloaded: {_why(error)}.') from error


def _why(error: BaseException) -> str:
    if isinstance(error, HfHubHTTPError):
        status = error.response.status_code
        reason = "has no such model or refuses access to it" if status in (401, 403, 404) else "is not serving it"
        return f"the Hugging Face hub {reason} (HTTP {status})"
    if isinstance(error, OSError) and error.filename:
        return f"{error.strerror} at {error.filename}"
    if error.__cause__:
        return _why(error.__cause__)
    return f"the Hugging Face hub can't be reached ({type(error).__name__})"


def _require_complete(name: str, folder: Path) -> None:
    if lacking := _lacking(folder):
        raise ModelError(f'"{name}" is not a complete model: it lacks {" and ".join(lacking)}.')


def _lacking(folder: Path) -> list[str]:
    present = {
        CONFIG: (folder / CONFIG).is_file(),
        f"weights ({' or '.join(WEIGHT_FORMATS)})": bool(_weight_files(folder)),
        "a vocabulary (such as tokenizer.json or vocab.txt)": bool(_matching(folder, VOCABULARY)),
    }
    return [part for part, found in present.items() if not found]


def _weight_files(folder: Path) -> list[Path]:
    """The files of the first format that is there in full, as one file or in shards."""
    for weights in WEIGHT_FORMATS:
        for files in ([folder / weights], _shards(folder / f"{weights}.index.json")):
            if files and all(file.is_file() for file in files):
                return files
    return []


def _shards(index: Path) -> list[Path]:
    try:
        return sorted({index.parent / shard for shard in json.loads(index.read_bytes())["weight_map"].values()})
    except (OSError, ValueError, KeyError):
        return []


def _matching(folder: Path, patterns: tuple[str, ...]) -> list[Path]:
    return sorted(file for pattern in patterns for file in folder.glob(pattern) if file.is_file())


def _content_hash(folder: Path) -> str:
    """As long as a hub commit, and blind to the folder's place and to files that don't affect the model."""
    digest = hashlib.sha256()
    for file in (*_matching(folder, SMALL_FILES), *_weight_files(folder)):
        digest.update(file.name.encode() + _file_hash(file))
    return digest.hexdigest()[:40]


def _file_hash(file: Path) -> bytes:
    try:
        with file.open("rb") as content:
            return hashlib.file_digest(content, "sha256").digest()
    except OSError as error:
        raise ModelError(f"{file} can't be read: {error.strerror}.") from error
