"""The user's own SQL."""

from decimal import Decimal

import duckdb

from storage.errors import UsageError
from storage.warehouse import Row, Warehouse


def run_query(warehouse: Warehouse, query: str) -> list[Row]:
    """Runs on a read-only connection. Columns that share a name are numbered, so that none is lost."""
    with warehouse.read() as connection:
        try:
            relation = connection.sql(query)
            if relation is None:
                return []
            names = _numbered(relation.columns)
            return [dict(zip(names, map(_plain, values), strict=True)) for values in relation.fetchall()]
        except duckdb.Error as error:
            raise UsageError(f"The query failed. {error}") from error


def _plain(value: object) -> object:
    return float(value) if isinstance(value, Decimal) else value


def _numbered(names: list[str]) -> list[str]:
    return [f"{name}_{count}" if (count := names[:place].count(name)) else name for place, name in enumerate(names)]
