"""The LSTM and the time-aware LSTM of Baytas et al. 2017, over packed sequences.

With c and h the previous memory and state, x the input's share of the gates and d the discount for elapsed time:

    short = tanh(c Wd' + bd)                     the short-term part of the memory
    kept = c + (d - 1) short                     (a plain LSTM keeps c)
    i, f, o, g = sigmoid, sigmoid, sigmoid, tanh of (x + h U')
    c = f kept + i g
    h = o tanh(c)

The gradient is written out. Autograd would run dozens of small operations a step; here whatever does not depend on
the next step is done once for all rows, and each weight's gradient is a single product.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from models.device import sent

_sigmoid_slope = torch.ops.aten.sigmoid_backward  # (a, y) -> a y (1 - y), in one pass
_tanh_slope = torch.ops.aten.tanh_backward  # (a, y) -> a (1 - y y)


class Decay(NamedTuple):
    """What makes an LSTM time-aware."""

    change: Tensor
    """(rows, 1) d - 1: minus the share of the short-term memory that is lost before each row."""
    weight: Tensor
    """(H, H) Wd."""
    bias: Tensor
    """(H,) bd."""


def recur(gates: Tensor, sizes: list[int], weight: Tensor, decay: Decay | None = None) -> Tensor:
    """The states h (rows, H) of packed sequences, of which `sizes[t]` reach step t.

    `gates` (rows, 4H) is x, and is overwritten. `weight` (4H, H) is U.
    """
    if not torch.is_grad_enabled():
        return _run(gates, sizes, weight, decay, traced=False)[0]
    states: Tensor = _Recurrence.apply(gates, sizes, weight, *(decay or ()))[0]  # type: ignore[no-untyped-call]
    return states


@dataclass(frozen=True)
class _Trace:
    """What the forward pass leaves for the backward pass, each (rows, H)."""

    short: Tensor
    kept: Tensor
    memory: Tensor
    squashed: Tensor
    """tanh of the memory."""


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, gates: Tensor, sizes: list[int], weight: Tensor, *decay: Tensor) -> tuple[Tensor, Tensor]:
        states, ctx.trace = _run(gates, sizes, weight, Decay(*decay) if decay else None, traced=True)
        ctx.sizes = sizes
        ctx.mark_dirty(gates)
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(gates, states, weight, *decay)
        return states, gates

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        gates, states, weight, *decay = ctx.saved_tensors
        trace, sizes = ctx.trace, ctx.sizes
        d_gates, d_short = _run_back(outer[0], gates, trace, sizes, weight, Decay(*decay) if decay else None)
        d_weight = d_gates[sizes[0] :].T @ _previous(states, sizes)
        if d_short is None:
            return d_gates, None, d_weight
        d_short = d_short[sizes[0] :]
        return d_gates, None, d_weight, None, d_short.T @ _previous(trace.memory, sizes), d_short.sum(0)


def _run(gates: Tensor, sizes: list[int], weight: Tensor, decay: Decay | None, traced: bool) -> tuple[Tensor, _Trace]:
    """The equations above. `gates` becomes i, f, o and g. A first step has no memory to keep."""
    hidden = weight.shape[1]
    states, memory = (gates.new_empty(len(gates), hidden) for _ in range(2))
    # Each is used up before the next is written, so without a backward pass they can share the states' rows.
    short, kept, squashed = (torch.empty_like(states) if traced else states for _ in range(3))
    short[: sizes[0]] = kept[: sizes[0]] = 0
    # Products of a few rows are quicker with these laid out afresh.
    by_state, by_memory = weight.T.contiguous(), decay.weight.T.contiguous() if decay else None
    for now, before in _steps(sizes):
        step = gates[now]
        if before:
            step.addmm_(states[before], by_state)
            if decay and by_memory is not None:
                torch.addmm(decay.bias, memory[before], by_memory, out=short[now]).tanh_()
                torch.addcmul(memory[before], decay.change[now], short[now], out=kept[now])
            else:
                kept[now] = memory[before]
        step[:, : 3 * hidden].sigmoid_()
        i, f, o, g = step.chunk(4, dim=1)
        torch.mul(i, g.tanh_(), out=memory[now]).addcmul_(f, kept[now])
        torch.mul(o, torch.tanh(memory[now], out=squashed[now]), out=states[now])
    return states, _Trace(short, kept, memory, squashed)


def _run_back(
    outer: Tensor, gates: Tensor, trace: _Trace, sizes: list[int], weight: Tensor, decay: Decay | None
) -> tuple[Tensor, Tensor | None]:
    """The gradients of the gates and of `short`, before their nonlinearities, given that of the states."""
    _, f, o, _ = gates.chunk(4, dim=1)
    d_gates = _gate_slopes(gates, trace)
    d_short = _tanh_slope(decay.change, trace.short) if decay else None
    memory_slope = _tanh_slope(o, trace.squashed)
    d_states, d_memory = outer.clone(), torch.zeros_like(outer)
    for now, before in reversed(_steps(sizes)):
        d_h = d_states[now]
        d_c = d_memory[now].addcmul_(d_h, memory_slope[now])
        d_step = d_gates[now].mul_(torch.cat([d_c, d_c, d_h, d_c], dim=1))
        if before:
            d_states[before].addmm_(d_step, weight)
            d_kept = torch.mul(d_c, f[now], out=d_memory[before])
            if decay and d_short is not None:
                d_kept.addmm_(d_short[now].mul_(d_kept), decay.weight)
    return d_gates, d_short


def _gate_slopes(gates: Tensor, trace: _Trace) -> Tensor:
    """(rows, 4H) the slope of c in the raw gates i, f and g, and that of h in the raw gate o."""
    slopes = torch.empty_like(gates)
    (i, f, o, g), (by_i, by_f, by_o, by_g) = gates.chunk(4, dim=1), slopes.chunk(4, dim=1)
    _sigmoid_slope(g, i, grad_input=by_i)
    _sigmoid_slope(trace.kept, f, grad_input=by_f)
    _sigmoid_slope(trace.squashed, o, grad_input=by_o)
    _tanh_slope(i, g, grad_input=by_g)
    return slopes


def _steps(sizes: list[int]) -> list[tuple[slice, slice | None]]:
    """Each step's rows, and the rows of the same sequences one step earlier."""
    steps: list[tuple[slice, slice | None]] = [(slice(0, sizes[0]), None)]
    for size in sizes[1:]:
        earlier = steps[-1][0]
        steps.append((slice(earlier.stop, earlier.stop + size), slice(earlier.start, earlier.start + size)))
    return steps


def _previous(rows: Tensor, sizes: list[int]) -> Tensor:
    """For each row after the first step, its sequence's row one step earlier."""
    places = np.arange(sizes[0], len(rows)) - np.repeat(sizes[:-1], sizes[1:]).astype(np.int64)
    return rows.index_select(0, sent(places, rows.device))
