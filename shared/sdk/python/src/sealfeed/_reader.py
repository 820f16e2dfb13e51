"""The half of a feed's handle that reads."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ._decode import decode
from ._pins import Pins
from ._positions import Position, resolve, text
from ._transport import MAX_WAIT, POLL_WAIT, Query, Request, Transport, checked_name, milliseconds
from .errors import InvalidRequestError, KeyNotFoundError, SchemaNotFoundError
from .models import Change, Commit, FeedInfo, Head, Mode, Page
from .record import MAX_BATCH_RECORDS, Record, changed_fields, with_payload
from .schema import Schema

if TYPE_CHECKING:
    from typing_extensions import Self


class FeedReader:
    def __init__(self, transport: Transport, name: str) -> None:
        self.name = checked_name("feed", name)
        self._transport = transport
        self._path = f"/v1/feeds/{name}"

    def pin(self, id: str | None = None) -> Self:
        """Returns a handle that keeps to the feed with that `id`, or else to the one that first answers it.

        Once that feed is deleted its calls raise FeedNotFoundError, even if another has taken the name. Whatever takes
        several requests, such as a read, a stream or a large append, pins its feed by itself.
        """
        feed = copy.copy(self)
        feed._transport = self._transport.pinned() if id is None else self._transport.with_pins(Pins())
        feed._transport.learn_id(self._path, id)
        return feed

    def info(self) -> FeedInfo:
        """Returns the feed's settings and size."""
        return self._transport.call(FeedInfo, Request("GET", self._path))

    def head(self, at: Position | None = None) -> Head:
        """Returns the end of the feed, now or as it was `at` a position. A time means what it does for a table."""
        return self._transport.call(Head, Request("GET", f"{self._path}/head", {"at": text(at)}))

    def schema(self, at: Position | None = None) -> Schema | None:
        """Returns the schema that the feed had at a position (by default the head), or None if it had none."""
        try:
            return self._transport.call(Schema, Request("GET", f"{self._path}/schema", {"at": text(at)}))
        except SchemaNotFoundError:
            return None

    def log(self, start: Position | None = None) -> Iterator[Commit]:
        """Yields the commits after `start`, oldest first."""
        return self._transport.items(Commit, "commits", f"{self._path}/log", {"from": text(start)})

    def read(
        self,
        start: Position | None = None,
        to: Position | None = None,
        *,
        mode: Mode = "RAW",
        since: Position | None = None,
        payload: bool = True,
        page_size: int = MAX_BATCH_RECORDS,
        follow: bool = False,
    ) -> Iterator[Record]:
        """Yields the records after `start` (by default the earliest) through `to`, in offset order.

        Without `to` it ends at the head as it is when the loop starts, or with `follow` waits there for more.
        """
        for page in self.pages(start, to, mode=mode, since=since, payload=payload, page_size=page_size, follow=follow):
            yield from page.records

    def pages(
        self,
        start: Position | None = None,
        to: Position | None = None,
        *,
        mode: Mode = "RAW",
        since: Position | None = None,
        payload: bool = True,
        page_size: int = MAX_BATCH_RECORDS,
        follow: bool = False,
    ) -> Iterator[Page]:
        """Is `read`, a page at a time. A page's `end` is the `start` that resumes after it."""
        if follow and to is not None:
            raise InvalidRequestError("a read that follows a feed cannot have a `to`")
        feed = self.pin()
        start = feed._resolve(start)
        since = feed._resolve(since)
        to = feed._resolve(to)
        wait = 0.0
        while True:
            page = feed.page(start, to, mode=mode, since=since, payload=payload, limit=page_size, wait=wait)
            if page.records or not follow:
                yield page
            start = page.end
            if follow:
                wait = 0 if page.more else POLL_WAIT
            elif not page.more:
                return
            elif to is None:
                to = page.head

    def page(
        self,
        start: Position | None = None,
        to: Position | None = None,
        *,
        mode: Mode = "RAW",
        since: Position | None = None,
        payload: bool = True,
        limit: int | None = None,
        max_bytes: int | None = None,
        wait: float = 0,
    ) -> Page:
        """Reads one page. At the head it waits up to `wait` seconds (20 at most) for a commit."""
        feed = self.pin()
        query = {
            "from": feed._resolve(start) if wait else text(start),
            "to": text(to),
            "since": text(since),
            "mode": mode,
            "payload": payload,
            "limit": limit,
            "max_bytes": max_bytes,
        }
        return read_page(feed._transport, self._path, query, wait)

    def record(self, offset: int, *, payload: bool = True) -> Record:
        return self._transport.call(Record, Request("GET", f"{self._path}/records/{offset:d}", {"payload": payload}))

    def latest(self, key: str, *, at: Position | None = None) -> Record | None:
        """Returns the key's winning record, or None if the key is absent or deleted."""
        try:
            return self._transport.call(Record, Request("GET", f"{self._path}/latest", {"key": key, "at": text(at)}))
        except KeyNotFoundError:
            return None

    def history(self, key: str, *, page_size: int | None = None) -> Iterator[Record]:
        """Yields every record of the key that the feed still holds, newest first."""
        return self._transport.items(Record, "records", f"{self._path}/history", {"key": key, "limit": page_size})

    def diff(
        self,
        start: Position | None = None,
        to: Position | None = None,
        *,
        values: bool = False,
        prefix: str | None = None,
        page_size: int | None = None,
    ) -> Iterator[Change]:
        """Yields the keys that differ between two positions (by default the earliest and the head), in key order."""
        query = {"from": text(start), "to": text(to), "values": values or None, "prefix": prefix, "limit": page_size}
        return self._diff(query)

    def held_diff(self, stream: int, *, values: bool = False, prefix: str | None = None) -> Iterator[Change]:
        """Yields what approving a held load would change."""
        return self._diff({"stream": stream, "values": values or None, "prefix": prefix})

    def _diff(self, query: Query) -> Iterator[Change]:
        feed = self.pin()
        for page in feed._transport.pages(f"{self._path}/diff", query, _changes):
            for change, omitted in page:
                yield feed._with_payloads(change) if omitted else change

    def _with_payloads(self, change: Change) -> Change:
        """Fetches the payloads for which the change's page had no room."""
        before, after = (side and with_payload(side, self.record(side.offset)) for side in (change.before, change.after))
        return dataclasses.replace(change, before=before, after=after, fields=changed_fields(before, after) if before and after else None)

    def _resolve(self, position: Position | None) -> str | None:
        return resolve(position, lambda to: self.page("head", to))


def read_page(transport: Transport, path: str, query: Query, wait: float) -> Page:
    """Reads a page of a feed or a subscription."""
    if wait < 0:
        raise InvalidRequestError("wait cannot be negative")
    if not wait:
        return transport.call(Page, Request("GET", f"{path}/records", query))
    wait = min(wait, MAX_WAIT)
    return transport.call(Page, Request("GET", f"{path}/poll", {**query, "wait": milliseconds(wait)}, wait=wait))


def _changes(data: Any, payloads: list[str]) -> list[tuple[Change, bool]]:
    """Returns the three lists of a diff's page as one. With each change comes whether its payloads were left out."""
    changes = [
        (decode(Change, {**entry, "change": kind, "trimmed": data.get("trimmed")}, payloads), entry.get("omitted", False))
        for kind in ("added", "updated", "deleted")
        for entry in data[kind]
    ]
    return sorted(changes, key=lambda pair: pair[0].key)
