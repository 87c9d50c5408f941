"""For inference on a CPU: linear layers whose weights lie as oneDNN's kernels read them, with the GELU fused in."""

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

# The kinds of model that only ever call their linear layers, with the names of the first feed-forward layer and its
# activation.
FEED_FORWARD = {
    **dict.fromkeys(("bert", "roberta", "xlm-roberta"), ("dense", "intermediate_act_fn")),
    "distilbert": ("lin1", "activation"),
}


class Prepacked(nn.Module):
    def __init__(self, linear: nn.Linear, rows: int, gelu: bool) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), rows)
        self._bias = None if linear.bias is None else linear.bias.detach().clone()
        self._afterwards: tuple[object, ...] = ("gelu", [], "none") if gelu else ("none", [], "")

    def forward(self, states: Tensor) -> Tensor:
        outputs: Tensor = torch.ops.mkldnn._linear_pointwise(states, self._weight, self._bias, *self._afterwards)
        return outputs


def prepack(model: PreTrainedModel, rows: int) -> None:
    """In place, for batches of about `rows` tokens. Other kinds of model, and other processors, are left alone."""
    processors = ("AVX2", "AVX512") if model.dtype == torch.float32 else ("AVX512",)
    if model.config.model_type not in FEED_FORWARD or torch.backends.cpu.get_cpu_capability() not in processors:
        return
    first, activation = FEED_FORWARD[model.config.model_type]
    is_gelu = "gelu" in (getattr(model.config, name, None) for name in ("hidden_act", "activation"))
    for module in list(model.base_model.modules()):
        for name, layer in module.named_children():
            if type(layer) is nn.Linear:
                fuses = is_gelu and name == first and hasattr(module, activation)
                setattr(module, name, Prepacked(layer, rows, fuses))
                if fuses:
                    setattr(module, activation, nn.Identity())
