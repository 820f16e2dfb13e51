"""Feeds as tables of DuckDB, under the names that `sealfeed sql` gives them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Protocol

from .errors import FeedNotFoundError, FeedNotKeyedError, ForbiddenError, InvalidRequestError, SealfeedError

try:
    import duckdb
except ImportError as cause:
    raise ImportError("client.sql needs DuckDB: pip install 'sealfeed[sql]'") from cause

if TYPE_CHECKING:
    from .feed import Feed
    from .models import FeedInfo
    from .table import Table

Name = tuple[str, ...]
"""A table's name as a query has it, cut at the dots that are outside quotes."""

_NO_TABLE = (FeedNotFoundError, FeedNotKeyedError, ForbiddenError, InvalidRequestError)


class Server(Protocol):
    def feed(self, name: str) -> Feed: ...
    def feeds(self) -> Iterator[FeedInfo]: ...


def run(client: Server, query: str) -> duckdb.DuckDBPyRelation:
    # With no temporary folder, no row reaches the disk.
    database = duckdb.connect(config={"autoinstall_known_extensions": False, "python_enable_replacements": False, "temp_directory": ""})
    database.execute("SET TimeZone = 'UTC'")
    names, local = _tables_in(database, query)
    feeds, missing = _Feeds(client), None
    added: dict[Name, tuple[str, str]] = {}
    for name in names:
        feed, at, position = ".".join(name).partition("@")
        try:
            feed = feeds.find(feed)
            table = feeds.table(feed, position if at else "head")
        except SealfeedError as error:
            if at or not isinstance(error, _NO_TABLE):
                raise
            if feed.lower() not in local:
                missing = missing or error  # DuckDB may yet know the name, as it does a file's.
            continue
        folded = tuple(part.lower() for part in name)
        if folded not in added:
            added[folded] = feed, position
            _add(database, name, f"sealfeed table {len(added)}", table)
        elif added[folded] != (feed, position):
            raise InvalidRequestError(f"DuckDB cannot tell {'.'.join(name)} from a name that differs only in case: write one as FEED@head")
    try:
        return database.sql(query)
    except duckdb.CatalogException as error:
        if missing:
            raise missing from error
        raise


class _Feeds:
    """Fixes each feed's head when it is first named."""

    def __init__(self, client: Server) -> None:
        self._client = client
        self._heads: dict[str, tuple[Feed, int]] = {}

    def find(self, name: str) -> str:
        """Returns the feed of that name, or else the only one that has it in another case."""
        if name in self._heads:
            return name
        feed = self._client.feed(name).pin()
        try:
            self._heads[name] = feed, feed.head().commit
        except FeedNotFoundError:
            alike = [info.name for info in self._client.feeds() if info.name.lower() == name.lower() and info.name != name]
            if len(alike) != 1:
                raise
            return self.find(alike[0])
        return name

    def table(self, name: str, position: str) -> Table:
        feed, head = self._heads[name]
        if position.lower() == "history":
            return feed.table(head, history=True)
        if (relative := re.fullmatch(r"head(?:~(\d+))?", position, re.IGNORECASE)) and int(relative[1] or 0) <= head:
            return feed.table(head - int(relative[1] or 0))
        table = feed.table(position)
        return table if table.commit <= head else feed.table(head)


def _tables_in(database: duckdb.DuckDBPyConnection, query: str) -> tuple[list[Name], set[str]]:
    """Has DuckDB parse the query. Returns the tables that it reads, and the names that its WITH clauses define."""
    parsed = json.loads(database.execute("SELECT json_serialize_sql(?)", [query]).fetchall()[0][0])
    if parsed["error"]:
        raise InvalidRequestError(f"DuckDB cannot read the query as a SELECT: {parsed['error_message']}")
    if len(parsed["statements"]) != 1:
        raise InvalidRequestError(f"give one statement, not {len(parsed['statements'])}")
    names: dict[Name, None] = {}
    local: set[str] = set()
    for node in _objects(parsed):
        if node.get("type") == "BASE_TABLE":
            names[tuple(str(node[part]) for part in ("catalog_name", "schema_name", "table_name") if node.get(part))] = None
        local.update(str(entry["key"]).lower() for entry in _objects(node.get("cte_map")) if "key" in entry)
    return list(names), local


def _objects(value: object) -> Iterator[dict[str, object]]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for child in value:
            yield from _objects(child)


def _add(database: duckdb.DuckDBPyConnection, name: Name, source: str, table: Table) -> None:
    database.register(source, table.to_arrow())
    if len(name) > 2:
        database.execute(f"ATTACH IF NOT EXISTS ':memory:' AS {_quoted(name[:1])}")
    if len(name) > 1:
        database.execute(f"CREATE SCHEMA IF NOT EXISTS {_quoted(name[:-1])}")
    database.execute(f"CREATE VIEW {_quoted(name)} AS FROM {_quoted(('temp', 'main', source))}")


def _quoted(name: Name) -> str:
    return ".".join('"' + part.replace('"', '""') + '"' for part in name)
