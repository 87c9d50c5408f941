"""Where tensors live."""

import torch

from models.errors import ModelError


def choose_device(wanted: str) -> torch.device:
    """The device for `auto`, `cpu` or `cuda`. Asking for a GPU that isn't there is an error, not a fallback."""
    has_gpu = torch.cuda.is_available()
    if wanted == "cuda" and not has_gpu:
        raise ModelError('compute.device is "cuda", but torch finds no GPU. Set it to "cpu" or "auto".')
    return torch.device("cuda" if has_gpu and wanted != "cpu" else "cpu")
