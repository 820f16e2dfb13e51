"""The entry point."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Literal

import httpx

from ._positions import Position
from ._transaction import transact
from ._transport import Request, Transport, checked_name
from .errors import InvalidRequestError
from .feed import Feed, settings_body
from .models import (
    Attention,
    FeedInfo,
    MergeChange,
    MergeResult,
    Scope,
    ServerInfo,
    Settings,
    SourceState,
    SubscriptionInfo,
    Token,
    TransactionResult,
)
from .record import RecordLike, encode_all
from .subscription import Subscription

if TYPE_CHECKING:
    import duckdb
    from typing_extensions import Self, Unpack

DEFAULT_URL = "http://127.0.0.1:7480"


class Client:
    """Talks to one Sealfeed server or deployed stack. Threads may share it.

    The URL and the token default to SEALFEED_URL and SEALFEED_TOKEN. A request that fails is tried again up to
    `retries` times, if that is safe; the default rides out about ten seconds of failures.
    """

    def __init__(self, url: str | None = None, token: str | None = None, *, retries: int = 10, http: httpx.Client | None = None) -> None:
        url = url or os.environ.get("SEALFEED_URL") or DEFAULT_URL
        token = os.environ.get("SEALFEED_TOKEN") if token is None else token
        self._transport = Transport(url, token, retries, http)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def info(self) -> ServerInfo:
        return self._transport.call(ServerInfo, Request("GET", "/v1/info"))

    def status(self) -> Iterator[Attention]:
        """Yields what needs attention among the feeds and the subscriptions that the token may see."""
        return self._transport.items(Attention, "items", "/v1/status", {})

    def source(self, source_id: str) -> SourceState:
        """Returns the last report of the source with that id, which is in the `source` of each of its feeds."""
        return self._transport.call(SourceState, Request("GET", f"/v1/sources/{checked_name('source', source_id)}"))

    def report_source(self, source_id: str, state: SourceState) -> SourceState:
        """Stores a connector's report on all its feeds. Its revision must be the next."""
        body = dataclasses.asdict(state)
        del body["reported"]
        for problem in body["problems"]:
            problem["since"] = problem["since"].astimezone().isoformat()
        return self._transport.call(SourceState, Request("PUT", f"/v1/sources/{checked_name('source', source_id)}", body=body))

    def feed(self, name: str) -> Feed:
        """Returns a handle on a feed that exists. It makes no request."""
        return Feed(self._transport, name)

    def create_feed(self, name: str, **settings: Unpack[Settings]) -> Feed:
        """Makes a feed. If it exists, that is no error unless a setting given here differs."""
        feed = self.feed(name)
        self._transport.call(FeedInfo, Request("PUT", feed._path, body=settings_body(settings)))
        return feed

    def feeds(self) -> Iterator[FeedInfo]:
        """Yields the feeds that the token may see, by name."""
        return self._transport.items(FeedInfo, "feeds", "/v1/feeds", {})

    def sql(self, query: str) -> duckdb.DuckDBPyRelation:
        """Runs a SELECT in DuckDB, where a feed is a table under its name, and so are "feed@POSITION" and "feed@history".

        Each feed's head is fixed once, and the tables that the query names are read into memory.
        """
        from ._sql import run  # It needs an extra.

        return run(self, query)

    def subscription(self, name: str, feed: str | Feed | None = None, *, start: Position | None = None) -> Subscription:
        """Returns a handle on a subscription. With `feed`, its first use creates it at `start`, unless it exists."""
        if isinstance(feed, Feed):
            return Subscription(self._transport, name, feed.name, start, feed._transport.known_id(feed._path))
        return Subscription(self._transport, name, feed, start)

    def subscriptions(self, feed: str | None = None) -> Iterator[SubscriptionInfo]:
        return self._transport.items(SubscriptionInfo, "subscriptions", "/v1/subscriptions", {"feed": feed})

    def transact(
        self,
        appends: Mapping[str, Iterable[RecordLike]] | None = None,
        *,
        subscription: str | Subscription | None = None,
        end: str | None = None,
        properties: Mapping[str, str] | None = None,
        seal: bool = False,
        idempotency_key: str | None = None,
    ) -> TransactionResult:
        """Appends to up to 8 feeds, and advances a subscription to the `end` of one of its pages: all, or nothing.

        After PositionConflictError or LeaseLostError the page is no longer this caller's to commit, so read again.
        """
        if (subscription is None) != (end is None) or (properties and end is None):
            raise InvalidRequestError("to advance in a transaction, give both `subscription` and `end`")
        name = subscription.name if isinstance(subscription, Subscription) else subscription
        advance = None if name is None else {"subscription": name, "end": end, "properties": properties or {}}
        if advance and isinstance(subscription, Subscription) and (id := subscription._id()):
            advance["id"] = id
        lines = {feed: list(encode_all(records)) for feed, records in (appends or {}).items()}
        return transact(self._transport, lines, advance, seal=seal, key=idempotency_key)

    def preview_merge(self, left: str, right: str, *, base: str | None = None) -> Iterator[MergeChange]:
        """Yields what `merge` would do, in key order."""
        return self._transport.items(MergeChange, "changes", "/v1/merge", {"left": left, "right": right, "base": base})

    def merge(
        self,
        left: str,
        right: str,
        *,
        base: str | None = None,
        on_conflict: Literal["fail", "left", "right", "version"] = "fail",
        force: bool = False,
    ) -> MergeResult:
        """Publishes what the right tip changed as one commit on the left feed. A tip is "feed" or "feed@commit".

        A left feed that has a `source` needs `force`. It is not retried, as a retry would report that there was nothing to merge.
        """
        body = {"left": left, "right": right, "base": base, "on_conflict": on_conflict, "force": force}
        feed = self.feed(left.partition("@")[0]).pin()
        return feed._publish(Request("POST", "/v1/merge", body=body, once=True, about=feed._path))

    def create_token(self, name: str, *, feeds: Sequence[str], scopes: Sequence[Scope], ttl_s: int | None = None) -> Token:
        """Makes a scoped token. It is not retried, as only the first answer has the secret."""
        body = {"name": name, "feeds": feeds, "scopes": scopes, "ttl_s": ttl_s}
        return self._transport.call(Token, Request("POST", "/v1/tokens", body=body, once=True))

    def tokens(self) -> Iterator[Token]:
        return self._transport.items(Token, "tokens", "/v1/tokens", {})

    def delete_token(self, name: str) -> None:
        self._transport.send(Request("DELETE", f"/v1/tokens/{checked_name('token', name)}", once=True))
