-- One row for each label of a text. A later load of the same text and company replaces its labels of that kind.
CREATE TABLE label_versions (
    label_set VARCHAR,
    part VARCHAR,             -- train, validation or test, as the file's name says; else null.
    text VARCHAR,
    body VARCHAR,
    company VARCHAR,
    kind VARCHAR,             -- sentiment or topic.
    label VARCHAR,
    origin VARCHAR,
    load_id INTEGER,
    is_current BOOLEAN
);

CREATE TABLE company_names (ticker VARCHAR, name VARCHAR);

CREATE TABLE text_models (
    model_version INTEGER PRIMARY KEY,
    run_id VARCHAR,
    fingerprint VARCHAR,      -- Of the examples, the encoder and the recipe.
    as_of DATE,
    encoder VARCHAR,
    questions VARCHAR[],
    first_day DATE,           -- The news that it was fitted, stopped or promoted on. Null if it saw only undated labels.
    fitted_through DATE,
    metrics JSON
);

CREATE TABLE text_promotions (model_version INTEGER, serves_from DATE, promoted_at TIMESTAMPTZ);

-- What a text champion said of each article. Its topics are in stored_topics.
CREATE TABLE article_sentiment (
    article_id BIGINT, label VARCHAR, bearish DOUBLE, neutral DOUBLE, bullish DOUBLE, model_version INTEGER
);
CREATE TABLE article_companies (
    article_id BIGINT, ticker VARCHAR, relevance DOUBLE,
    label VARCHAR, bearish DOUBLE, neutral DOUBLE, bullish DOUBLE, model_version INTEGER
);
