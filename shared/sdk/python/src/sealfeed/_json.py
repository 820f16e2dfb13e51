"""JSON that keeps every digit, and every byte of a payload."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any
from uuid import UUID

_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode
loads = json.JSONDecoder(parse_float=Decimal).decode
_skip_value = json.JSONDecoder(parse_float=len, parse_int=len).raw_decode

# A quote inside a string is escaped, so this matches only a real member, and only one that is not a string.
_JSON_PAYLOAD = re.compile(r'[{,]\s*"value"\s*:\s*(?=[^"\s])')


def dumps(value: object) -> str:
    """Returns compact JSON. A Decimal is a number with all its digits; a date, time or UUID is a string."""
    try:
        return _encode(value)
    except TypeError:
        return _dumps_extended(value)  # The standard encoder has no hook that can write a number.


def _dumps_extended(value: object) -> str:
    if isinstance(value, Decimal):
        if not value.is_finite():
            raise ValueError(f"JSON has no number {value}")
        return format(value, "f") if -100 < int(value.as_tuple().exponent) <= 0 else str(value)
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{_member_name(name)}:{_dumps_extended(member)}" for name, member in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(_dumps_extended, value)) + "]"
    if isinstance(value, date | time):
        return _encode(value.isoformat().replace("+00:00", "Z"))
    return _encode(str(value) if isinstance(value, UUID) else value)


def _member_name(name: object) -> str:
    return _encode(name) if isinstance(name, str) else _encode({name: 0})[1:-3]


def load_response(text: str) -> tuple[Any, list[str]]:
    """Parses a response, except for its JSON payloads.

    A payload's fingerprint depends on its exact text, which parsing would lose. So each `value` that is
    not a string is cut out, and replaced by its index in the returned list.
    """
    parts: list[str] = []
    payloads: list[str] = []
    end = 0
    while match := _JSON_PAYLOAD.search(text, end):
        start = match.end()
        parts.append(f"{text[end:start]}{len(payloads)}")
        end = _skip_value(text, start)[1]
        payloads.append(text[start:end])
    parts.append(text[end:])
    return json.loads("".join(parts)), payloads


def members(text: str) -> dict[str, str] | None:
    """Returns the text of each member of a compact JSON object, or None for any other value."""
    if not text.startswith("{"):
        return None
    found = {}
    at = 1
    while at < len(text) - 1:
        name, colon = _skip_value(text, at)
        end = _skip_value(text, colon + 1)[1]
        found[name] = text[colon + 1 : end]
        at = end + 1
    return found


def parse_time(text: str) -> datetime:
    """Parses RFC 3339. Before Python 3.11, fromisoformat takes neither Z nor a fraction of any length."""
    text = re.sub(r"\.(\d+)", lambda fraction: "." + fraction[1][:6].ljust(6, "0"), text)
    return datetime.fromisoformat(text.replace("Z", "+00:00"))
