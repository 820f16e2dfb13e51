"""Exactly-once processing.

A transaction can only advance to the end of a page. So where just the start of a page can be committed (the rest
has failed, or its output is too large), that start is read again as a shorter page. Outcomes are kept by offset,
so the function is not called again. A page of nothing but failures is held back until a later record succeeds or
the head is reached: a broken function must not empty the feed into dead letters.
"""

from __future__ import annotations

import contextlib
import dataclasses
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

from . import _json, errors
from ._consumer import Consumer, refuse_async
from ._subscription_calls import SubscriptionCalls
from ._transaction import transact
from ._transport import Request, backoff, checked_name
from .models import Page, ProcessResult
from .record import MAX_BATCH_BYTES, MAX_BATCH_RECORDS, Record, RecordLike, each, encode
from .stream import Stream

Transform: TypeAlias = Callable[[Record], RecordLike | Iterable[RecordLike] | None]
Deletes: TypeAlias = Literal["pass", "skip"]

_MAX_FAILURES_IN_A_ROW = 100
_MAX_STEP_BYTES = MAX_BATCH_BYTES - (64 << 10)  # The rest is for the cursor and the names.
_MAX_KEY_BYTES = 1024
_MAX_PAYLOAD_BYTES = 1 << 20
_MAX_HEADER_BYTES = 16 << 10
_MAX_ERROR_BYTES = 1024


@dataclass(frozen=True)
class _Outcome:
    lines: list[bytes]
    """The record's output, or its dead letter."""
    failure: Exception | None = None
    bypassed: bool = False
    """It is a tombstone that the function was not given, and so says nothing of whether that works."""


class Processor:
    """One call of `Subscription.process`."""

    def __init__(
        self,
        subscription: SubscriptionCalls,
        consumer: Consumer,
        transform: Transform,
        output: str | None,
        dead_letter: str | None,
        deletes: Deletes | None,
        retries: int,
        page_size: int,
    ) -> None:
        if retries < 0:
            raise errors.InvalidRequestError("retries cannot be negative")
        if deletes not in (None, "pass", "skip"):
            raise errors.InvalidRequestError(f'deletes is "pass" or "skip", not {deletes!r}')
        if deletes == "pass" and not output:
            raise errors.InvalidRequestError('deletes="pass" needs an `output` to copy the tombstones to')
        self._deletes = deletes
        self._subscription = subscription
        self._transport = subscription._transport
        self._consumer = consumer
        self._transform = transform
        self._output = output and checked_name("feed", output)
        self._dead_letter = dead_letter and checked_name("feed", dead_letter)
        self._retries = retries
        self._page_size = page_size
        self._source = subscription.info()

        self._limit = page_size
        self._outcomes: dict[int, _Outcome] = {}
        self._held: list[Page] = []
        self._unsealed: dict[str, int] = {}  # The last stream that was appended to, by feed.
        self._result = ProcessResult(0, 0, 0)
        self._proven = False  # Some record has succeeded.

    def run(self, follow: bool, wait: float) -> ProcessResult:
        if self._dead_letter:
            if self._dead_letter in (self._source.feed, self._output):
                raise errors.InvalidRequestError("the dead letters need a feed of their own, not the input or the output")
            with contextlib.suppress(errors.ForbiddenError):  # A token that may only append is enough if the feed exists.
                self._transport.send(Request("PUT", f"/v1/feeds/{self._dead_letter}"))
        try:
            self._consumer.run(self._step, self._start_over, follow, wait)
        except errors.ProcessError:
            self._seal()
            raise
        self._seal()
        return self._result

    def _start_over(self) -> None:
        self._limit = self._page_size
        self._outcomes.clear()
        self._held.clear()

    def _step(self, wait: float) -> Page:
        page = self._consumer.poll(wait, self._limit, self._held[-1].end if self._held else None)
        count = self._committable(page)
        if count < len(page.records):
            self._limit = count
            return page
        self._limit = self._page_size
        outcomes = (self._outcomes[record.offset] for record in page.records)
        succeeded = any(outcome.failure is None and not outcome.bypassed for outcome in outcomes)
        self._proven |= succeeded
        if self._consumer.moves(page):
            self._held.append(page)
        failures = self._held_failures()
        if failures and not succeeded and page.more:
            return page
        failed = len(failures) + self._result.dead_letters
        if failures and failed > 1 and not self._proven:
            record, failure = failures[0]
            why = f"{failed} records have failed and none has succeeded, so the fault is probably not in them; "
            raise _stopped(record, failure, why) from failure
        while self._held:
            self._commit(self._held.pop(0))
        return page

    def _held_failures(self) -> list[tuple[Record, Exception]]:
        records = (record for page in self._held for record in page.records)
        return [(record, failure) for record in records if (failure := self._outcomes[record.offset].failure) is not None]

    def _committable(self, page: Page) -> int:
        """Handles the page's records, and returns how many of them can go in one transaction."""
        failures = len(self._held_failures())
        through_success = 0
        lines = 0
        size = 0
        for index, record in enumerate(page.records):
            if record.offset not in self._outcomes:
                self._outcomes[record.offset] = self._handle(record)
            outcome = self._outcomes[record.offset]
            lines += len(outcome.lines)
            size += sum(len(line) + 1 for line in outcome.lines)
            if index and (lines > MAX_BATCH_RECORDS or size > _MAX_STEP_BYTES):
                return through_success or index
            if outcome.bypassed and failures:
                continue
            if outcome.failure is None:
                failures = 0
                through_success = index + 1
                continue
            failures += 1
            broken = failures >= _MAX_FAILURES_IN_A_ROW
            if broken or record.tombstone or not self._dead_letter:
                if through_success:
                    return through_success
                why = f"{failures} records in a row have failed, so the fault is probably not in them; " if broken else ""
                raise _stopped(record, outcome.failure, why) from outcome.failure
        return through_success if through_success and page.more else len(page.records)

    def _handle(self, record: Record) -> _Outcome:
        if record.tombstone and self._deletes:
            return _Outcome([encode(record, 0)] if self._deletes == "pass" else [], bypassed=True)
        attempt = 0
        while True:
            self._consumer.check_lease()
            try:
                returned = self._transform(record.with_headers(record.headers))  # A copy, since a try may edit its value.
                refuse_async(returned)
                lines = [] if returned is None else _encode_output(returned, record)
            except errors.FatalError:
                raise
            except Exception as failure:
                if attempt == self._retries:
                    return _Outcome([self._letter(record, failure)] if self._dead_letter else [], failure)
                time.sleep(backoff(attempt))
                attempt += 1
                continue
            if lines and not self._output:
                raise errors.InvalidRequestError("the function returned records, but there is no `output` for them")
            return _Outcome(lines)

    def _letter(self, record: Record, failure: Exception) -> bytes:
        headers = record.headers | {
            "sealfeed-feed": self._source.feed,
            "sealfeed-feed-id": self._source.feed_id,
            "sealfeed-subscription-id": self._source.id,
            "sealfeed-subscription": self._subscription.name,
            "sealfeed-offset": str(record.offset),
            "sealfeed-error": "",
        }
        room = _MAX_HEADER_BYTES - sum(len((name + value).encode()) for name, value in headers.items())
        cause = f"{type(failure).__name__}: {failure}".encode(errors="replace")
        headers["sealfeed-error"] = cause[: max(min(room, _MAX_ERROR_BYTES), 0)].decode(errors="ignore")
        return encode(record.with_headers(headers), 0)

    def _commit(self, page: Page) -> None:
        outcomes = [self._outcomes.pop(record.offset) for record in page.records]
        if not self._output and not self._dead_letter:
            self._subscription.advance(page.end)  # Unlike a transaction, this works beside single acknowledgements.
        outputs = [line for outcome in outcomes if outcome.failure is None for line in outcome.lines]
        letters = [line for outcome in outcomes if outcome.failure is not None for line in outcome.lines]
        if self._output or self._dead_letter:
            appends = {feed: lines for feed, lines in ((self._output, outputs), (self._dead_letter, letters)) if feed and lines}
            result = transact(self._transport, appends, {"subscription": self._source.name, "id": self._source.id, "end": page.end})
            self._unsealed.update(zip(appends, (receipt.stream for receipt in result.appends), strict=True))
        self._result = dataclasses.replace(
            self._result,
            records=self._result.records + len(outcomes),
            outputs=self._result.outputs + len(outputs),
            dead_letters=self._result.dead_letters + len(letters),
        )

    def _seal(self) -> None:
        """Makes all that was appended readable. Sealing an auto stream seals the earlier ones first."""
        for feed, number in self._unsealed.items():
            with contextlib.suppress(errors.StreamTruncatedError):
                Stream(self._transport, f"/v1/feeds/{feed}", number).seal()


