"""Keeps a Delta Lake table equal to a feed's table. It needs the extra `sealfeed[delta]`."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
from deltalake import CommitProperties, DeltaTable, Schema, Transaction, write_deltalake
from deltalake.exceptions import DeltaError, TableNotFoundError

from ._arrow.rows import Rows, read_rows, read_winners, remembered_columns
from ._transport import backoff
from .errors import CommitTruncatedError, InvalidCursorError, InvalidRequestError
from .feed import Feed
from .models import Head

# Delta stores a number for each of these in the commit that has the data.
_COMMIT = "sealfeed.commit"
_TRIMMED = "sealfeed.trimmed"

# The key column's metadata has a cursor of the feed, which a new feed of the same name refuses.
_CURSOR = b"sealfeed.cursor"

_DELETED = "_sealfeed_deleted"
_TRIES = 10
_REBUILD = "call sync with rebuild=True to copy the feed's table afresh, or sync to a new location"


@dataclass(frozen=True)
class SyncResult:
    commit: int
    """The feed's commit that the Delta table now equals."""
    written: int = 0
    deleted: int = 0
    copied: bool = False
    """The whole table was written, and not just its changes."""


def sync(
    feed: Feed,
    uri: str | os.PathLike[str],
    *,
    schema: pa.Schema | Mapping[str, pa.DataType] | None = None,
    storage_options: Mapping[str, str] | None = None,
    rebuild: bool = False,
) -> SyncResult:
    """Makes the Delta table at `uri` equal to the feed's table at its head, in one Delta commit.

    The first run copies, and later ones merge the changes. Text stays text unless `schema` gives its column a type,
    which counts when the column is made. A crash or a second runner repeats nothing. `rebuild` replaces whatever is there.
    """
    types = {field.name: field.type for field in pa.schema(Schema.from_arrow(pa.schema(schema or {})).to_arrow())}
    target = _Target(feed.pin(), os.fspath(uri), dict(storage_options or {}), types)
    attempt = 0
    while True:
        table = target.open()
        version = table and table.version()
        try:
            return target.sync(table, rebuild)
        except DeltaError:
            now = target.open()
            attempt += 1
            if (now and now.version()) == version or attempt == _TRIES:
                raise
        time.sleep(backoff(attempt))  # Another writer came first, so start again from what it left.


@dataclass(frozen=True)
class _Target:
    feed: Feed
    uri: str
    storage_options: dict[str, str]
    types: dict[str, pa.DataType]

    def open(self) -> DeltaTable | None:
        try:
            return DeltaTable(self.uri, storage_options=self.storage_options)
        except TableNotFoundError:
            return None

    def sync(self, table: DeltaTable | None, rebuild: bool) -> SyncResult:
        head = self.feed.head()  # Each read goes to this cursor, so all of them are of one feed.
        trimmed = self.feed.page("earliest", "earliest").commit
        marks = [Transaction(_COMMIT, head.commit), Transaction(_TRIMMED, trimmed)]
        properties = CommitProperties(app_transactions=marks, max_commit_retries=0)  # Any other commit makes this one stale.
        if table is None or rebuild:
            return self._copy(table, head, self.types, properties)

        existing = pa.schema(table.schema().to_arrow())
        key = next((field for field in existing if _CURSOR in (field.metadata or {})), None)
        synced = table.transaction_version(_COMMIT)
        if key is None or synced is None:
            raise InvalidRequestError(f"the Delta table at {self.uri} was not made by sync: {_REBUILD}")
        self._check_feed(key.metadata[_CURSOR].decode(), synced, head)
        types = self._kept_types(existing, key.name)
        if trimmed != table.transaction_version(_TRIMMED):  # Keys have left the table with no tombstone to say so.
            return self._copy(table, head, types, properties)
        if synced == head.commit:
            return SyncResult(synced)
        # With `since`, a late record of a lower version does not pass for a change.
        changes = Rows.concat(list(read_rows(self.feed, {"from": synced, "to": head.cursor, "mode": "LATEST", "since": 0})))
        return self._merge(table, changes.keyed(), key.name, types, head, properties)

    def _check_feed(self, cursor: str, synced: int, head: Head) -> None:
        try:
            self.feed.page(cursor, limit=1, payload=False)
        except CommitTruncatedError:
            pass  # The cursor is from the first run. That it was understood is enough.
        except InvalidCursorError as cause:
            problem = f"the Delta table at {self.uri} is a copy of another feed, or of a deleted feed named {self.feed.name}"
            raise InvalidCursorError(f"{problem}: {_REBUILD}") from cause
        if synced < head.floor:
            problem = f"the Delta table is at commit {synced}, but {self.feed.name} has dropped its commits through {head.floor}"
            error = CommitTruncatedError(f"{problem}: {_REBUILD}")
            error.floor = head.floor
            raise error

    def _kept_types(self, existing: pa.Schema, key: str) -> dict[str, pa.DataType]:
        kept = {field.name: field.type for field in existing if field.name != key}
        for name in kept.keys() & self.types.keys():
            if kept[name] != self.types[name]:
                raise InvalidRequestError(f"column {name!r} is {kept[name]} in the Delta table, not {self.types[name]}: {_REBUILD}")
        return kept | self.types

    def _copy(self, table: DeltaTable | None, head: Head, types: dict[str, pa.DataType], properties: CommitProperties) -> SyncResult:
        rows = read_winners(self.feed, head.cursor)
        order = remembered_columns(self.feed)
        data = self._columns(rows, rows.lasting_schema(rows.free_name("key", [*order, *types]), types, order))
        data = data.cast(data.schema.set(0, data.schema.field(0).with_metadata({_CURSOR: head.cursor})))
        if table is None:
            write_deltalake(self.uri, data, mode="error", storage_options=self.storage_options, commit_properties=properties)
        else:
            write_deltalake(table, data, mode="overwrite", schema_mode="overwrite", commit_properties=properties)
        return SyncResult(head.commit, written=len(data), copied=True)

    def _merge(
        self, table: DeltaTable, rows: Rows, key: str, types: dict[str, pa.DataType], head: Head, properties: CommitProperties
    ) -> SyncResult:
        data = self._columns(rows, rows.lasting_schema(key, types, []))
        columns = {_quoted(name): f"source.{_quoted(name)}" for name in data.column_names}
        version = table.version()
        metrics = (
            table.merge(
                data.append_column(_DELETED, rows.tombstones),
                f"target.{_quoted(key)} = source.{_quoted(key)}",
                source_alias="source",
                target_alias="target",
                merge_schema=True,
                commit_properties=properties,
            )
            .when_matched_delete(f"source.{_DELETED}")
            .when_matched_update(columns)
            .when_not_matched_insert(columns, f"not source.{_DELETED}")
            .execute()
        )
        if table.version() == version:  # A merge that changes no row makes no commit, but the position must be saved.
            table.create_write_transaction([], "append", table.schema(), commit_properties=properties)
        written = len(data) - (pc.sum(rows.tombstones).as_py() or 0)
        return SyncResult(head.commit, written=written, deleted=metrics["num_target_rows_deleted"])

    def _columns(self, rows: Rows, schema: pa.Schema) -> pa.Table:
        """Converts the rows. Only a column that the caller made a double may be rounded to one."""
        columns = [rows.lasting_column(field.name, field.type, rounding=field.name in self.types) for field in list(schema)[1:]]
        return pa.table([rows.keys, *columns], schema=schema)


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"
