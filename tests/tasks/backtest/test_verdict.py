from datetime import date

import pytest

from tasks.backtest.step import run_backtest
from tests.builders import QUICK_TRAINING, add_market
from tests.pipeline import run_day

LAST_DAY = date(2024, 6, 28)


@pytest.mark.longest
@pytest.mark.parametrize(("signal", "allowed"), [(0, range(3)), (1, range(18, 21))])
def test_over_twenty_markets_an_edge_is_claimed_where_there_is_one(quick_home, signal, allowed):
    claims = 0
    for seed in range(20):
        workspace = quick_home(f"market-{seed}", training=QUICK_TRAINING)
        add_market(workspace, LAST_DAY, tickers=8, days=250, signal=signal, seed=100 + seed)
        run_day(workspace, LAST_DAY)
        claims += run_backtest(workspace, LAST_DAY).metrics["backtest_has_edge"]
    print(f"An edge was claimed in {claims:.0f} of 20 markets with a signal of {signal}.")
    assert claims in allowed
