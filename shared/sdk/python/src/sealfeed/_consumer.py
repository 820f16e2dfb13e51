"""The loop that `consume` and `process` share, and the lease of a member of a group."""

from __future__ import annotations

import contextlib
import inspect
import threading
import time
import uuid
from collections.abc import Callable
from typing import TypeVar

from ._positions import Position
from ._subscription_calls import SubscriptionCalls
from ._transport import POLL_WAIT
from .errors import FatalError, LeaseLostError, PositionConflictError, SealfeedError
from .models import Mode, Page

T = TypeVar("T")


class _HandlerError(Exception):
    """Carries a handler's own exception past the loop, which would take some for its own."""

    def __init__(self, error: SealfeedError) -> None:
        self.error = error


def refuse_async(returned: object) -> None:
    """Raises FatalError if a caller's function has only promised to do its work, as an `async def` does."""
    if inspect.iscoroutine(returned):
        returned.close()  # Python would also warn that it was never awaited.
    if inspect.isawaitable(returned) or inspect.isasyncgen(returned):
        raise FatalError("the function is async, so its work has not run: give a plain function, which may call asyncio.run")


class Consumer:
    """Reads a subscription. As a context manager it joins the group, keeps the lease in a thread, and leaves."""

    def __init__(self, subscription: SubscriptionCalls, group: bool, lease: float, mode: Mode, since: Position | None) -> None:
        self._subscription = subscription
        self._member = uuid.uuid4().hex if group else None
        self._lease = lease
        self._mode = mode
        self._since = since
        self._last_end: str | None = None
        self._renewed = 0.0
        self._stopped = threading.Event()
        self._heartbeat = threading.Thread(target=self._keep_lease, name="sealfeed-lease", daemon=True)

    def __enter__(self) -> Consumer:
        if self._member:
            self._renew(busy=False)
            self._heartbeat.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._member:
            self._stopped.set()
            self._heartbeat.join()
            with contextlib.suppress(SealfeedError):  # The lease runs out instead.
                self._subscription.leave(self._member)

    def run(self, step: Callable[[float], Page], start_over: Callable[[], None], follow: bool, idle_wait: float) -> None:
        """Repeats `step`, which is given how long to wait, until it has caught up."""
        idle_since = time.monotonic()
        wait = 0.0
        while True:
            try:
                page = step(wait)
            except _HandlerError as wrapped:
                raise wrapped.error from wrapped.error.__cause__
            except (LeaseLostError, PositionConflictError) as error:  # Another worker or a seek came first.
                if isinstance(error, LeaseLostError):
                    self._renew(busy=False)
                start_over()
                self._last_end = None
                wait = 0
                continue
            if page.records or page.more:
                idle_since = time.monotonic()
                wait = 0
                continue
            wait = POLL_WAIT if follow else idle_since + idle_wait - time.monotonic()
            if wait <= 0:
                return

    def poll(self, wait: float, limit: int, start: str | None = None) -> Page:
        return self._subscription.poll(wait=wait, limit=limit, start=start, mode=self._mode, since=self._since, member=self._member)

    def call(self, handler: Callable[[T], object], argument: T) -> None:
        try:
            returned = handler(argument)
        except SealfeedError as error:
            raise _HandlerError(error) from None
        refuse_async(returned)
        if inspect.isgenerator(returned):
            raise FatalError("the handler returned a generator, so its work has not run: it must handle the records before it returns")

    def moves(self, page: Page) -> bool:
        """Reports whether the page is worth advancing past. An empty one may have passed over other members' records."""
        moved = bool(page.records) or page.end != self._last_end
        self._last_end = page.end
        return moved

    def check_lease(self) -> None:
        """Raises LeaseLostError if, after a stall, the records have passed to another member."""
        if self._member and time.monotonic() - self._renewed > self._lease * 2 / 3:
            self._renew(busy=True)

    def _keep_lease(self) -> None:
        while not self._stopped.wait(self._lease / 3):
            with contextlib.suppress(SealfeedError):  # check_lease then finds the lease old, and asks for itself.
                self._renew(busy=True)

    def _renew(self, *, busy: bool) -> None:
        if self._member:
            asked = time.monotonic()
            self._subscription.join(self._member, lease=self._lease, busy=busy)
            self._renewed = asked
