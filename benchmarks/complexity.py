"""Algorithm 1 against the same steps on ordpy, antropy and dtaidistance's C code, with StockNet's day lengths.

The peer also computes each day and each pair of days once. Only ordpy can pool channels, so it always does that;
the single series go to whichever of ordpy and antropy makes the whole faster.
"""

from collections.abc import Callable
from functools import partial

import antropy
import numpy as np
import ordpy

from benchmarks.timing import Comparison, race
from models.complexity.stock import stock_complexity
from tests.models.complexity.plain import plain_complexity
from tests.models.thanet.synthetic import make_samples, stocknet_day_lengths

ENTROPIES = {"antropy": partial(antropy.perm_entropy, normalize=True), "ordpy": ordpy.permutation_entropy}


def run(_: object) -> list[Comparison]:
    rng = np.random.default_rng(0)
    samples = make_samples(stocknet_day_lengths(tickers=87, days=120, rng=rng), width=1, rng=rng)
    intents = rng.dirichlet(np.ones(3), len(samples.text_vector))
    prices = 100 + rng.normal(size=(*samples.windows.shape, 4)).cumsum(axis=1)
    inputs = (intents, samples.day_offsets, samples.windows, prices)

    def against(library: str, entropy: Callable[[list[float]], float]) -> Comparison:
        ours, peer = race(partial(stock_complexity, *inputs), partial(plain_complexity, *inputs, entropy))
        np.testing.assert_allclose(ours.result, peer.result, atol=1e-9)
        our_rate, peer_rate = len(prices) / ours.seconds, len(prices) / peer.seconds
        details = {"samples_per_second": our_rate, "peer_samples_per_second": peer_rate}
        return Comparison("stock complexity", f"{library} with dtaidistance", our_rate / peer_rate, details)

    comparisons = [against(library, entropy) for library, entropy in ENTROPIES.items()]
    return [max(comparisons, key=lambda comparison: comparison.details["peer_samples_per_second"])]
