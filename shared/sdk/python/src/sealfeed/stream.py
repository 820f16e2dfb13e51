"""Explicit streams, and the appends that feeds and streams share."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Iterable, Iterator
from datetime import date
from types import TracebackType

from ._idempotency import key_or_new
from ._positions import date_text
from ._transport import Request, Transport, watching
from .errors import InvalidRequestError, SealfeedError, StreamAbortedError
from .models import Mode, Receipt, Source, StreamInfo, StreamPage
from .record import Record, RecordLike, batches, encode_all
from .schema import Schema


class Stream:
    """One of a feed's streams. What is appended to an explicit one becomes visible as one commit, or never.

    As a context manager it seals on success, and aborts on an exception.
    """

    def __init__(self, transport: Transport, feed_path: str, number: int) -> None:
        self._transport = transport.pinned()
        self._path = f"{feed_path}/streams/{number:d}"
        self._finished = False
        self.number = number
        self.commit: int | None = None
        """The commit, once this handle has sealed the stream and if it had records."""

    def __enter__(self) -> Stream:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None) -> None:
        if self._finished:
            return
        if error is None:
            self.seal()
            return
        with contextlib.suppress(SealfeedError):  # The first error matters more, and an open stream shows nothing.
            self.abort()

    def info(self) -> StreamInfo:
        return self._transport.call(StreamInfo, Request("GET", self._path))

    def append(
        self, records: RecordLike | Iterable[RecordLike], *, expect_seq: int | None = None, idempotency_key: str | None = None
    ) -> Receipt:
        """Stores records in the stream. With `expect_seq` it must have exactly that many already."""
        return append(self._transport, self._path, encode_all(records), idempotency_key, expect_seq=expect_seq)

    def seal(
        self,
        *,
        message: str | None = None,
        as_of: date | str | None = None,
        if_head: int | None = None,
        if_erasures: int | None = None,
        source: Source | None = None,
        schema: Schema | None = None,
    ) -> int | None:
        """Publishes the stream, and returns its commit once that is readable. An empty stream makes no commit.

        A connector's `source` and a new `schema` are stored in the same write. `if_erasures` is the feed's count when a loader began.
        `as_of` is the commit's business date, a day or an instant. A new one makes a commit even of an empty stream.
        """
        body = {
            "message": message,
            "as_of": date_text(as_of),
            "if_head": if_head,
            "if_erasures": if_erasures,
            "source": source and dataclasses.asdict(source),
            "schema": schema and schema._successor(),
        }
        return self._publish(Request("POST", f"{self._path}/seal", body=body))

    def approve(self) -> int | None:
        """Publishes a held load, and returns its commit. If the feed has had another since, it raises HeadMovedError."""
        return self._publish(Request("POST", f"{self._path}/approve"))

    def reject(self) -> None:
        """Drops a held load."""
        self._transport.send(Request("POST", f"{self._path}/reject"))
        self._finished = True

    def _publish(self, request: Request) -> int | None:
        state = self._transport.call(StreamInfo, request)
        try:
            self.commit = state.commit if state.state == "sealed" else self.wait()
        except StreamAbortedError:
            self._transport.send(request)  # Only the seal's own answer says why, such as that the head has moved.
            raise
        self._finished = True
        return self.commit

    def wait(self) -> int | None:
        """Waits until the stream is sealed, and returns its commit."""
        for _ in watching():
            state = self.info()
            if state.state in ("sealed", "aborted"):
                break
        if state.state == "aborted":
            raise StreamAbortedError(f"stream {self.number} was aborted: nothing of it was published")
        return state.commit

    def abort(self, *, force: bool = False) -> None:
        """Discards an open explicit stream. With `force` and the admin scope, discards any that cannot be sealed."""
        self._transport.send(Request("DELETE", self._path, {"force": force or None}))
        self._finished = True

    def read(self, *, mode: Mode = "RAW", payload: bool = True, page_size: int | None = None) -> Iterator[Record]:
        """Yields the stream's records, sealed or not, in seq order."""
        start = None
        while True:
            query = {"mode": mode, "payload": payload, "limit": page_size, "from": start}
            page = self._transport.call(StreamPage, Request("GET", f"{self._path}/records", query))
            yield from page.records
            if not page.more:
                return
            start = page.end


def append(
    transport: Transport,
    path: str,
    lines: Iterable[bytes],
    key: str | None,
    *,
    seal: bool = False,
    expect_seq: int | None = None,
    defer_checks: bool = False,
) -> Receipt:
    """Appends to a feed or a stream, one batch at a time, and returns the last receipt with the count of all."""
    key = key_or_new(key)
    pending = batches(lines)
    batch = next(pending, None)
    if batch is None:
        raise InvalidRequestError("an append needs at least one record")
    receipts: list[Receipt] = []
    stored = 0
    try:
        while batch is not None:
            following = next(pending, None)
            query = {
                "seal": (seal and following is None) or None,
                "expect_seq": None if expect_seq is None else expect_seq + stored,
                "defer_checks": defer_checks or None,
            }
            batch_key = f"{key}/{len(receipts)}" if receipts else key
            request = Request("POST", f"{path}/records", query, b"\n".join(batch), "application/x-ndjson", batch_key)
            receipts.append(transport.call(Receipt, request))
            stored += len(batch)
            batch = following
    except SealfeedError as error:
        error.stored = stored
        if error.index is not None and error.status is not None:  # The server counts from the start of the batch.
            error.index += stored
        raise
    duplicate = all(receipt.duplicate for receipt in receipts)
    first_seq = next(receipt.first_seq for receipt in receipts if receipt.stream == receipts[-1].stream)
    return dataclasses.replace(receipts[-1], first_seq=first_seq, count=stored, duplicate=duplicate)
