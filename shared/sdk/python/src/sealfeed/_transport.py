"""Requests, with their retries."""

from __future__ import annotations

import copy
import gzip
import itertools
import random
import re
import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, TypeAlias, TypeVar

import httpx

from . import _json, errors
from ._decode import decode
from ._pins import ID_HEADER, Pins, owner
from .record import MAX_BATCH_BYTES

T = TypeVar("T")
Query: TypeAlias = Mapping[str, str | int | bool | None]

MAX_WAIT = 20.0
POLL_WAIT = 20.0  # Of each poll, when following.
_CALL_TIMEOUT = 120.0  # Resolving the largest range takes a while.
_POLL_MARGIN = 5.0
_MAX_RETRY_AFTER = 60.0
_COMPRESS_ABOVE = 2 << 10
_GATEWAY_CODES = {401: "unauthorized", 403: "forbidden", 404: "route_not_found", 408: "unavailable", 413: "too_large", 429: "throttled"}

TRANSIENT = (errors.ThrottledError, errors.UnavailableError)


@dataclass(frozen=True)
class Request:
    """One call to the server, however many tries it takes."""

    method: str
    path: str
    query: Query | None = None
    body: bytes | Mapping[str, object] | None = None
    """A mapping is sent as JSON, without its None members."""
    content_type: str = "application/json"
    key: str | None = None
    """The Idempotency-Key."""
    wait: float = 0
    """How long a poll may be parked, in seconds."""
    once: bool = False
    """The request must not be repeated if it may have taken effect."""
    about: str | None = None
    """The path of the feed whose id the request takes, if that is not part of its own."""


class Transport:
    def __init__(self, url: str, token: str | None, retries: int, http: httpx.Client | None) -> None:
        if not re.fullmatch(r"https?://[^/?#\s]+[^?#\s]*", url):
            raise ValueError(f"{url!r} is not a server's URL, such as http://127.0.0.1:7480")
        token = token and token.strip()
        if token and not (token.isascii() and token.isprintable()):
            raise ValueError("the token has a line break or another character that cannot be sent")
        self.url = url.rstrip("/")
        self._retries = retries
        self._loopback = httpx.URL(url).host in ("localhost", "127.0.0.1", "::1")  # There, bytes cost less than compressing them.
        self._headers = {"Accept-Encoding": "identity" if self._loopback else "gzip"}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"
        self.pins: Pins | None = None
        self._owns_http = http is None
        # With no limit on connections, parked polls never hold up another call.
        self._http = http or httpx.Client(limits=httpx.Limits(max_connections=None))

    def pinned(self) -> Transport:
        """Returns a transport for one piece of work, in which each name keeps to what first answers to it."""
        return self if self.pins else self.with_pins(Pins())

    def with_pins(self, pins: Pins) -> Transport:
        transport = copy.copy(self)
        transport.pins = pins
        return transport

    def known_id(self, path: str | None) -> str | None:
        return self.pins.known(path) if self.pins else None

    def learn_id(self, path: str | None, id: str | None) -> None:
        if self.pins:
            self.pins.learn(path, id)

    def close(self) -> None:
        if self._owns_http:
            self._http.close()

    def call(self, kind: type[T], request: Request) -> T:
        """Makes a request whose answer is a `kind`."""
        return self.parse(self.send(request), lambda data, payloads: decode(kind, data, payloads))

    def parse(self, response: httpx.Response, build: Callable[[Any, list[str]], T]) -> T:
        try:
            return build(*_json.load_response(response.content.decode()))
        except (ValueError, TypeError, KeyError, AttributeError) as cause:
            raise errors.RouteNotFoundError(f"the answer from {self.url} is not Sealfeed's: {response.text[:200]!r}") from cause

    def pages(self, path: str, query: Query, build: Callable[[Any, list[str]], T]) -> Iterator[T]:
        """Yields the pages of a list that takes `after` and gives `next`."""
        transport = self.pinned()
        after = None
        while True:
            response = transport.send(Request("GET", path, {**query, "after": after}))
            page, after = self.parse(response, lambda data, payloads: (build(data, payloads), data.get("next")))
            yield page
            if not after:
                return

    def items(self, kind: type[T], member: str, path: str, query: Query) -> Iterator[T]:
        """Yields the items of such a list."""
        for page in self.pages(path, query, lambda data, payloads: [decode(kind, item, payloads) for item in data[member]]):
            yield from page

    def send(self, request: Request) -> httpx.Response:
        """Returns a successful response. Failures that may pass are retried with backoff."""
        prepared = self._prepare(request)
        for attempt in itertools.count():
            error: errors.SealfeedError
            try:
                response = self._http.send(prepared, follow_redirects=False)
            except httpx.RequestError as cause:
                error = errors.UnavailableError(f"{request.method} {self.url}{request.path}: {cause or type(cause).__name__}")
                error.__cause__ = cause
                never_sent = isinstance(cause, httpx.ConnectError | httpx.ConnectTimeout | httpx.PoolTimeout)
                repeat, pause = (never_sent or not request.once) and not _is_tls_failure(cause), 0.0
            else:
                if response.is_success:
                    self.learn_id(request.about or owner(request.path), response.headers.get(ID_HEADER))
                    return response
                error = _problem(response)
                # Even a throttled request may have taken effect.
                repeat, pause = isinstance(error, TRANSIENT) and not request.once, _retry_after(response)
            if not repeat or attempt >= self._retries:
                break
            time.sleep(max(backoff(attempt), pause))
        raise error

    def _prepare(self, request: Request) -> httpx.Request:
        headers, body = dict(self._headers), request.body
        if request.key is not None:
            if not (request.key.strip() and request.key.isprintable()):
                raise errors.InvalidRequestError("the idempotency key is empty, or has a line break or another control character")
            headers["Idempotency-Key"] = request.key.strip()
        if isinstance(body, Mapping):
            body = _json.dumps({name: value for name, value in body.items() if value is not None}).encode()
        if body is not None:
            headers["Content-Type"] = request.content_type
            if len(body) > (MAX_BATCH_BYTES if self._loopback else _COMPRESS_ABOVE):
                body = gzip.compress(body, compresslevel=1)
                headers["Content-Encoding"] = "gzip"
                if request.content_type == "application/json":  # API Gateway would mangle it as text.
                    headers["Content-Type"] = "application/octet-stream"
            if len(body) > MAX_BATCH_BYTES:
                raise errors.TooLargeError(f"the request has {len(body)} bytes once compressed; the limit is 4 MiB")
        query = {**(request.query or {}), "id": self.known_id(request.about or owner(request.path))}
        return self._http.build_request(
            request.method,
            self.url + request.path,
            params={name: value for name, value in query.items() if value is not None},
            headers=httpx.Headers(headers, encoding="utf-8"),
            content=body,
            timeout=httpx.Timeout(request.wait + _POLL_MARGIN if request.wait else _CALL_TIMEOUT, connect=10),
        )


