"""A handle on a subscription."""

from __future__ import annotations

from collections.abc import Callable

from ._consumer import Consumer
from ._positions import Position
from ._processor import Deletes, Processor, Transform
from ._subscription_calls import SubscriptionCalls
from .models import Mode, Page, ProcessResult
from .record import Record


class Subscription(SubscriptionCalls):
    """A durable, named position in a feed. Reading moves nothing, so each record is delivered until it is advanced past."""

    def __repr__(self) -> str:
        return f"Subscription({self.name!r})"

    def consume(
        self,
        handler: Callable[[list[Record]], object],
        *,
        follow: bool = False,
        wait: float = 0,
        group: bool = False,
        lease: float = 30,
        mode: Mode = "RAW",
        since: Position | None = None,
        page_size: int = 1000,
    ) -> None:
        """Hands each page's records to `handler`, and advances when it returns. A handler may see a record twice.

        It returns once nothing has come for `wait` seconds, or with `follow` never. With `group` it shares the
        records with the subscription's other members, each key in order.
        """
        sub = self.pin()
        with Consumer(sub, group, lease, mode, since) as consumer:

            def step(wait: float) -> Page:
                page = consumer.poll(wait, page_size)
                if page.records:
                    consumer.check_lease()
                    consumer.call(handler, page.records)
                if consumer.moves(page):
                    sub.advance(page.end)
                return page

            consumer.run(step, lambda: None, follow, wait)

    def process(
        self,
        transform: Transform,
        *,
        output: str | None = None,
        dead_letter: str | None = None,
        deletes: Deletes | None = None,
        retries: int = 3,
        follow: bool = False,
        wait: float = 0,
        group: bool = False,
        lease: float = 30,
        mode: Mode = "RAW",
        since: Position | None = None,
        page_size: int = 1000,
    ) -> ProcessResult:
        """Passes each record to `transform`, and appends the records that it returns to `output`, exactly once.

        The output is stored in the transaction that advances past its input, so no crash or second worker repeats it.
        An output that has its input's key and no version takes the input's version. With `deletes`, a tombstone does not
        reach `transform`: "pass" copies it to the output, and "skip" leaves it out.

        A record that still raises after `retries` goes to the `dead_letter` feed, which is made if missing. Without
        one the run stops there with ProcessError. So it does at a tombstone that fails, after 100 failures in a row, and
        when several records have failed and none has succeeded. The other arguments are those of `consume`. When it
        returns, its output is readable.
        """
        sub = self.pin()
        with Consumer(sub, group, lease, mode, since) as consumer:
            return Processor(sub, consumer, transform, output, dead_letter, deletes, retries, page_size).run(follow, wait)
