"""Points in a feed."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import date, datetime, timezone
from typing import TypeAlias

from .errors import CommitTruncatedError, InvalidRequestError
from .models import Page

Position: TypeAlias = int | str | datetime
"""A commit number, "earliest", "head", "head~2", "asof:2025-03-03", "offset:7", a time with its zone, or a cursor."""


def text(position: Position | None) -> str | None:
    if isinstance(position, datetime):
        if position.utcoffset() is None:
            raise InvalidRequestError(f"the time {position} has no zone: give it one, or call astimezone() for the local zone")
        return position.astimezone(timezone.utc).isoformat().replace("+00:00", "Z")
    if position == "":
        raise InvalidRequestError("a position is empty: give one, or None for the default")
    return None if position is None else str(position)


def date_text(as_of: date | str | None) -> str | None:
    """Spells a business date: a day, or a time with its zone."""
    if isinstance(as_of, datetime):
        return text(as_of)
    if as_of == "":
        raise InvalidRequestError("as_of is empty: give a date, or None for none")
    return None if as_of is None else str(as_of)


def resolve(position: Position | None, from_head_to: Callable[[str], Page]) -> str | None:
    """Replaces a position that moves with each commit by a fixed one, so that a retry means what the first try meant.

    Those are "head", "head~N" and any time or date from the last commit's on. Only the server can tell which
    those are, so this asks for the range from the head to the time, which is refused for an earlier one.
    """
    given = text(position)
    if given is None:
        return None
    if relative := re.fullmatch(r"head(?:~(\d+))?", given, re.IGNORECASE):
        page = from_head_to("head")
        back = int(relative[1] or 0)
        if back > page.head:
            raise InvalidRequestError(f"{given} is before the start of the feed, whose head is commit {page.head}")
        return str(page.head - back) if back else page.end
    if re.match(r"asof:|\d{4}-\d\d-\d\dT\d\d:", given, re.IGNORECASE):
        try:
            return from_head_to(given).end
        except (InvalidRequestError, CommitTruncatedError):
            return given  # Times and dates never go back, so no later commit can fall before this one.
    return given
