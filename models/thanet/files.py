"""An ensemble on disk: its members' shapes in JSON and their tensors in safetensors."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import nn

from models.errors import ModelError
from models.thanet.network import ThaNet
from models.thanet.shape import Shape

FORMAT_VERSION = 1
SHAPE_FILE = "network.json"
WEIGHTS_FILE = "network.safetensors"


def save_networks(networks: Sequence[ThaNet], folder: Path) -> None:
    """Write the networks, scalers included, into `folder`, which is made if it is missing."""
    folder.mkdir(parents=True, exist_ok=True)
    save_file({name: one.cpu() for name, one in nn.ModuleList(networks).state_dict().items()}, folder / WEIGHTS_FILE)
    shapes = {"format_version": FORMAT_VERSION, "members": [asdict(network.shape) for network in networks]}
    (folder / SHAPE_FILE).write_text(json.dumps(shapes, indent=2) + "\n")


def load_networks(folder: Path) -> list[ThaNet]:
    """What `save_networks` wrote into `folder`, on the CPU."""
    try:
        shapes = json.loads((folder / SHAPE_FILE).read_text())
        _check_version(shapes["format_version"], folder)
        networks = [ThaNet(Shape(**shape)) for shape in shapes["members"]]
        nn.ModuleList(networks).load_state_dict(load_file(folder / WEIGHTS_FILE))
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        raise ModelError(
            f"The network in {folder} is missing or damaged ({error}). Restore it from a backup, or train a new one."
        ) from error
    return networks


def _check_version(version: int, folder: Path) -> None:
    if version != FORMAT_VERSION:
        raise ModelError(
            f"The network in {folder} has format {version}, and this newsvane reads format {FORMAT_VERSION}. "
            "Use the version that wrote it, or train a new one."
        )
