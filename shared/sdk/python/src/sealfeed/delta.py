"""Keeps a Delta Lake table equal to a feed's table. It needs the extra `sealfeed[delta]`."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc
from deltalake import CommitProperties, DeltaTable, Schema, Transaction, write_deltalake
from deltalake.exceptions import DeltaError, TableNotFoundError

from ._arrow.convert import misfit
from ._arrow.scan import PARTS_AT_ONCE, Scan, free_name, lasting_types
from ._transport import Query, backoff
from .errors import CommitTruncatedError, InvalidCursorError, InvalidRequestError
from .feed import Feed
from .models import Head

# Delta stores a number for each of these in the commit that has the data.
_COMMIT = "sealfeed.commit"
_TRIMMED = "sealfeed.trimmed"

# The key column's metadata has a cursor of the feed, which a new feed of the same name refuses.
_CURSOR = b"sealfeed.cursor"

# A column with this in its metadata has its type from the feed's schema, and follows that when it changes.
_FOLLOWS = b"sealfeed.follows_schema"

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

    The first run copies, and later ones merge the changes. Columns have the types of the feed's schema, and with none, text stays text.
    `schema` gives a column another type, which counts when the column is made. A crash or a second runner repeats nothing.
    `rebuild` replaces whatever is there. Each run then deletes the files that are past the Delta table's own retention.
    """
    types = {field.name: field.type for field in pa.schema(Schema.from_arrow(pa.schema(schema or {})).to_arrow())}
    target = _Target(feed.pin(), os.fspath(uri), dict(storage_options or {}), types)
    attempt = 0
    while True:
        table = target.open()
        version = table and table.version()
        try:
            result = target.sync(table, rebuild)
            break
        except DeltaError:
            now = target.open()
            attempt += 1
            if (now and now.version()) == version or attempt == _TRIES:
                raise
        time.sleep(backoff(attempt))  # Another writer came first, so start again from what it left.
    # Even if nothing has changed, since old files may hold erased rows. A full vacuum also finds the files of runners that lost.
    DeltaTable(target.uri, storage_options=target.storage_options).vacuum(dry_run=False, full=True)
    return result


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
        kept = self._kept_types(existing, key.name)
        if trimmed != table.transaction_version(_TRIMMED):  # Keys have left the table with no tombstone to say so.
            return self._copy(table, head, kept, properties)
        if synced == head.commit:
            return SyncResult(synced)
        # With `since`, a late record of a lower version does not pass for a change.
        query: Query = {"from": synced, "at": head.cursor, "mode": "LATEST", "since": 0, "lasting": True}
        changes = Scan.plan(self.feed, query, PARTS_AT_ONCE, ["tombstone"])
        following = {field.name: field.type for field in existing if _FOLLOWS in (field.metadata or {})}
        types = lasting_types(changes, key.name, kept if changes.has_schema else following | kept)
        if any(types.get(name) != kind for name, kind in following.items()):  # Delta cannot change a column in place.
            return self._copy(table, head, kept, properties)
        return self._merge(table, self._columns(changes, pa.field(key.name, pa.string()), types, kept), head, properties)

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
        """Returns the types that do not depend on the feed's schema."""
        made = {field.name: field.type for field in existing if field.name != key}
        for name in made.keys() & self.types.keys():
            if made[name] != self.types[name]:
                raise InvalidRequestError(f"column {name!r} is {made[name]} in the Delta table, not {self.types[name]}: {_REBUILD}")
        return {name: kind for name, kind in made.items() if _FOLLOWS not in (existing.field(name).metadata or {})} | self.types

    def _copy(self, table: DeltaTable | None, head: Head, kept: dict[str, pa.DataType], properties: CommitProperties) -> SyncResult:
        scan = Scan.plan(self.feed, {"at": head.cursor, "lasting": True}, PARTS_AT_ONCE)
        key = pa.field(free_name("key", [*scan.columns, *kept]), pa.string(), metadata={_CURSOR: head.cursor})
        data = self._columns(scan, key, lasting_types(scan, key.name, kept), kept)
        if table is None:
            write_deltalake(self.uri, data, mode="error", storage_options=self.storage_options, commit_properties=properties)
        else:
            write_deltalake(table, data, mode="overwrite", schema_mode="overwrite", commit_properties=properties)
        return SyncResult(head.commit, written=len(data), copied=True)

    def _merge(self, table: DeltaTable, data: pa.Table, head: Head, properties: CommitProperties) -> SyncResult:
        key = data.column_names[0]
        columns = {_quoted(name): f"source.{_quoted(name)}" for name in data.column_names if name != _DELETED}
        version = table.version()
        metrics = (
            table.merge(
                data,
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
        written = len(data) - (pc.sum(data[_DELETED]).as_py() or 0)
        return SyncResult(head.commit, written=written, deleted=metrics["num_target_rows_deleted"])

    def _columns(self, scan: Scan, key: pa.Field, types: dict[str, pa.DataType], kept: dict[str, pa.DataType]) -> pa.Table:
        """Reads the rows that have keys, and marks any tombstones."""
        self._refuse_rounding(scan, types)
        rows = scan.read(self.feed, types)
        follows = scan.columns.keys() - kept.keys() if scan.has_schema else set()
        fields = [pa.field(name, kind, metadata={_FOLLOWS: "true"} if name in follows else None) for name, kind in types.items()]
        data = pa.table([rows.fields["key"], *rows.columns.values()], schema=pa.schema([key, *fields]))
        if "tombstone" in rows.fields:
            data = data.append_column(_DELETED, rows.fields["tombstone"]).filter(rows.fields["key"].is_valid())
        return data

    def _refuse_rounding(self, scan: Scan, types: dict[str, pa.DataType]) -> None:
        """Only a column that the caller made a double may be rounded to one."""
        doubtful = [name for name, own in scan.columns.items() if own != "double" and types[name] == pa.float64()]
        texts = {name: pa.string() for name in doubtful if name not in self.types}
        for rows in scan.pages(self.feed, texts) if texts else ():
            for name, cells in rows.columns.items():
                for key, text in zip(rows.fields["key"].to_pylist(), cells.to_pylist(), strict=True):
                    if key and text and _is_rounded(text):
                        raise misfit(name, key, text, pa.float64())


def _is_rounded(text: str) -> bool:
    try:
        number = Decimal(text)
    except ArithmeticError:
        return False  # It is no number, which the server will say.
    return number.is_finite() and Decimal(repr(float(number))) != number


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"
