"""What the text classifier learns from: the vendor's labels, imported labels, and companies' names."""

from datetime import datetime

import pyarrow as pa

from storage.loads import Tally
from storage.quarantine import release
from storage.warehouse import Connection, Row, rows, scalar


def merge_labels(connection: Connection, labels: pa.Table) -> Tally:
    """Adds LABELS rows that also have `kind` and `origin`."""
    connection.register("offered", labels)
    same_subject = " AND ".join(
        f"v.{name} IS NOT DISTINCT FROM o.{name}" for name in ("label_set", "part", "text", "body", "company", "kind")
    )
    connection.execute(f"""
        CREATE TEMP TABLE fresh AS
        SELECT DISTINCT o.* EXCLUDE (row, unreadable),
            EXISTS (FROM label_versions v WHERE is_current AND {same_subject}) AS is_revision
        FROM offered o
        WHERE NOT EXISTS (FROM label_versions v WHERE is_current AND {same_subject} AND v.label = o.label);

        UPDATE label_versions v SET is_current = false
        WHERE EXISTS (FROM offered o WHERE {same_subject})
            AND NOT EXISTS (FROM offered o WHERE {same_subject} AND v.label = o.label);

        INSERT INTO label_versions BY NAME
        SELECT * EXCLUDE (is_revision), (SELECT load_id FROM this_load) AS load_id, true AS is_current FROM fresh;
    """)
    release(connection, "labels", "offered")
    (counts,) = rows(connection, "SELECT count(*) AS fresh, count(*) FILTER (is_revision) AS revised FROM fresh")
    return Tally(counts["fresh"] - counts["revised"], counts["revised"], len(labels) - counts["fresh"])


def merge_names(connection: Connection, names: pa.Table) -> Tally:
    connection.register("offered", names)
    added = scalar(connection, "INSERT INTO company_names SELECT ticker, name FROM offered EXCEPT FROM company_names")
    return Tally(added=added, known=len(names) - added)


def company_names(connection: Connection) -> dict[str, list[str]]:
    query = "SELECT ticker, list(name ORDER BY name) FROM company_names GROUP BY ticker ORDER BY ticker"
    return dict(connection.execute(query).fetchall())


def vendor_labelled(connection: Connection, cutoff: datetime, most: int) -> list[Row]:
    """The `most` latest stories that the vendor had scored before `cutoff`, oldest first, each at its first telling."""
    query = """
        WITH stories AS (
            SELECT article_id, story_hash, known_at FROM stored_articles
            WHERE known_at < $cutoff AND vendor_sentiment IS NOT NULL
            QUALIFY row_number() OVER (PARTITION BY story_hash ORDER BY known_at, article_id) = 1
            ORDER BY known_at DESC, article_id DESC LIMIT $most
        ),
        topics AS (
            SELECT article_id, list(topic) AS topics FROM stored_topics SEMI JOIN stories USING (article_id)
            WHERE origin = 'vendor' GROUP BY article_id
        ),
        companies AS (
            SELECT article_id, list((ticker, relevance, vendor_sentiment) ORDER BY ticker) AS companies
            FROM scored_mentions(false) SEMI JOIN stories USING (article_id)
            WHERE known_at < $cutoff GROUP BY article_id
        )
        SELECT story_hash, published_at::DATE AS day, title, coalesce(body, summary) AS body, vendor_sentiment,
            coalesce(topics, []) AS topics, coalesce(companies, []) AS companies
        FROM stories s JOIN articles USING (article_id) LEFT JOIN topics USING (article_id)
        LEFT JOIN companies USING (article_id) ORDER BY s.known_at, article_id
    """
    return rows(connection, query, {"cutoff": cutoff, "most": most})


def imported_labels(connection: Connection) -> list[Row]:
    """Each labelled text, with its `labels` as a list of (kind, company, label)."""
    query = """
        SELECT label_set, part, text, body, digest(story_text(model_text(text, body))) AS story_hash,
            list((kind, company, label) ORDER BY kind, company, label) AS labels
        FROM labels GROUP BY ALL ORDER BY label_set, story_hash, part, text, body
    """
    return rows(connection, query)
