import random
from datetime import date

from storage.ledger import champion_on
from tasks.backtest.step import run_backtest
from tasks.features.text_models import TextModels
from tasks.training.step import train_model
from tests.builders import action, add_market, add_news, add_prices, article, bar, query, stamp
from tests.pipeline import LEDGER, aliases, run_day, run_day_and_retrain

DAY, LAST_DAY = date(2024, 6, 7), date(2024, 6, 28)


def scramble_after_cutoff(workspace, tickers):
    """Replaces every later article and bar with noise, and adds a split, a dividend and a new listing."""
    with workspace.warehouse.write() as connection:
        cutoff = [workspace.clock.cutoff(DAY)]
        connection.execute("DELETE FROM stored_mentions WHERE known_at >= ?", cutoff)
        connection.execute("DELETE FROM stored_articles WHERE known_at >= ?", cutoff)
    rng, days, tickers = random.Random(0), workspace.clock.between(DAY, LAST_DAY), [*tickers, "NEW"]
    events = [action(str(DAY), "split", 7, tickers[0]), action(str(DAY), "dividend", 3, tickers[1])]
    add_prices(workspace, [bar(day, rng.uniform(1, 900), name, open=50) for day in days for name in tickers], events)
    add_news(
        workspace,
        [article(stamp(day, "120000"), ticker=name, sentiment=rng.uniform(-1, 1)) for day in days for name in tickers],
    )


def everything_up_to_the_day(workspace):
    for day in workspace.clock.between(date(2024, 6, 5), DAY):
        run_day_and_retrain(workspace, day)
    backtest = run_backtest(workspace, DAY)
    with workspace.warehouse.read() as connection:
        model = champion_on(connection, DAY)
    weights = (workspace.home.network_folder(model.run_id) / "network.safetensors").read_bytes()
    views = [
        query(workspace, f"FROM {view} ORDER BY ALL")
        for view in ("sentiment_daily", "complexity", "trades", "contests", "promotions", "prediction_texts")
    ]
    return model.snapshot, model.metrics, weights, backtest.metrics, query(workspace, LEDGER), *views


def test_scrambling_all_that_came_after_the_cutoff_changes_nothing(quick_home):
    true, scrambled = quick_home("true"), quick_home("scrambled")
    add_market(true, LAST_DAY)
    scramble_after_cutoff(scrambled, add_market(scrambled, LAST_DAY).tickers)
    expected = everything_up_to_the_day(true)
    assert all(expected)
    assert everything_up_to_the_day(scrambled) == expected


def test_a_replay_never_uses_a_later_model_or_moves_the_alias_back(quick_home):
    workspace = quick_home()
    add_market(workspace, LAST_DAY)
    run_day(workspace, LAST_DAY)
    trades = run_backtest(workspace, LAST_DAY), query(workspace, "FROM trades ORDER BY ALL")

    trained, _ = run_day(workspace, DAY)
    run_backtest(workspace, DAY)

    assert trained.counts == {"trained": 1, "model_version": 2}
    assert query(workspace, "SELECT DISTINCT day, model_version FROM predictions ORDER BY 1") == [
        (DAY, 2),
        (LAST_DAY, 1),
    ]
    assert query(workspace, "SELECT count(*) FROM trained_models WHERE fitted_through >= as_of") == [(0,)]
    assert aliases(workspace) == {"champion": 1}
    assert query(workspace, "FROM trades ORDER BY ALL") == trades[1]


def test_missed_days_are_predicted_by_the_model_of_their_own_day(quick_home):
    workspace = quick_home()
    add_market(workspace, LAST_DAY)
    run_day(workspace, date(2024, 6, 24))
    train_model(workspace, TextModels(workspace), date(2024, 6, 27), replace_champion=True)
    run_day(workspace, LAST_DAY)
    served = query(workspace, "SELECT DISTINCT day(day), model_version FROM predictions ORDER BY 1")
    assert served == [(24, 1), (25, 1), (26, 1), (27, 2), (28, 2)]