def _encode_output(returned: RecordLike | Iterable[RecordLike], source: Record) -> list[bytes]:
    """Encodes one record's output. What the server would refuse fails here, as that record's fault, and not the page's."""
    lines = []
    for index, record in enumerate(each(returned)):
        lines.append(encode(_versioned(record, source), index))
        if not isinstance(record, Record):
            key = record.get("key")
            if key is not None and not (isinstance(key, str) and 0 < len(key.encode()) <= _MAX_KEY_BYTES):
                raise errors.InvalidRecordError(f"the key of output {index} is not a string of 1 to {_MAX_KEY_BYTES} bytes")
            if record.get("value") is None and record.get("value_base64") is None and not (record.get("tombstone") and key):
                raise errors.InvalidRecordError(f"output {index} needs a value, or a key and a tombstone")
        if (
            len(lines[-1]) > _MAX_PAYLOAD_BYTES
            and len(Record(*_json.load_response(lines[-1].decode())).payload or b"") > _MAX_PAYLOAD_BYTES
        ):
            raise errors.TooLargeError(f"the payload of output {index} is larger than 1 MiB")
    if len(lines) > MAX_BATCH_RECORDS or sum(map(len, lines)) > _MAX_STEP_BYTES:
        raise errors.TooLargeError("the output of one record is more than a transaction holds: 10,000 records and 4 MiB")
    return lines


def _versioned(output: RecordLike, source: Record) -> RecordLike:
    """Gives an output the version of its input, if it has that key and no version. Otherwise a late input would win."""
    if isinstance(output, Mapping) and source.version and output.get("version") is None and output.get("key") == source.key:
        return {**output, "version": source.version}
    return output


def _stopped(record: Record, failure: Exception, why: str) -> errors.ProcessError:
    key = "" if record.key is None else f", with key {record.key!r},"
    message = f"{why}the record at offset {record.offset}{key} failed: {failure!r}"
    if record.tombstone:
        message += '; it is a tombstone, which is never set aside: handle it, or give deletes="pass" or deletes="skip"'
    error = errors.ProcessError(message)
    error.offset = record.offset
    error.key = record.key
    return error
