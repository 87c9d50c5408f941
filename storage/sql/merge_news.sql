-- Merges the view `staged` (checked news rows, numbered by `serial`) and the one-row table `this_load`.
-- Of several versions of an article or mention, the earliest known gives the time and the text.

CREATE TEMP TABLE versions AS
SELECT serial, published_at, known_at, day,
    digest(coalesce(key, concat_ws(chr(10), epoch_us(published_at), title, summary))) AS article_id,
    digest(model_text(title, summary)) AS text_hash
FROM staged;

CREATE TEMP TABLE earliest AS
SELECT v.*, a.article_id IS NULL AS is_new
FROM (
    SELECT article_id, arg_min(serial, (known_at, text_hash, serial)) AS serial,
        arg_min(text_hash, (known_at, text_hash)) AS text_hash,
        min(known_at) AS known_at, min(published_at) AS published_at
    FROM versions GROUP BY article_id
) v LEFT JOIN stored_articles a USING (article_id)
WHERE a.article_id IS NULL OR v.known_at < a.known_at;

CREATE TEMP TABLE replaced AS
SELECT article_id, first_seen_at, body FROM stored_articles SEMI JOIN (FROM earliest WHERE NOT is_new) USING (article_id);
DELETE FROM stored_articles WHERE article_id IN (SELECT article_id FROM replaced);

INSERT INTO stored_articles
SELECT e.article_id, e.published_at, coalesce(r.first_seen_at, (SELECT received_at FROM this_load)), e.known_at,
    s.stamp, s.title, s.summary, coalesce(nullif(s.body, ''), r.body), s.url, s.source, s.vendor_sentiment, e.text_hash,
    digest(story_text(model_text(s.title, s.summary))), s.origin
FROM staged s JOIN earliest e USING (serial) LEFT JOIN replaced r USING (article_id);

-- A later version can still bring an earlier time of publication, a body or the topics.
UPDATE stored_articles a SET published_at = v.published_at
FROM (SELECT article_id, min(published_at) AS published_at FROM versions GROUP BY article_id) v
WHERE a.article_id = v.article_id AND v.published_at < a.published_at;

CREATE TEMP TABLE bodiless AS
SELECT article_id, min(serial) AS serial
FROM versions SEMI JOIN (SELECT serial FROM staged WHERE body <> '') USING (serial)
SEMI JOIN (SELECT article_id FROM stored_articles WHERE body IS NULL) USING (article_id)
GROUP BY article_id;

UPDATE stored_articles a SET body = b.body
FROM (SELECT article_id, body FROM staged JOIN bodiless USING (serial)) b WHERE a.article_id = b.article_id;

CREATE TEMP TABLE topicless AS
SELECT article_id, arg_min(serial, (known_at, text_hash, serial)) AS serial
FROM versions SEMI JOIN (SELECT serial FROM staged WHERE len(topics) > 0) USING (serial)
ANTI JOIN (FROM stored_topics WHERE origin = 'vendor') USING (article_id)
GROUP BY article_id;

INSERT INTO stored_topics
SELECT article_id, topic, max(score), 'vendor'
FROM (SELECT article_id, unnest(topics, recursive := true) FROM staged JOIN topicless USING (serial))
GROUP BY article_id, topic;

-- Mentions ---------------------------------------------------------------------------------------------------------

CREATE TEMP TABLE offered AS
SELECT article_id, ticker, known_at, day, relevance, vendor_sentiment
FROM (SELECT serial, unnest(mentions, recursive := true) FROM staged) JOIN versions USING (serial);

-- Nearly every article comes once, and its mentions need no ranking.
CREATE TEMP TABLE repeated AS SELECT article_id, ticker FROM offered GROUP BY ALL HAVING count(*) > 1;

CREATE TEMP TABLE advanced AS
SELECT o.*, m.day AS old_day
FROM (
    FROM offered ANTI JOIN repeated USING (article_id, ticker)
    UNION ALL
    FROM offered SEMI JOIN repeated USING (article_id, ticker)
    QUALIFY row_number() OVER (PARTITION BY article_id, ticker ORDER BY known_at, relevance, vendor_sentiment) = 1
) o LEFT JOIN (FROM stored_mentions SEMI JOIN versions USING (article_id)) m USING (article_id, ticker)
WHERE m.article_id IS NULL OR o.known_at < m.known_at;

