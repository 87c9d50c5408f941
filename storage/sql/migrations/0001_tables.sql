-- The large tables have no primary keys: DuckDB keeps an index in memory, and loads join on the keys instead.

CREATE TABLE trading_days (day DATE, number INTEGER, cutoff TIMESTAMPTZ, closes_at TIMESTAMPTZ);

-- One row for each transaction that brought news or prices.
CREATE TABLE loads (load_id INTEGER, received_at TIMESTAMPTZ);

-- News -------------------------------------------------------------------------------------------------------------

CREATE TABLE stored_articles (
    article_id BIGINT,
    published_at TIMESTAMPTZ,
    first_seen_at TIMESTAMPTZ,
    known_at TIMESTAMPTZ,
    stamp VARCHAR,            -- The time of publication as it was written.
    title VARCHAR,
    summary VARCHAR,
    body VARCHAR,
    url VARCHAR,
    source VARCHAR,
    vendor_sentiment DOUBLE,
    text_hash BIGINT,         -- Of what the models read.
    story_hash BIGINT,        -- Of the normalised title and summary, to find copies.
    origin VARCHAR            -- The file or stored reply.
);

-- Holds the first scores of each mention. Later ones are in score_revisions.
CREATE TABLE stored_mentions (
    article_id BIGINT, ticker VARCHAR, known_at TIMESTAMPTZ, day DATE,
    relevance DOUBLE, vendor_sentiment DOUBLE, is_copy BOOLEAN
);

CREATE TABLE score_revisions (
    article_id BIGINT, ticker VARCHAR, counts_from DATE, relevance DOUBLE, vendor_sentiment DOUBLE, load_id INTEGER
);

CREATE TABLE stored_topics (article_id BIGINT, topic VARCHAR, score DOUBLE, origin VARCHAR);

CREATE TABLE stored_scrapes (
    article_id BIGINT, status VARCHAR, detail VARCHAR, body VARCHAR, attempts INTEGER, fetched_at TIMESTAMPTZ
);

-- Prices -----------------------------------------------------------------------------------------------------------

CREATE TABLE bar_versions (
    ticker VARCHAR, source VARCHAR, basis VARCHAR, day DATE,
    open DOUBLE, high DOUBLE, low DOUBLE, close DOUBLE, adj_close DOUBLE, volume DOUBLE,
    load_id INTEGER, is_current BOOLEAN
);

CREATE TABLE action_versions (
    ticker VARCHAR, kind VARCHAR, day DATE, value DOUBLE, load_id INTEGER, is_current BOOLEAN
);

-- Fetching ---------------------------------------------------------------------------------------------------------

CREATE TABLE news_coverage (symbol VARCHAR, starts_at TIMESTAMPTZ, ends_at TIMESTAMPTZ);

-- When each kind of fetch last ran to its end. `kind` is news, or the value of alphavantage.prices.
CREATE TABLE finished_fetches (kind VARCHAR, symbol VARCHAR, started_at TIMESTAMPTZ, PRIMARY KEY (kind, symbol));

-- Validation -------------------------------------------------------------------------------------------------------

CREATE TABLE rejected_rows (
    fingerprint BIGINT,
    kind VARCHAR,             -- news, bars or actions.
    identity VARCHAR,         -- A good row of the same kind and identity releases this one.
    source VARCHAR,
    row BIGINT,
    ticker VARCHAR,
    day DATE,
    rule VARCHAR,
    reason VARCHAR,
    payload JSON,
    received_at TIMESTAMPTZ,
    released_at TIMESTAMPTZ
);

CREATE TABLE acceptances (rule VARCHAR, as_of DATE, through DATE, accepted_at TIMESTAMPTZ);

-- Features ---------------------------------------------------------------------------------------------------------

-- What a text model gave for a text: a float16 vector, or three float32 intents.
CREATE TABLE text_outputs (model VARCHAR, text_hash BIGINT, output BLOB);

CREATE TABLE feature_progress (ticker VARCHAR PRIMARY KEY, recipe VARCHAR, through DATE);
CREATE TABLE stale_features (ticker VARCHAR, since DATE);

CREATE TABLE stored_sentiment (
    ticker VARCHAR, day DATE, articles INTEGER, texts INTEGER, bearish DOUBLE, neutral DOUBLE, bullish DOUBLE
);
CREATE TABLE stored_complexity (ticker VARCHAR, day DATE, price DOUBLE, intraday DOUBLE, interday DOUBLE);

-- Models and their results -----------------------------------------------------------------------------------------

CREATE TABLE trained_models (
    model_version INTEGER PRIMARY KEY,
    base_version INTEGER,     -- The fully trained model that it was warm-started from.
    run_id VARCHAR,
    snapshot VARCHAR,
    recipe JSON,              -- The training settings and the seed.
    as_of DATE,
    fitted_through DATE,      -- The last day that it was fitted or stopped on.
    encoder VARCHAR,
    encoder_revision VARCHAR,
    sentiment VARCHAR,
    sentiment_revision VARCHAR,
    lookback_days INTEGER,
    texts_per_day INTEGER,
    volatility_mean DOUBLE,   -- Of the training labels; the trading rule needs both.
    volatility_std DOUBLE,
    metrics JSON
);

CREATE TABLE promotions (model_version INTEGER, serves_from DATE, reason VARCHAR, promoted_at TIMESTAMPTZ);

CREATE TABLE contests (challenger INTEGER, champion INTEGER, days INTEGER, challenger_loss DOUBLE, champion_loss DOUBLE);

-- The ledger. Rows are only ever added.
CREATE TABLE stored_predictions (
    ticker VARCHAR, day DATE, p_up DOUBLE, log_volatility DOUBLE, position INTEGER, weight DOUBLE,
    model_version INTEGER, made_at TIMESTAMPTZ, kind VARCHAR
);

-- The texts that each prediction read, with the attention's weights and the sentiment that they had then.
CREATE TABLE prediction_texts (
    ticker VARCHAR, day DATE, article_id BIGINT, text_day DATE,
    day_weight FLOAT, text_weight FLOAT, bearish FLOAT, neutral FLOAT, bullish FLOAT
);

-- What each model predicted for its test days.
CREATE TABLE heldout_predictions (
    ticker VARCHAR, day DATE, p_up DOUBLE, log_volatility DOUBLE, position INTEGER, model_version INTEGER
);

CREATE TABLE backtests (fingerprint VARCHAR, variant VARCHAR, as_of DATE, run_id VARCHAR, metrics JSON);

CREATE TABLE stored_trades (
    ticker VARCHAR, day DATE, strategy VARCHAR, weight DOUBLE, gross_return DOUBLE, cost DOUBLE
);

CREATE TABLE runs (flow VARCHAR, as_of DATE, finished_at TIMESTAMPTZ, status VARCHAR, message VARCHAR);
