"""Simple rivals of THA-Net. Each learns from the samples `train`, and gives p_up and log volatility for `test`."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from models.evaluation.volatility import HAR_FEATURES, har_forecast, log_volatility
from models.thanet.samples import Indices, Samples

Forecasts = tuple[np.ndarray, np.ndarray]
LOOKBACK_TONE = -2  # Its place in a sample's context.


def always_up(samples: Samples, train: Indices, test: Indices) -> Forecasts:
    """With the mean volatility."""
    return np.ones(len(test)), np.full(len(test), samples.log_volatility[train].mean())


def har(samples: Samples, train: Indices, test: Indices) -> Forecasts:
    """With a rise every day."""
    features = samples.context[:, :HAR_FEATURES].astype(float)
    return np.ones(len(test)), har_forecast(features[train], samples.log_volatility[train], features[test])


def mean_sentiment(samples: Samples, train: Indices, test: Indices) -> Forecasts:
    """A rise if the lookback's news is bullish on the whole, with the mean volatility."""
    return 0.5 + samples.context[test, LOOKBACK_TONE] / 2, always_up(samples, train, test)[1]


def random_forest(samples: Samples, train: Indices, test: Indices, seed: int) -> Forecasts:
    """On the mean of the lookback's text vectors."""
    options = {"max_features": "sqrt", "min_samples_leaf": 20, "max_samples": 0.5, "random_state": seed, "n_jobs": -1}
    seen, unseen = _mean_vectors(samples, train), _mean_vectors(samples, test)
    direction = RandomForestClassifier(**options).fit(seen, samples.up[train])
    volatility = RandomForestRegressor(**options).fit(seen, samples.log_volatility[train])
    return direction.predict_proba(unseen) @ direction.classes_, volatility.predict(unseen)


def price_samples(samples: Samples, prices: np.ndarray) -> Samples:
    """Each of the (samples, lookback, 4) bars as a day with one text, which makes THA-Net an LSTM on prices alone."""
    logs = np.log(prices)
    before = np.concatenate([logs[:, :1, 0], logs[:, :-1, 3]], axis=1)
    moves = np.nan_to_num(logs - before[..., None]).reshape(-1, 4)
    count = len(moves)
    return replace(
        samples.texts_alone(),
        vectors=np.column_stack([100 * moves, log_volatility(moves[:, 1] - moves[:, 2])]).astype(np.float16),
        text_vector=np.arange(count, dtype=np.int32),
        text_gap=np.zeros(count, np.float32),
        day_offsets=np.arange(count + 1),
        windows=np.arange(count, dtype=np.int32).reshape(prices.shape[:2]),
    )


def _mean_vectors(samples: Samples, indices: Indices) -> np.ndarray:
    windows, days = samples.windows[indices], len(samples.day_offsets) - 1
    texts = sparse.csr_array((np.ones(len(samples.text_vector), np.float32), samples.text_vector, samples.day_offsets))
    sample, slot = np.nonzero(windows >= 0)
    reads = sparse.csr_array((np.ones(len(sample), np.float32), (sample, windows[sample, slot])), (len(windows), days))
    counts = reads @ texts
    return np.asarray(counts @ samples.vectors[: counts.shape[1]].astype(np.float32) / counts.sum(axis=1)[:, None])
