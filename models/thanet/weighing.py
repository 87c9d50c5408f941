"""How much weight the two attentions gave to each day and text."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from models.thanet.network import ThaNet
from models.thanet.packing import Feed
from models.thanet.samples import Indices, Samples


@dataclass(frozen=True)
class Weights:
    """One entry for each text of each sample. Without attention, the last text and the last day have all the weight."""

    sample: Indices
    text: Indices
    of_day: np.ndarray
    """The weight of the text's day within the sample."""
    in_day: np.ndarray
    """The weight of the text within its day."""


@torch.no_grad()
def attention_weights(networks: Sequence[ThaNet], samples: Samples, device: torch.device) -> Weights:
    """The mean over the members that predict the direction."""
    everything = np.arange(len(samples.windows))
    feed = Feed(samples, everything, device)
    days, windows = feed.windows(everything)
    texts = feed.days(days)
    in_day, of_day = [], []
    for network in (network.to(device) for network in networks if network.focus[0]):
        states = network.intraday.states(network.standardised(texts), texts)
        in_day.append(network.intraday.pool.weights(states, texts.layout))
        states = network.interday.states(network.intraday.pool(states, texts.layout), windows)
        of_day.append(network.interday.pool.weights(states, windows.layout))

    text_weights = np.zeros(len(samples.text_vector))
    steps = np.repeat(np.arange(len(texts.layout.sizes)), texts.layout.sizes)
    text_weights[samples.day_offsets[days][texts.layout.owner.cpu().numpy()] + steps] = (
        torch.stack(in_day).mean(dim=0).cpu()
    )
    row_days = days[windows.days.cpu().numpy()]
    lengths = samples.day_lengths(row_days)
    rows = np.repeat(np.arange(len(row_days)), lengths)
    text = samples.day_offsets[row_days][rows] + np.arange(len(rows)) - (lengths.cumsum() - lengths)[rows]
    day_weights = torch.stack(of_day).mean(dim=0).cpu().numpy()
    return Weights(windows.layout.owner.cpu().numpy()[rows], text, day_weights[rows], text_weights[text])
