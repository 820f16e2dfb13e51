"""Appends to several feeds and an advance, as one request."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping

from . import _json
from ._idempotency import key_or_new
from ._transport import Request, Transport, checked_name
from .models import TransactionResult
from .stream import Stream


def transact(
    transport: Transport,
    appends: Mapping[str, list[bytes]],
    advance: Mapping[str, object] | None,
    *,
    seal: bool = False,
    key: str | None = None,
) -> TransactionResult:
    """Sends records that are already encoded. A feed with none is left out, and has no receipt."""
    feeds = [checked_name("feed", feed) for feed, lines in appends.items() if lines]
    transport = transport.pinned()
    parts = (_encode_append(feed, transport.known_id(f"/v1/feeds/{feed}"), appends[feed]) for feed in feeds)
    body = b'{"appends":[%b]' % b",".join(parts)
    if advance is not None:
        body += b',"advance":' + _json.dumps(advance).encode()
    key = key_or_new(key)
    result = transport.call(TransactionResult, Request("POST", "/v1/transactions", {"seal": seal or None}, body + b"}", key=key))
    for i, (feed, receipt) in enumerate(zip(feeds, result.appends, strict=True)):
        transport.learn_id(f"/v1/feeds/{feed}", receipt.feed_id)
        if seal and receipt.commit is None:
            result.appends[i] = dataclasses.replace(receipt, commit=Stream(transport, f"/v1/feeds/{feed}", receipt.stream).wait())
    return result


def _encode_append(feed: str, id: str | None, lines: list[bytes]) -> bytes:
    pin = b"" if id is None else b'"id":%b,' % _json.dumps(id).encode()
    return b'{"feed":"%b",%b"records":[%b]}' % (feed.encode(), pin, b",".join(lines))
