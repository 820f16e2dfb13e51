"""A handle on a feed."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from ._idempotency import key_or_new
from ._positions import Position, text
from ._reader import FeedReader
from ._transport import Request, checked_name, watching
from .backup import Restore, Snapshot
from .errors import FeedNotFoundError, ForbiddenError, HeadMovedError, InvalidRequestError, StreamAbortedError
from .load import LoadOptions, LoadResult, encode_rows, request_body, run_load
from .models import Erasure, FeedInfo, IcebergTable, MergeResult, Receipt, SchemaChange, Settings, StreamInfo, StreamState, SuppressedKeys
from .record import RecordLike, encode_all
from .schema import Schema
from .stream import Stream, append
from .table import Table

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Feed(FeedReader):
    """An ordered history of commits. The handle costs nothing to make, and threads may share it."""

    def __repr__(self) -> str:
        return f"Feed({self.name!r})"

    def append(self, records: RecordLike | Iterable[RecordLike], *, seal: bool = False, idempotency_key: str | None = None) -> Receipt:
        """Stores records, and returns once they are durable. With `seal` it waits until they are readable too.

        Up to 10,000 records and 4 MiB are stored whole or not at all. More are sent as several batches; to make
        them one commit, use `open_stream`. With `idempotency_key`, repeating the call within 24 hours stores nothing more.
        """
        feed = self.pin()
        receipt = append(feed._transport, self._path, encode_all(records), idempotency_key, seal=seal)
        if seal and receipt.commit is None:
            return dataclasses.replace(receipt, commit=feed.stream(receipt.stream).wait())
        return receipt

    def write(
        self,
        frame: object,
        *,
        key: str | Sequence[str] | None = None,
        version: str | None = None,
        message: str | None = None,
        if_head: int | None = None,
    ) -> Receipt:
        """Appends the rows of a DataFrame, an Arrow table or any other Arrow stream, as one commit.

        `key` and `version` name columns. Keys that the frame lacks are left as they are. A frame with no rows makes no commit.
        The first commit of a keyed feed also gives it the frame's columns as its schema.
        """
        from ._arrow.encode import Frame  # It needs an extra.

        rows = Frame(frame)
        key_names = [key] if isinstance(key, str) else list(key or ())
        lines = rows.records(key_names, version)
        feed = self.pin()
        feed.seal_pending()
        with feed.open_stream() as stream:
            receipt = Receipt(stream.number, first_seq=0, count=0, duplicate=False, feed_id=feed._transport.known_id(self._path))
            schema = None
            if first := next(lines, None):
                receipt = append(feed._transport, stream._path, itertools.chain([first], lines), None, expect_seq=0)
                if key_names and if_head in (None, 0) and feed._is_new_table():
                    schema, if_head = rows.schema(key_names), 0
            return dataclasses.replace(receipt, commit=stream.seal(message=message, if_head=if_head, schema=schema))

    def _is_new_table(self) -> bool:
        try:
            info = self.info()
        except ForbiddenError:  # The token may only append.
            return False
        return info.keyed and info.head == 0

    def load(self, rows: object, **options: Unpack[LoadOptions]) -> LoadResult:
        """Makes the feed equal to a frame, or to rows that are dicts, in one commit, as `sealfeed load` does for a file.

        A feed that does not exist is made. Rows that are refused raise InvalidRecordError, whose lines count them from 1.
        """
        body = request_body(options)
        body["columns"], records = encode_rows(rows)
        feed = self.pin()
        try:
            snapshot = feed._open({"snapshot": True})
        except FeedNotFoundError:
            if not options.get("key") or options.get("dry_run"):
                raise
            feed._transport.send(Request("PUT", self._path, body={"keyed": True}))
            snapshot = feed._open({"snapshot": True})
        return run_load(snapshot, records, body)

    def held_loads(self) -> Iterator[StreamInfo]:
        """Yields the loads that wait for a review, oldest first. `held_diff` shows one, and its `stream` approves or rejects it."""
        return self._transport.items(StreamInfo, "streams", f"{self._path}/streams", {"state": "held"})

    def set_schema(self, schema: Schema) -> int | None:
        """Gives the feed a schema and its checks, once the present rows fit. Returns the commit, or None if nothing changed."""
        return self.pin()._change_schema(Request("PUT", f"{self._path}/schema", body=schema._successor()))

    def drop_schema(self) -> int | None:
        """Lets the feed take any record. No load gives it a schema again, unless it declares a type."""
        return self.pin()._change_schema(Request("DELETE", f"{self._path}/schema"))

    def _change_schema(self, request: Request) -> int | None:
        change = self._transport.call(SchemaChange, request)
        return change.commit if change.stream is None else self.stream(change.stream).seal()  # It is closed, so this only waits.

    def table(self, at: Position | None = None, *, prefix: str | None = None, history: bool = False) -> Table:
        """Returns the keys that are present at a position (by default the head), each with its winning record.

        With `history` it has a row for each version of each key until then, with `valid_from`, `valid_to` and `commit`.
        """
        feed = self.pin()
        end = "head" if at is None else feed.head(at).cursor
        return Table(feed, feed.page(end, end, mode="LATEST"), prefix, history)

    def seal_pending(self) -> None:
        """Publishes every write that the feed has acknowledged, so that none can commit after what you write next, and win."""
        transport = self._transport.pinned()
        for _ in watching():
            if transport.send(Request("POST", f"{self._path}/seal")).status_code != 202:
                break

    def open_stream(self, *, ttl_s: int | None = None, idempotency_key: str | None = None) -> Stream:
        """Opens an explicit stream, which the server aborts if it is still open after `ttl_s` seconds."""
        return self.pin()._open({"ttl_s": ttl_s}, idempotency_key)

    def _open(self, body: Mapping[str, object], idempotency_key: str | None = None) -> Stream:
        key = key_or_new(idempotency_key)
        return self.stream(self._transport.call(StreamInfo, Request("POST", f"{self._path}/streams", body=body, key=key)).stream)

    def stream(self, number: int) -> Stream:
        return Stream(self._transport, self._path, number)

    def streams(self, state: StreamState | None = None) -> Iterator[StreamInfo]:
        return self._transport.items(StreamInfo, "streams", f"{self._path}/streams", {"state": state})

    def update(self, **settings: Unpack[Settings]) -> FeedInfo:
        """Changes the settings that are given."""
        return self._transport.call(FeedInfo, Request("PATCH", self._path, body=settings_body(settings)))

    def delete(self) -> None:
        """Removes the feed with its subscriptions. It is not retried, as a retry could hit a new feed of the same name."""
        self._transport.send(Request("DELETE", self._path, once=True))

    def fork(self, name: str, *, at: Position | None = None) -> Feed:
        """Makes a new feed with this one's history. It is not retried, as a retry could not tell its own fork from another."""
        fork = Feed(self._transport, name)
        self._transport.send(Request("POST", f"{self._path}/fork", body={"name": name, "at": text(at)}, once=True))
        return fork

    def revert(
        self,
        *,
        to: Position | None = None,
        commit: Position | None = None,
        message: str | None = None,
        if_head: int | None = None,
        force: bool = False,
        dry_run: bool = False,
    ) -> MergeResult:
        """Adds a commit that makes the table what it was at `to`, or that undoes one `commit`.

        `force` deletes the keys whose earlier records may have been trimmed, and writes even if the feed has a `source`.
        It is not retried, as a retry could also undo commits that came in between.
        """
        if (to is None) == (commit is None):
            raise InvalidRequestError("a revert takes either `to` or `commit`")
        body = {"to": text(to), "commit": text(commit), "message": message, "if_head": if_head, "force": force, "dry_run": dry_run}
        return self.pin()._publish(Request("POST", f"{self._path}/revert", body=body, once=True))

    def trim(self, through: Position, *, force: bool = False) -> FeedInfo:
        """Drops the commits through that one, with their records. A loaded or mirrored table would lose rows, and needs `force`."""
        feed = self.pin()
        body = {"through": feed._resolve(through), "force": force}
        return feed._transport.call(FeedInfo, Request("POST", f"{self._path}/trim", body=body))

    def compact(self, through: Position) -> FeedInfo:
        """Keeps only each key's winner of the commits through that one."""
        feed = self.pin()
        return feed._finish(Request("POST", f"{self._path}/compact", body={"through": feed._resolve(through)}))

    def maintain(self) -> FeedInfo:
        """Applies the feed's retention and compaction now."""
        return self.pin()._finish(Request("POST", f"{self._path}/maintain"))

    def iceberg(self) -> IcebergTable:
        """Describes the Iceberg table that the setting `iceberg_s` gives the feed."""
        return self._transport.call(IcebergTable, Request("GET", f"{self._path}/iceberg"))

    def refresh_iceberg(self) -> IcebergTable:
        """Brings that table up to the head, or to the newest point of the feed's source, and waits until that is done."""
        feed, wanted = self.pin(), None
        for _ in watching():
            table = feed._transport.call(IcebergTable, Request("POST", f"{self._path}/iceberg/refresh", body={"commit": wanted}))
            if (wanted := table.wanted) is None:
                break
        return table

    def erase(self, keys: str | Iterable[str], *, key_too: bool = False, dry_run: bool = False) -> Erasure:
        """Removes every record of up to 10,000 keys for good, here and in the related forks, and waits until that is done.

        With `key_too` there are no tombstones, so mirrors are not told.
        It is not retried, as a retry would also erase what has been written to the keys since.
        """
        body = {"keys": [keys] if isinstance(keys, str) else list(keys), "key_too": key_too, "dry_run": dry_run}
        feed = self.pin()
        erasure = feed._transport.call(Erasure, Request("POST", f"{self._path}/erase", body=body, once=not dry_run))
        pauses = watching()
        while erasure.state == "running":
            next(pauses)
            erasure = feed.erasure(erasure.id)
        return erasure

    def allow(self, keys: str | Iterable[str]) -> Erasure:
        """Lets loads write up to 10,000 erased keys again."""
        body = {"keys": [keys] if isinstance(keys, str) else list(keys), "allow": True}
        return self._transport.call(Erasure, Request("POST", f"{self._path}/erase", body=body, once=True))

    def suppressed(self, keys: str | Iterable[str]) -> list[str]:
        """Returns those of up to 10,000 keys that have been erased, and not allowed since. A loader leaves them out."""
        body = {"keys": [keys] if isinstance(keys, str) else list(keys)}
        return self._transport.call(SuppressedKeys, Request("POST", f"{self._path}/suppressed", body=body)).keys

    def erasure(self, id: str) -> Erasure:
        return self._transport.call(Erasure, Request("GET", f"{self._path}/erasures/{checked_name('erasure', id)}"))

    def erasures(self) -> Iterator[Erasure]:
        """Yields the erasures of the feed and its related forks, oldest first."""
        return self._transport.items(Erasure, "erasures", f"{self._path}/erasures", {})

    def ledger(self) -> Iterator[dict[str, object]]:
        """Yields what lasts of the erasures and allowances, for a backup to keep and give to `Restore.add_ledger_entry`."""
        return self._transport.items(dict, "entries", f"{self._path}/ledger", {})

    def snapshot(self, *, since: str | None = None) -> Snapshot:
        """Holds the feed as of its head, so that it can be copied. `since` is the `version` of an earlier snapshot."""
        return Snapshot(self._transport, self._path, since)

    def restore(self, id: str) -> Restore:
        """Returns a handle on a restore of this feed. You choose the id, and use the same one to resume."""
        return Restore(self._transport, f"{self._path}/restores/{checked_name('restore', id)}")

    def _finish(self, request: Request) -> FeedInfo:
        """Repeats a request for maintenance until the server has done it all."""
        for _ in watching():
            if self._transport.send(request).status_code != 202:
                break
        return self.info()

    def _publish(self, request: Request) -> MergeResult:
        """Sends a merge or a revert, and waits until its commit in this feed is readable."""
        result = self._transport.call(MergeResult, request)
        if result.stream is None:
            return result
        try:
            return dataclasses.replace(result, commit=self.stream(result.stream).wait(), stream=None)
        except StreamAbortedError as cause:
            raise HeadMovedError(f"{self.name} changed before the commit was ready, so nothing was written: try again") from cause


def settings_body(settings: Settings) -> Mapping[str, object]:
    return {name.rstrip("_"): value for name, value in settings.items()}
