-- Macros and the views that users query. This file runs again after every migration, so a change to it needs one.

-- 60 bits of MD5, which unlike hash() is the same in every version of DuckDB.
CREATE OR REPLACE MACRO digest(text) AS ('0x' || left(md5(text), 15))::BIGINT;

-- What the text models read. Links say nothing and make up a third of a tweet's tokens.
CREATE OR REPLACE MACRO model_text(title, summary) AS
    trim(if(contains(title, '://') OR contains(summary, '://'),
        regexp_replace(concat_ws(' ', title, summary), '\s*https?://\S+', '', 'g'), concat_ws(' ', title, summary)));

-- Letters and digits, and the signs that tell +5% from -5% and 1.5 from 15.
-- Spaces go in a step of their own, because each match of the expression is slow.
CREATE OR REPLACE MACRO story_text(text) AS
    replace(regexp_replace(lower(nfc_normalize(text)), '([-+.]\d)|[^\pL\pN ]', '\1', 'g'), ' ', '');

CREATE OR REPLACE VIEW articles AS
SELECT a.article_id, published_at, first_seen_at, known_at, title, summary, coalesce(a.body, s.body) AS body, url,
    source, vendor_sentiment, stamp, origin
FROM stored_articles a LEFT JOIN stored_scrapes s USING (article_id);

CREATE OR REPLACE VIEW scrapes AS
SELECT article_id, url, status, detail, attempts, fetched_at FROM stored_scrapes JOIN stored_articles USING (article_id);

CREATE OR REPLACE VIEW article_topics AS FROM stored_topics;

CREATE OR REPLACE VIEW labels AS SELECT * EXCLUDE (load_id, is_current) FROM label_versions WHERE is_current;

-- Mentions with their newest scores, or with those that counted on the mention's own day.
CREATE OR REPLACE MACRO scored_mentions(newest) AS TABLE
WITH revised AS (
    SELECT r.* FROM score_revisions r JOIN stored_mentions m USING (article_id, ticker)
    WHERE newest OR r.counts_from <= m.day
    QUALIFY row_number() OVER (
        PARTITION BY article_id, ticker ORDER BY counts_from DESC, load_id DESC, r.relevance, r.vendor_sentiment
    ) = 1
)
SELECT m.article_id, m.ticker, m.day, coalesce(r.relevance, m.relevance) AS relevance,
    coalesce(r.vendor_sentiment, m.vendor_sentiment) AS vendor_sentiment, m.known_at, m.is_copy
FROM stored_mentions m LEFT JOIN revised r USING (article_id, ticker);

CREATE OR REPLACE VIEW mentions AS FROM scored_mentions(true);

-- Each ticker's bars before a day, all from one source: the one with most of the last four weeks, then the longest.
-- They start at the last bar before `since`, which the next one's return needs, or at the last adjusted close.
CREATE OR REPLACE MACRO chosen_bars(before, since := DATE '0001-01-01') AS TABLE
WITH known AS NOT MATERIALIZED (
    FROM bar_versions WHERE is_current AND day < before AND day IN (SELECT day FROM trading_days)
),
latest AS (SELECT ticker, max(day) AS last_day FROM known GROUP BY ticker),
counted AS (
    SELECT ticker, source, basis, count(*) FILTER (day > last_day - 28) AS recent, count(*) AS total,
        coalesce(max(day) FILTER (day < since AND adj_close IS NOT NULL), max(day) FILTER (day < since), min(day))
            AS first_day
    FROM known JOIN latest USING (ticker) GROUP BY ticker, source, basis
),
chosen AS (
    FROM counted QUALIFY row_number() OVER (PARTITION BY ticker ORDER BY recent DESC, total DESC, source, basis) = 1
)
SELECT known.* FROM known JOIN chosen USING (ticker, source, basis) WHERE day >= first_day;

-- The same with returns, from `since`. A price times `factor` is adjusted for splits and dividends, up to a constant.
-- For raw bars the factor grows forwards, so that no later event changes it.
CREATE OR REPLACE MACRO adjusted_bars(before, since := DATE '0001-01-01') AS TABLE
WITH bars AS (FROM chosen_bars(before, since := since)),
events AS (
    SELECT b.ticker, b.day, product(if(kind = 'split', value, 1 + value / b.close)) AS step
    FROM (FROM action_versions WHERE is_current) a
    ASOF JOIN (FROM bars WHERE basis = 'raw') b ON a.ticker = b.ticker AND a.day <= b.day
    GROUP BY b.ticker, b.day
),
factored AS (
    SELECT b.*, d.number, d.closes_at,
        if(basis = 'raw',
            product(coalesce(step, 1)) OVER so_far,
            coalesce(last_value(adj_close / close IGNORE NULLS) OVER so_far, 1)) AS factor
    FROM bars b JOIN trading_days d USING (day) LEFT JOIN events USING (ticker, day)
    WINDOW so_far AS (PARTITION BY ticker ORDER BY day)
),
paired AS (
    SELECT *, lag(close * factor) OVER series AS previous_close, number - lag(number) OVER series AS days_apart,
        open * factor / previous_close AS overnight_ratio,
        greatest(overnight_ratio, 1 / overnight_ratio) AS jump
    FROM factored WINDOW series AS (PARTITION BY ticker ORDER BY day)
)
SELECT ticker, day, open, high, low, close, volume, source, basis, closes_at, factor, overnight_ratio,
    coalesce(round(jump) >= 2 AND abs(jump / round(jump) - 1) < 0.05, false) AS suspected_split,
    if(days_apart = 1 AND NOT suspected_split, close * factor / previous_close - 1, NULL) AS close_to_close,
    close / open - 1 AS open_to_close
FROM paired WHERE day >= since;

CREATE OR REPLACE VIEW prices AS
SELECT ticker, day, open, high, low, close,
    close * factor / if(basis = 'raw', arg_max(factor, day) OVER (PARTITION BY ticker), 1) AS adj_close,
    volume, source, basis, closes_at AS known_at
FROM adjusted_bars('infinity'::DATE);

CREATE OR REPLACE VIEW returns AS
SELECT ticker, day, close_to_close, open_to_close, suspected_split FROM adjusted_bars('infinity'::DATE);

CREATE OR REPLACE VIEW sentiment_daily AS FROM stored_sentiment;

CREATE OR REPLACE VIEW complexity AS SELECT *, price + intraday + interday AS total FROM stored_complexity;

CREATE OR REPLACE VIEW predictions AS FROM stored_predictions;

CREATE OR REPLACE VIEW trades AS SELECT *, gross_return - cost AS net_return FROM stored_trades;

CREATE OR REPLACE VIEW quarantine AS
SELECT source, rule, reason, payload, kind, row, ticker, day, received_at FROM rejected_rows WHERE released_at IS NULL;
