"""Other ways to turn texts into the mean of an encoder's last layer. Those that are not installed are left out."""

import sys
import tempfile
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

Encode = Callable[[list[str]], np.ndarray]
Forward = Callable[[dict[str, np.ndarray]], np.ndarray]
INPUTS = ("input_ids", "attention_mask", "token_type_ids")
BATCH_SIZE = 32


def peers(folder: Path, device: torch.device) -> dict[str, Encode]:
    found: dict[str, Encode] = {}
    if find_spec("sentence_transformers"):
        from sentence_transformers import SentenceTransformer

        found["sentence-transformers"] = SentenceTransformer(str(folder), device=device.type).encode
    if find_spec("onnxruntime") and device.type == "cpu":
        found["ONNX Runtime fp32"] = _in_sorted_batches(folder, _onnx_runtime(folder))
    return found or {"transformers": _in_sorted_batches(folder, _transformers(folder, device))}


def _in_sorted_batches(folder: Path, forward: Forward) -> Encode:
    tokenizer = AutoTokenizer.from_pretrained(folder)

    def encode(texts: list[str]) -> np.ndarray:
        tokens = tokenizer(texts, truncation=True)
        order, parts = np.argsort(list(map(len, tokens["input_ids"]))), []
        for rows in np.split(order, range(BATCH_SIZE, len(texts), BATCH_SIZE)):
            batch = tokenizer.pad({name: [tokens[name][row] for row in rows] for name in INPUTS}, return_tensors="np")
            parts.append(forward(dict(batch)))
        return np.asarray(np.concatenate(parts)[np.argsort(order)])

    return encode


class _Pooled(torch.nn.Module):
    def __init__(self, folder: Path, **options: Any) -> None:
        super().__init__()
        self.encoder = AutoModel.from_pretrained(folder, **options)

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor, token_type_ids: torch.Tensor) -> Any:
        output = self.encoder(input_ids=input_ids, attention_mask=attention_mask, token_type_ids=token_type_ids)
        mask = attention_mask[..., None].float()
        return (output.last_hidden_state * mask).sum(dim=1) / mask.sum(dim=1)


def _transformers(folder: Path, device: torch.device) -> Forward:
    model = _Pooled(folder).to(device).eval()

    @torch.inference_mode()
    def forward(batch: dict[str, np.ndarray]) -> np.ndarray:
        return np.asarray(model(*(torch.from_numpy(batch[name]).to(device) for name in INPUTS)).cpu())

    return forward


def _onnx_runtime(folder: Path) -> Forward:
    """Exported, then put through the optimiser for transformers that its documentation advises."""
    import onnxruntime
    from onnxruntime.transformers.optimizer import optimize_model

    model, example = _Pooled(folder, attn_implementation="eager").eval(), torch.tensor([[1, 1, 1], [1, 1, 0]])
    with (
        tempfile.TemporaryDirectory() as scratch,
        warnings.catch_warnings(action="ignore"),
        redirect_stdout(sys.stderr),
    ):
        torch.onnx.export(
            model,
            (example, example.clone(), 0 * example),
            file := f"{scratch}/encoder.onnx",
            input_names=list(INPUTS),
            dynamic_axes={name: {0: "texts", 1: "tokens"} for name in INPUTS},
            opset_version=17,
            dynamo=False,
        )
        config = model.encoder.config
        optimised = optimize_model(file, "bert", config.num_attention_heads, config.hidden_size)
        print("ONNX Runtime fused", {name: n for name, n in optimised.get_fused_operator_statistics().items() if n})
        optimised.save_model_to_file(file)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    types = {one.name: np.int32 if "int32" in one.type else np.int64 for one in session.get_inputs()}
    return lambda batch: session.run(None, {name: batch[name].astype(kind) for name, kind in types.items()})[0]