-- The scores of a mention that gives way to an earlier one are kept, as a revision of it.
INSERT INTO offered
SELECT article_id, ticker, known_at, day, relevance, vendor_sentiment
FROM stored_mentions SEMI JOIN (FROM advanced WHERE old_day IS NOT NULL) USING (article_id, ticker);

DELETE FROM stored_mentions m USING advanced a
WHERE m.article_id = a.article_id AND m.ticker = a.ticker AND a.old_day IS NOT NULL;

INSERT INTO stored_mentions SELECT * EXCLUDE (old_day), false FROM advanced;

CREATE TEMP TABLE rescored AS
SELECT o.article_id, o.ticker, greatest(min(o.day), (SELECT max(day) + 1 FROM stored_predictions)) AS counts_from,
    o.relevance, o.vendor_sentiment, any_value(m.day) AS day
FROM offered o JOIN stored_mentions m USING (article_id, ticker)
WHERE (o.relevance <> m.relevance OR o.vendor_sentiment <> m.vendor_sentiment
        OR (o.relevance IS NOT NULL AND m.relevance IS NULL)
        OR (o.vendor_sentiment IS NOT NULL AND m.vendor_sentiment IS NULL))
    AND NOT EXISTS (
        FROM score_revisions r
        WHERE r.article_id = o.article_id AND r.ticker = o.ticker
            AND r.relevance IS NOT DISTINCT FROM o.relevance
            AND r.vendor_sentiment IS NOT DISTINCT FROM o.vendor_sentiment
    )
GROUP BY o.article_id, o.ticker, o.relevance, o.vendor_sentiment;

INSERT INTO score_revisions SELECT * EXCLUDE (day), (SELECT load_id FROM this_load) FROM rescored;

-- Copies -----------------------------------------------------------------------------------------------------------

CREATE TEMP TABLE touched AS SELECT article_id FROM earliest UNION SELECT article_id FROM advanced;

-- In the order in which they became known, a telling is kept unless the last kept one is within 72 hours of it.
CREATE TEMP TABLE judged AS
WITH retold AS (
    SELECT story_hash FROM stored_articles
    WHERE story_hash IN (SELECT story_hash FROM stored_articles SEMI JOIN touched USING (article_id))
    GROUP BY story_hash HAVING count(*) > 1
),
tellings AS (
    SELECT ticker,
        list({article_id: article_id, second: epoch(published_at)} ORDER BY m.known_at, published_at, article_id) AS told
    FROM stored_mentions m JOIN stored_articles USING (article_id) SEMI JOIN retold USING (story_hash)
    GROUP BY ticker, story_hash
),
sifted AS (
    SELECT ticker, told,
        list_reduce([[one] FOR one IN told],
            lambda kept, next: if(abs(next[1].second - kept[-1].second) > 72 * 3600, kept || next, kept)) AS kept
    FROM tellings
)
SELECT ticker,
    unnest([{article_id: one.article_id, is_copy: NOT list_contains(kept, one)} FOR one IN told], recursive := true)
FROM sifted;

INSERT INTO stale_features
SELECT ticker, min(day) FROM (
    SELECT ticker, day FROM advanced
    UNION ALL SELECT ticker, day FROM stored_mentions SEMI JOIN replaced USING (article_id)
    UNION ALL SELECT ticker, day FROM rescored WHERE counts_from <= day
) GROUP BY ticker;

UPDATE stored_mentions m SET is_copy = j.is_copy FROM judged j
WHERE m.article_id = j.article_id AND m.ticker = j.ticker AND m.is_copy <> j.is_copy;

SELECT count(*) FILTER (is_new) AS added, count(*) FILTER (is_new IS NOT true) AS revised
FROM (FROM touched UNION SELECT article_id FROM rescored UNION SELECT article_id FROM bodiless)
LEFT JOIN earliest USING (article_id);
