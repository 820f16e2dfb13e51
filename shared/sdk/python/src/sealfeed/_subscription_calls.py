"""The half of a subscription's handle that makes single calls. The loops of `consume` and `process` are built on it."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from ._pins import Pins
from ._positions import Position, resolve, text
from ._reader import read_page
from ._transport import TRANSIENT, Request, Transport, checked_name, milliseconds
from .errors import SubscriptionNotFoundError
from .models import Lease, Mode, Page, Push, Redrive, SubscriptionInfo
from .record import Record

if TYPE_CHECKING:
    from typing_extensions import Self


class SubscriptionCalls:
    def __init__(self, transport: Transport, name: str, feed: str | None, start: Position | None, feed_id: str | None = None) -> None:
        self.name = checked_name("subscription", name)
        self._transport = transport
        self._unbound_path = f"/v1/subscriptions/{name}"
        # The handles that `pin` makes share this, and whichever binds first empties it.
        self._binding = {} if feed is None else {"feed": checked_name("feed", feed), "feed_id": feed_id, "from": text(start)}

    def pin(self, id: str | None = None) -> Self:
        """Is `Feed.pin` for a subscription. The error is SubscriptionNotFoundError."""
        sub = copy.copy(self)
        sub._transport = self._transport.pinned() if id is None else self._transport.with_pins(Pins())
        sub._transport.learn_id(self._unbound_path, id)
        return sub

    def _id(self) -> str | None:
        return self._transport.known_id(self._unbound_path)

    def _path(self) -> str:
        """Creates the subscription on first use, and never again: one that was deleted must be an error, not a new start."""
        if binding := self._binding.copy():
            self._transport.send(Request("PUT", self._unbound_path, binding))
            self._binding.clear()
        return self._unbound_path

    def info(self) -> SubscriptionInfo:
        """Returns the positions, backlog, lag, members and properties."""
        return self._transport.call(SubscriptionInfo, Request("GET", self._path()))

    def poll(
        self,
        *,
        wait: float = 0,
        mode: Mode = "RAW",
        since: Position | None = None,
        start: Position | None = None,
        to: Position | None = None,
        limit: int | None = None,
        max_bytes: int | None = None,
        payload: bool = True,
        segments: str | None = None,
        member: str | None = None,
    ) -> Page:
        """Reads one page from the saved position, or ahead of it from an earlier page's end given as `start`.

        At the head it waits up to `wait` seconds (20 at most) for a commit. A page may be empty although it has `more`.
        """
        sub = self.pin()
        query = {
            "from": sub._resolve(start) if wait else text(start),
            "to": text(to),
            "since": text(since),
            "mode": mode,
            "payload": payload,
            "limit": limit,
            "max_bytes": max_bytes,
            "segments": segments,
            "member": member,
        }
        return read_page(sub._transport, sub._path(), query, wait)

    def advance(
        self, end: Position, *, properties: Mapping[str, str] | None = None, segments: str | None = None, expect: str | None = None
    ) -> SubscriptionInfo:
        """Moves forwards, usually to a page's `end`. With `expect` it is not retried, as a retry would conflict with itself."""
        sub = self.pin()
        body = {"end": sub._resolve(end), "properties": properties, "segments": segments, "expect": expect}
        return sub._transport.call(SubscriptionInfo, Request("POST", f"{sub._path()}/advance", body=body, once=expect is not None))

    def ack(self, offsets: Iterable[int | Record], *, cursor: str | None = None) -> SubscriptionInfo:
        """Acknowledges single records, in any order. With `cursor`, the end of their page, it is refused after a seek."""
        body = {"offsets": [item.offset if isinstance(item, Record) else item for item in offsets], "cursor": cursor}
        if not body["offsets"]:
            return self.info()
        return self._transport.call(SubscriptionInfo, Request("POST", f"{self._path()}/ack", body=body))

    def acks(self) -> Iterator[range]:
        """Yields the offsets that are acknowledged singly, in order."""
        for page in self._transport.pages(f"{self._path()}/acks", {}, lambda data, _: data["ranges"]):
            yield from (range(first, last + 1) for first, last in page)

    def seek(self, to: Position) -> SubscriptionInfo:
        """Sets the position, forwards or back, and clears the acknowledgements."""
        sub = self.pin()
        return sub._transport.call(SubscriptionInfo, Request("POST", f"{sub._path()}/seek", body={"to": sub._resolve(to)}))

    def join(self, member: str, *, lease: float | None = None, busy: bool = False) -> Lease:
        """Joins the group, or renews a lease of so many seconds. A `busy` member gives up no segment."""
        return self._transport.call(Lease, Request("PUT", self._member(member), body={"lease_ms": milliseconds(lease), "busy": busy}))

    def leave(self, member: str) -> None:
        self._transport.send(Request("DELETE", self._member(member)))

    def delete(self) -> None:
        """Removes the subscription. It is not retried, as a retry could remove a new one of the same name."""
        try:
            self._transport.send(Request("DELETE", self._unbound_path, once=True))
        except TRANSIENT:
            try:
                self._transport.send(Request("GET", self._unbound_path))
            except SubscriptionNotFoundError:
                return  # Only the reply was lost.
            raise

    def set_push(
        self,
        url: str,
        *,
        mode: Mode = "RAW",
        max_records: int | None = None,
        max_attempts: int | None = None,
        retry_ms: int | None = None,
        dead_letter: str | None = None,
        rotate_secret: bool = False,
    ) -> Push:
        """Has the server post the records to a URL, or replaces all the settings of the push and resumes it.

        It is not retried, as only the first answer has the `secret`. After a lost reply, call it with `rotate_secret`.
        """
        body = {
            "url": url,
            "mode": mode,
            "max_records": max_records,
            "max_attempts": max_attempts,
            "retry_ms": retry_ms,
            "dead_letter": dead_letter,
            "rotate_secret": rotate_secret,
        }
        return self._transport.call(Push, Request("PUT", f"{self._path()}/push", body=body, once=True))

    def push(self) -> Push:
        """Returns the settings and the state of the push, or raises PushNotFoundError."""
        return self._transport.call(Push, Request("GET", f"{self._path()}/push"))

    def delete_push(self) -> None:
        """Goes back to pulling, from the same position."""
        self._transport.send(Request("DELETE", f"{self._path()}/push"))

    def redrive(self) -> Redrive:
        """Has the push's dead letters sent to its URL again, and counts them. It is not retried, as a retry would count none."""
        return self._transport.call(Redrive, Request("POST", f"{self._path()}/redrive", once=True))

    def _member(self, member: str) -> str:
        return f"{self._path()}/members/{checked_name('member', member)}"

    def _resolve(self, position: Position | None) -> str | None:
        return resolve(position, lambda to: self.poll(start="head", to=to))