def checked_name(kind: str, name: str) -> str:
    """Refuses a name that is not valid, before one such as ".." can reach another resource."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}", name):
        raise errors.InvalidRequestError(
            f"{name!r} is not a valid {kind} name: use 1 to 128 of A-Z a-z 0-9 . _ -, starting with a letter or digit"
        )
    return name


def milliseconds(seconds: float | None) -> int | None:
    return None if seconds is None else round(seconds * 1000)


def backoff(attempt: int) -> float:
    """Doubles from 50 ms to 3 s. The jitter keeps clients that failed together from returning together."""
    return min(0.05 * 2.0 ** min(attempt, 16), 3.0) * random.uniform(0.5, 1)


def watching() -> Iterator[None]:
    """Yields for ever, with growing pauses, to follow work that the server answered with 202."""
    for attempt in itertools.count():
        yield
        time.sleep(min(backoff(attempt), 1.0))


def _problem(response: httpx.Response) -> errors.SealfeedError:
    """Returns the error that a response stands for. One from a gateway has no code, and gets the nearest."""
    status = response.status_code
    try:
        error = errors.from_problem(response.json()) if "problem+json" in response.headers["Content-Type"] else None
    except (ValueError, KeyError, TypeError):
        error = None
    if error is None:
        code = _GATEWAY_CODES.get(status, "unavailable" if status >= 500 else "invalid_request" if status >= 400 else "route_not_found")
        detail = f"HTTP {status} from something other than Sealfeed, such as a gateway: {response.text.strip()[:200]!r}"
        error = errors.from_problem({"code": code, "detail": detail})
    error.status, error.request_id = status, response.headers.get("Request-Id")
    return error


def _retry_after(response: httpx.Response) -> float:
    header = response.headers.get("Retry-After", "")
    try:
        seconds = int(header) if header.isdigit() else parsedate_to_datetime(header).timestamp() - time.time()
    except ValueError:
        return 0
    return min(seconds, _MAX_RETRY_AFTER)


def _is_tls_failure(error: BaseException | None) -> bool:
    """Reports an untrusted certificate, which waiting will not cure."""
    while error is not None and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None
