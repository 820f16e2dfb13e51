"""The routes that `sealfeed backup` and `sealfeed restore` are built on, for a backup tool of your own."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ._transport import Request, Transport
from .models import FeedInfo

_SEGMENT_TYPE = "application/vnd.sealfeed.segment"
_SEGMENT_END = slice(14, 22)  # Where a segment has the offset after its last.


@dataclass(frozen=True)
class SnapshotInfo:
    id: str
    expires: datetime
    feed: dict[str, Any]
    """All of the feed but its records, to give to `Restore.begin`."""
    lineage: dict[str, Any]
    version: str
    unchanged: list[list[int]]
    open_streams: int


@dataclass(frozen=True)
class RestoreInfo:
    feed_id: str
    finished: bool
    stored: list[list[int]]


class Snapshot:
    """A feed that is held as of one commit, for a day or until it is released."""

    def __init__(self, transport: Transport, feed_path: str, since: str | None) -> None:
        self.info = transport.call(SnapshotInfo, Request("POST", f"{feed_path}/snapshots", body={"since": since}))
        self._transport = transport
        self._path = f"{feed_path}/snapshots/{self.info.id}"

    def segments(self, start: int | None = None, end: int | None = None) -> Iterator[bytes]:
        """Yields the segments that hold the offsets from `start` up to `end`, by default all."""
        start = self.info.feed["trimmed"]["offset"] if start is None else start
        end = self.info.feed["head"]["offset"] if end is None else end
        while start < end:
            segment = self._transport.send(Request("GET", f"{self._path}/segments", {"from": start, "to": end})).content
            yield segment
            start = int.from_bytes(segment[_SEGMENT_END], "little")

    def release(self) -> None:
        self._transport.send(Request("DELETE", self._path))


class Restore:
    """A feed that is being put together. Nothing shows it until `finish`."""

    def __init__(self, transport: Transport, path: str) -> None:
        self._transport = transport
        self._path = path

    def begin(self, feed: Mapping[str, object]) -> RestoreInfo:
        """Opens the restore, or finds how far it has come."""
        return self._transport.call(RestoreInfo, Request("PUT", self._path, body=feed))

    def add_ledger_entry(self, entry: Mapping[str, object]) -> None:
        """Sends an erasure or an allowance of the feed, from before or after its backup. They go before the segments."""
        self._transport.send(Request("POST", f"{self._path}/ledger", body=entry))

    def add_segment(self, segment: bytes) -> None:
        self._transport.send(Request("POST", f"{self._path}/segments", body=segment, content_type=_SEGMENT_TYPE))

    def add_subscription(self, subscription: Mapping[str, object]) -> None:
        """Sends a `SubscriptionImage` of the OpenAPI file."""
        self._transport.send(Request("POST", f"{self._path}/subscriptions", body=subscription))

    def finish(self, lineage: Mapping[str, object] | None = None, *, relative: str | None = None) -> FeedInfo:
        """Makes the feed appear. `relative` names a feed that it is related to by forks."""
        return self._transport.call(FeedInfo, Request("POST", f"{self._path}/finish", body={"lineage": lineage, "relative": relative}))

    def abort(self) -> None:
        self._transport.send(Request("DELETE", self._path))
