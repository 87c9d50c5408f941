"""Choosing where tensors live, and saying so."""

import logging
from functools import cache
from typing import TYPE_CHECKING

from storage.workspace import Workspace

if TYPE_CHECKING:
    import torch

log = logging.getLogger("newsvane")


def announced_device(workspace: Workspace) -> "torch.device":
    return _choose(workspace.settings.compute.device)


@cache
def _choose(wanted: str) -> "torch.device":
    from models.device import choose_device, describe

    device = choose_device(wanted)
    log.info(describe(device))
    return device
