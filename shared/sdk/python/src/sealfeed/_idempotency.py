"""Idempotency keys that the client makes up."""

from __future__ import annotations

import time
import uuid


def key_or_new(key: str | None) -> str:
    """A new key starts with the time, so that the server can store the newest ones side by side."""
    return f"sealfeed:{time.time_ns() // 1_000_000:012x}:{uuid.uuid4().hex}" if key is None else key
