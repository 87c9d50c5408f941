"""Joining two downloads of an adjusted series.

Yahoo and its like restate a ticker's whole history after each split and dividend, so two files saved on different
days are on different scales. Laid end to end they would show a move that never happened. Where they overlap, the
ratio between them shows, and the older one is brought to the scale of the one that ends later.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from storage.rows import BARS, OHLC

SERIES = ["ticker", "source", "basis"]
EDGE_DAYS = 5
AGREEMENT = 0.005  # Prices that are rounded to cents give ratios that scatter this much.


@dataclass(frozen=True)
class Aligned:
    offered: pa.Table
    """The new bars, less those that only restate stored ones on an older scale."""
    restated: pa.Table
    """Stored bars from before the new ones, on the new scale."""
    notes: list[str]


@dataclass(frozen=True)
class Scale:
    price: float
    adjusted_close: float

    def apply(self, bars: pd.DataFrame) -> pd.DataFrame:
        prices = {name: bars[name] * self.price for name in OHLC}
        return bars.assign(**prices, adj_close=bars.adj_close * self.adjusted_close, volume=bars.volume / self.price)


def align_with_stored(offered: pa.Table, stored: pd.DataFrame) -> Aligned:
    """`offered` has the BARS columns; `stored` holds the current split-adjusted bars of its tickers."""
    if stored.empty:
        return Aligned(offered, BARS.empty_table(), [])
    stored_series = dict(iter(stored.groupby(SERIES)))
    parts = [
        _align_series(new, stored_series[key]) if key in stored_series else Aligned(_table(new), BARS.empty_table(), [])
        for key, new in offered.to_pandas().sort_values("day").groupby(SERIES)
    ]
    return Aligned(
        pa.concat_tables(part.offered for part in parts),
        pa.concat_tables(part.restated for part in parts),
        [note for part in parts for note in part.notes],
    )


def _align_series(new: pd.DataFrame, old: pd.DataFrame) -> Aligned:
    ticker, nothing = new.ticker.iloc[0], BARS.empty_table()
    # A few rows within the stored days are corrections, whereas a file with later days is a later download.
    evidence = 1 if new.day.max() > old.day.max() else EDGE_DAYS
    if new.day.max() >= old.day.max():
        earlier = old[old.day < new.day.min()]
        if len(earlier) and (scale := _scale_between(old, new, evidence)):
            note = f"{ticker}: {len(earlier):,} stored bars were restated on the scale of the newer file."
            return Aligned(_table(new), _table(scale.apply(earlier)), [note])
    elif scale := _scale_between(new, old, evidence):
        note = f"{ticker}: the file is on an older scale than the stored bars, so it only added the days they lack."
        return Aligned(_table(scale.apply(new[~new.day.isin(old.day)])), nothing, [note])
    return Aligned(_table(new), nothing, [])


def _scale_between(older: pd.DataFrame, newer: pd.DataFrame, evidence: int) -> Scale | None:
    """What the first shared bars were all multiplied by; None if they are unchanged, or changed one by one."""
    shared = older.merge(newer, on="day", suffixes=("_old", "")).head(EDGE_DAYS)
    if len(shared) < evidence:
        return None
    price = _common_ratio(shared[OHLC].to_numpy() / shared[[f"{name}_old" for name in OHLC]].to_numpy())
    if price is None:
        return None
    adjusted = _common_ratio((shared.adj_close / shared.adj_close_old).dropna().to_numpy()) or price
    return None if np.allclose([price, adjusted], 1, rtol=1e-5) else Scale(price, adjusted)


def _common_ratio(ratios: np.ndarray) -> float | None:
    if not ratios.size:
        return None
    middle = float(np.median(ratios))
    return middle if np.allclose(ratios, middle, rtol=AGREEMENT) else None


def _table(bars: pd.DataFrame) -> pa.Table:
    return pa.Table.from_pandas(bars.assign(row=None, unreadable=None), BARS, preserve_index=False)
