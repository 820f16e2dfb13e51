"""What keeps work of several requests to the feeds and subscriptions that it began with."""

from __future__ import annotations

import re

from .errors import FeedNotFoundError, SubscriptionNotFoundError

ID_HEADER = "Sealfeed-Id"

# A snapshot and a restore have ids of their own, and outlive the feed.
_OWNER = re.compile(r"/v1/(feeds|subscriptions)/[^/]+(?=$|/(?!snapshots/|restores/))")


def owner(path: str) -> str | None:
    """Returns the path of the feed or the subscription that a path is under."""
    match = _OWNER.match(path)
    return match[0] if match else None


class Pins:
    """The id that each feed or subscription first answered with, by its path. Later requests send it."""

    def __init__(self) -> None:
        self._ids: dict[str, str] = {}

    def known(self, path: str | None) -> str | None:
        return self._ids.get(path) if path else None

    def learn(self, path: str | None, id: str | None) -> None:
        """Notes an id. It raises if first requests that were made side by side reached different ones."""
        if path and id and self._ids.setdefault(path, id) != id:
            name = path.rpartition("/")[2]
            if path.startswith("/v1/feeds/"):
                raise FeedNotFoundError(f"feed {name!r} was replaced: another feed now has its name")
            raise SubscriptionNotFoundError(f"subscription {name!r} was replaced: another now has its name")
