"""What is trained for each table and figure, and what the paper printed for it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from storage.presets import ReproducePart


@dataclass(frozen=True)
class Variant:
    name: str
    changes: Mapping[str, Any] = field(default_factory=dict)
    """To the settings under [training]."""
    published: str | None = None
    """Accuracy, MCC and volatility MSE on StockNet, as in Tables 1 and 2 of Sawhney et al."""
    baseline: str | None = None
    """The baseline that it is, if it is no THA-Net."""
    lookback_days: int | None = None


def _paper(name: str, published: str | None = None, **changes: Any) -> Variant:
    return Variant(
        name, {"context": False, "ensemble": 1, "network": "whole", "curriculum": "all"} | changes, published
    )


OURS = Variant("newsvane's model")
THANET = _paper("THA-Net, no curriculum", "57.82%, 0.088, 0.309", curriculum="none")
FINCLASS = _paper("THA-Net + FinCLASS", "58.29%, 0.131, 0.304")
RANDOM_ORDER = _paper("control: random order", curriculum="random")
ALWAYS_UP = Variant("always up; constant volatility", baseline="always_up")
HAR = Variant("always up; HAR", baseline="har")
GROUPS = {count: _paper(f"B = {count}", groups=count) for count in (2, 5, 10, 15, 20)}

# Each table's title, its rows, and the row that the others are compared with in pairs.
TABLES: dict[ReproducePart, tuple[str, list[Variant], Variant]] = {
    "ours": ("Our model", [ALWAYS_UP, HAR, OURS], HAR),
    "default": ("The paper's model and ours", [ALWAYS_UP, HAR, FINCLASS, OURS], HAR),
    "table1": (
        "Table 1: curricula",
        [
            THANET,
            _paper("model only", "56.65%, 0.091, 0.306", curriculum="model"),
            _paper("price only", "56.65%, 0.085, 0.308", curriculum="price"),
            _paper("text only", "57.01%, 0.097, 0.308", curriculum="text"),
            _paper("price and text", "57.92%, 0.119, 0.307", curriculum="price_text"),
            FINCLASS,
            RANDOM_ORDER,
            _paper("control: hardest first", curriculum="hardest_first"),
        ],
        THANET,
    ),
    "table2": (
        "Table 2: networks and baselines",
        [
            ALWAYS_UP,
            HAR,
            Variant("mean sentiment", baseline="mean_sentiment"),
            Variant("random forest on text vectors", published="53.15%, -, 0.587", baseline="random_forest"),
            Variant("LSTM on prices", {**THANET.changes, "network": "plain"}, baseline="price_lstm"),
            _paper("THA-Net -t-A", "57.56%, -, 0.312", curriculum="none", network="plain"),
            _paper("THA-Net -A", "57.75%, -, 0.309", curriculum="none", network="no_attention"),
            THANET,
            FINCLASS,
        ],
        THANET,
    ),
    "beyond": (
        "Beyond the paper",
        [
            FINCLASS,
            _paper("with separate heads", heads="separate"),
            _paper("with a grid of hidden sizes", hidden=(64, 128, 256)),
            _paper("with context", context=True),
            _paper("with context, no curriculum", context=True, curriculum="none"),
            _paper("with context, no curriculum, 3 seeds averaged", context=True, curriculum="none", ensemble=3),
            _paper("with context, 3 seeds averaged", context=True, ensemble=3),
        ],
        FINCLASS,
    ),
    "figure4": ("Figure 4: the number of groups", [THANET, *GROUPS.values()], THANET),
    "lookback": (
        "Longer lookbacks, each on its own samples",
        [Variant(f"{days} days", FINCLASS.changes, lookback_days=days) for days in (5, 10, 20)],
        FINCLASS,
    ),
}

QUOTED_BASELINES = {
    "WLSTM": "52.95%, -, 0.647",
    "TSLDA": "54.14%, -, 0.553",
    "CH-RNN": "54.31%, -, 0.467",
    "StockEmb": "55.43%, -, 0.458",
    "SN-DA": "56.15%, -, 0.403",
    "Chaotic": "56.16%, -, 0.308",
    "FAST": "57.61%, -, 0.321",
    "Adv-LSTM": "57.05%, -, 0.362",
    "SN-HFA": "58.23%, -, 0.319",
}
PUBLISHED_PROFITS = {THANET.name: "-0.924, 54.62%", FINCLASS.name: "0.633, 43.31%"}
PUBLISHED_GAINS = ("3.30%, 22.94%", "4.43%, 25.95%", "2.92%, 30.40%")  # Table 4, which is for China and Hong Kong.
