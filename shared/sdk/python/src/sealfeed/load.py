"""A load: rows that the server compares with the table, checks, and publishes or holds."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any, TypedDict

from ._decode import decode
from ._positions import date_text
from ._transport import Request, watching
from .errors import SealfeedError
from .record import encode_all
from .schema import Schema
from .stream import Stream, append


class LoadOptions(TypedDict, total=False):
    """The options of `sealfeed load`. Those that the command saves in the feed are saved here too."""

    key: str | Sequence[str]
    version: str
    ignore: str | Sequence[str]
    rename: Mapping[str, str]
    types: Mapping[str, str]
    date_format: Mapping[str, str]
    decimal_comma: bool
    thousands_comma: bool
    changes: bool
    deleted_when: Mapping[str, str]
    accept_columns: bool
    max_deleted: int | str
    max_changed: int | str
    last_row_is_data: bool
    rejects: bool
    max_rejected: int | str
    force: bool
    reset_rules: bool
    dry_run: bool
    hold: bool
    message: str
    as_of: date | str


@dataclass(frozen=True)
class RejectedRows:
    cause: str
    lines: list[int]
    """The rows' numbers, from 1."""


@dataclass(frozen=True, kw_only=True)
class LoadResult:
    """What a load did, or in a dry run would do."""

    commit: int | None = None
    """None if there was nothing to write, or the load is held."""
    held: bool = False
    stream: int | None = None
    """That waits for a review, if the load is held."""
    skipped: bool = False
    """The feed already has these rows under their date."""
    rows: int
    records: int
    added: int
    changed: int
    deleted: int
    unchanged: int
    stale: int
    raised: int
    suppressed: int = 0
    rejected: int = 0
    rejects: list[RejectedRows] = field(default_factory=list)
    schema: Schema | None = None
    """The feed's new one, if the load gives it one."""


def request_body(options: LoadOptions) -> dict[str, object]:
    body: dict[str, object] = {}
    for name, value in options.items():
        if name not in LoadOptions.__annotations__:
            raise TypeError(f"load has no option {name!r}")
        if isinstance(value, Mapping):
            body[name] = [f"{column}={setting}" for column, setting in value.items()]
        elif name in ("key", "ignore") and isinstance(value, str):
            body[name] = [value]
        elif name.startswith("max_") and value is not None:
            body[name] = str(value)
        elif name == "as_of":
            body[name] = date_text(options["as_of"])
        else:
            body[name] = value
    return body


def encode_rows(rows: Any) -> tuple[list[dict[str, str]], Iterator[bytes]]:
    """Returns the columns that the rows bring, and each row as a record with no key."""
    if hasattr(rows, "__arrow_c_stream__") or hasattr(rows, "columns"):
        from ._arrow.encode import Frame  # It needs an extra.

        frame = Frame(rows)
        return [{"name": name, "type": kind} for name, kind in frame.types().items()], frame.records([], None)
    if isinstance(rows, str | bytes | Mapping) or not isinstance(rows, Iterable):
        raise TypeError(f"load takes a DataFrame, an Arrow table or rows as dicts, not a {type(rows).__name__}")
    return [], encode_all({"value": row} for row in rows)


def run_load(snapshot: Stream, records: Iterator[bytes], body: Mapping[str, object]) -> LoadResult:
    """Fills a stream that was opened as a snapshot, has the server load it, and aborts it."""
    transport = snapshot._transport
    try:
        if first := next(records, None):
            append(transport, snapshot._path, itertools.chain([first], records), None, expect_seq=0, defer_checks=True)
        for _ in watching():
            response = transport.send(Request("POST", f"{snapshot._path}/load", body=body))
            if response.status_code != 202:
                break
        return transport.parse(response, lambda data, payloads: decode(LoadResult, data, payloads))
    except SealfeedError as error:
        error.stored = 0  # Only the snapshot had them.
        raise
    finally:
        with contextlib.suppress(SealfeedError):  # Failing that, it ends in a day.
            snapshot.abort()
