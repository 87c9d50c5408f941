"""A network on disk: its shape in JSON and its tensors in safetensors."""

import json
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from models.errors import ModelError
from models.thanet.network import ThaNet

FORMAT_VERSION = 1
SHAPE_FILE = "network.json"
WEIGHTS_FILE = "network.safetensors"


def save_network(network: ThaNet, folder: Path) -> None:
    """Write the network, scalers included, into `folder`, which is made if it is missing."""
    folder.mkdir(parents=True, exist_ok=True)
    save_file({name: tensor.cpu() for name, tensor in network.state_dict().items()}, folder / WEIGHTS_FILE)
    shape = {"format_version": FORMAT_VERSION, "width": network.width, "hidden": network.hidden}
    (folder / SHAPE_FILE).write_text(json.dumps(shape, indent=2) + "\n")


def load_network(folder: Path) -> ThaNet:
    """The network that `save_network` wrote into `folder`, on the CPU."""
    try:
        shape = json.loads((folder / SHAPE_FILE).read_text())
        _check_version(shape["format_version"], folder)
        network = ThaNet(shape["width"], shape["hidden"])
        network.load_state_dict(load_file(folder / WEIGHTS_FILE))
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        raise ModelError(
            f"The network in {folder} is missing or damaged ({error}). Restore it from a backup, or train a new one."
        ) from error
    return network


def _check_version(version: int, folder: Path) -> None:
    if version != FORMAT_VERSION:
        raise ModelError(
            f"The network in {folder} has format {version}, and this newsvane reads format {FORMAT_VERSION}. "
            "Use the version that wrote it, or train a new one."
        )
