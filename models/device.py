"""Where tensors live, and in what number format."""

import numpy as np
import torch

from models.errors import ModelError


def choose_device(wanted: str) -> torch.device:
    """The device for `auto`, `cpu` or `cuda`. Asking for a GPU that isn't there is an error, not a fallback."""
    has_gpu = torch.cuda.is_available()
    if wanted == "cuda" and not has_gpu:
        raise ModelError('compute.device is "cuda", but torch finds no GPU. Set it to "cpu" or "auto".')
    return torch.device("cuda" if has_gpu and wanted != "cpu" else "cpu")


def fastest_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware computes in it. Emulated, it is several times slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = any(torch.cpu.get_capabilities().get(instructions) for instructions in ("avx512_bf16", "amx_bf16"))
    return torch.bfloat16 if native else torch.float32


def describe(device: torch.device) -> str:
    name = f"the GPU ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else "the CPU"
    return f"Computing on {name}, in {str(fastest_dtype(device)).removeprefix('torch.')}."


def sent(array: np.ndarray | torch.Tensor, device: torch.device) -> torch.Tensor:
    """A copy on the device. A GPU is not waited for, as it would be by a plain copy."""
    return torch.as_tensor(array).to(device, non_blocking=True)
