"""What the server answers. docs/openapi.yaml describes each field."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, TypeAlias, TypedDict

from .record import KeyState, Record
from .schema import Schema, SchemaSummary

Mode: TypeAlias = Literal["RAW", "DEDUP", "LATEST", "CHANGES"]
StreamState: TypeAlias = Literal["open", "sealing", "sealed", "aborted"]
Scope: TypeAlias = Literal["read", "append", "consume", "admin"]


class Retention(TypedDict, total=False):
    max_age_s: int
    max_commits: int
    max_records: int
    max_bytes: int


class Compaction(TypedDict, total=False):
    after_s: int
    keep_commits: int


class Settings(TypedDict, total=False):
    """A feed's settings. An empty `retention`, `compaction` or `import_` removes that setting."""

    keyed: bool
    require_version: bool
    seal_after_ms: int
    retention: Retention
    compaction: Compaction
    hold_for_subscriptions: bool
    import_: dict[str, Any]
    review: bool
    expect_every_s: int
    iceberg_s: int


@dataclass(frozen=True, kw_only=True)
class Source:
    """Where a connector has got to in the system that it mirrors in a feed."""

    name: str
    position: str = ""
    revision: int
    """From 1. A seal stores a source only if this is one more than the feed's."""
    exclusive: bool = False
    """The feed refuses every other writer, and the connector may change its schema."""
    id: str = ""
    """Names the `SourceState` that the feed shares with the connector's other feeds."""
    point: str = ""
    """Only in a restored feed: the newest point that its backup had."""


@dataclass(frozen=True)
class SourceFeed:
    name: str
    id: str
    revision: int
    """Of the feed's own `Source`."""
    until: str = ""
    """Its last point, if the others have gone on without it."""
    released: int = 0
    """Its head when the source ended. With any later commit it leaves the source, and is read at its head."""


@dataclass(frozen=True)
class SourceProblem:
    """A table that a connector cannot mirror in full."""

    feed: str
    since: datetime
    detail: str


@dataclass(frozen=True, kw_only=True)
class SourceState:
    """What a connector last said of all the feeds that it fills."""

    revision: int
    """Counts the reports from 1; 0 if there has been none."""
    name: str = ""
    activity: Literal["running", "idle", "stopped", "ended"] = "running"
    feeds: list[SourceFeed] = field(default_factory=list)
    point: str = ""
    """The newest date at which they all agree. Read each `at="asof:" + point` to get one state of the database."""
    in_gap: bool = False
    position: str = ""
    config: str = ""
    problems: list[SourceProblem] = field(default_factory=list)
    lag_s: int = 0
    held_bytes: int = 0
    expect_every_s: int = 0
    reported: datetime | None = None


@dataclass(frozen=True)
class ForkPoint:
    """Where a fork left its parent."""

    commit: int
    feed: str | None = None
    """None unless the token covers it."""


@dataclass(frozen=True)
class CheckCount:
    """How many cells of a column failed one kind of check, or their "type"."""

    check: str
    cells: int
    column: str | None = None


@dataclass(frozen=True)
class Refusal:
    """What is kept of a refused load."""

    time: datetime
    cause: str
    line: int | None = None
    counts: list[CheckCount] = field(default_factory=list)


@dataclass(frozen=True)
class Attention:
    """Something that a person should look at."""

    feed: str
    kind: str
    """Such as "late", "refused" or "held"."""
    since: datetime
    detail: str
    stream: int | None = None
    subscription: str | None = None


@dataclass(frozen=True)
class FeedInfo:
    name: str
    id: str
    """Tells it from all other feeds of that name, past and future."""
    keyed: bool
    require_version: bool
    seal_after_ms: int
    hold_for_subscriptions: bool
    head: int
    floor: int
    """The last commit that has left the log."""
    records: int
    bytes: int
    retention: Retention | None = None
    compaction: Compaction | None = None
    import_: dict[str, Any] | None = None
    oldest_unsealed: datetime | None = None
    last_error: str | None = None
    source: Source | None = None
    """Only if a connector fills the feed."""
    trimmed_through: int = 0
    forked_from: ForkPoint | None = None
    erasures: int = 0
    """How many have reached the feed. Without any, no key is suppressed."""
    erasing: bool = False
    """The last of them has not removed all its records yet."""
    retention_compacts: bool = False
    """It is a loaded or mirrored table, so `retention` compacts old commits and drops no row."""
    as_of: str | None = None
    """The head's business date."""
    schema: SchemaSummary | None = None
    review: bool = False
    expect_every_s: int = 0
    last_arrival: datetime | None = None
    """Only with `expect_every_s`."""
    last_refusal: Refusal | None = None
    iceberg_s: int = 0
    """How far behind its Iceberg table may be, if it has one."""


@dataclass(frozen=True, kw_only=True)
class IcebergTable:
    """The state of a feed's Iceberg table."""

    namespace: str
    table: str
    snapshot: int
    """The newest one's id, or 0 while there is none."""
    commit: int
    rows: int
    bytes: int
    written: int
    """The bytes of all that its refresh wrote."""
    refreshed: datetime | None = None
    error: str | None = None
    """Why the last refresh failed."""
    wanted: int | None = None


@dataclass(frozen=True)
class SchemaChange:
    commit: int | None = None
    stream: int | None = None


@dataclass(frozen=True)
class Head:
    commit: int
    cursor: str
    next_offset: int
    floor: int


@dataclass(frozen=True)
class Commit:
    commit: int
    stream: int
    first_offset: int
    records: int
    bytes: int
    time: datetime
    message: str | None = None
    as_of: str | None = None
    """Its business date, or else the one before it: a day such as "2025-03-03", or an RFC 3339 time."""
    author: str | None = None
    approved_by: str | None = None


@dataclass(frozen=True)
class Receipt:
    """Says that an append is durable."""

    stream: int
    first_seq: int
    count: int
    duplicate: bool
    """An earlier request under the same idempotency key stored it."""
    commit: int | None = None
    """Only if the append was sealed."""
    feed_id: str | None = None


@dataclass(frozen=True)
class Hold:
    """A load that was stored for a review."""

    since: datetime
    head: int
    """The commit that it follows. Once the feed has another, it cannot be approved."""
    author: str | None = None
    message: str | None = None
    schema: Schema | None = None


@dataclass(frozen=True)
class StreamInfo:
    stream: int
    state: StreamState
    auto: bool
    records: int
    bytes: int
    commit: int | None = None
    opened: datetime | None = None
    expires: datetime | None = None
    held: Hold | None = None


@dataclass(frozen=True)
class Page:
    """Part of a range of records, in offset order."""

    records: list[Record]
    end: str
    """Where the next page starts, and what to advance a subscription to."""
    commit: int
    """The last commit covered whole."""
    head: int
    more: bool


@dataclass(frozen=True)
class StreamPage:
    records: list[Record]
    end: str
    more: bool


@dataclass(frozen=True)
class Change:
    """A key that differs between two commits. A side is None where the key is absent."""

    key: str
    change: Literal["added", "updated", "deleted"]
    before: KeyState | None = None
    after: KeyState | None = None
    fields: list[str] | None = None
    """With values, and between two JSON objects: the names of the members that differ."""
    trimmed: bool = False
    """The feed has lost records to a trim, so an added key may have had a value, and a deleted one may have no `before`."""


@dataclass(frozen=True)
class MergeChange:
    key: str
    take: Literal["left", "right", "both"]
    conflict: bool
    base: KeyState | None = None
    left: KeyState | None = None
    right: KeyState | None = None
    columns: list[str] = field(default_factory=list)
    """In a conflict between rows, the cells that both sides changed."""


@dataclass(frozen=True)
class MergeResult:
    """The outcome of a merge or a revert."""

    applied: int
    commit: int | None = None
    """None if nothing had to change."""
    stream: int | None = None
    trimmed: bool = False


@dataclass(frozen=True)
class Lease:
    segments: str
    expires: datetime
    id: str | None = None
    """The member, in a subscription's list of them."""


@dataclass(frozen=True)
class SegmentPosition:
    segments: str
    position: str
    next_offset: int


@dataclass(frozen=True)
class DeadLetters:
    records: int
    """That still exist, and have not been redriven."""
    last_at: datetime
    feed: str | None = None
    """None unless the token covers it."""


@dataclass(frozen=True, kw_only=True)
class PushStatus:
    """How a push to a webhook is doing."""

    state: Literal["active", "retrying", "paused"]
    attempts: int
    """That have failed in a row."""
    last_error: str
    redriving: bool
    next_attempt: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class Push(PushStatus):
    """A subscription's webhook."""

    url: str
    mode: Mode
    max_records: int
    max_attempts: int
    retry_ms: int
    dead_letter: str | None = None
    secret: str | None = field(default=None, repr=False)
    """What requests are signed with, shown only when it is made."""


@dataclass(frozen=True)
class Redrive:
    records: int
    """That will be sent."""
    superseded: int
    """Letters that are left out in LATEST and CHANGES, since their keys have newer records."""


@dataclass(frozen=True)
class SubscriptionInfo:
    """A subscription's state. Its position is that of its slowest segment."""

    name: str
    id: str
    feed: str
    feed_id: str
    position: str
    commit: int
    next_offset: int
    backlog: int
    backlog_is_bound: bool
    acked: int
    truncated: bool
    segments: list[SegmentPosition]
    members: list[Lease] = field(default_factory=list)
    properties: dict[str, str] = field(default_factory=dict)
    lag_s: int = 0
    """The age of the oldest commit that it has not handled."""
    advanced_at: datetime | None = None
    created: datetime | None = None
    dead_letters: DeadLetters | None = None
    push: PushStatus | None = None


@dataclass(frozen=True)
class TransactionResult:
    appends: list[Receipt] = field(default_factory=list)
    subscription: SubscriptionInfo | None = None


@dataclass(frozen=True)
class ProcessResult:
    """What one call of `process` committed."""

    records: int
    """That it moved past, dead letters included."""
    outputs: int
    dead_letters: int


@dataclass(frozen=True)
class Erasure:
    id: str
    state: Literal["running", "done", "dry_run"]
    feeds: list[str]
    records: int
    """In all the feeds together."""
    keys: int
    key_too: bool
    token: str
    """The name of the token that asked for it; empty for the root token."""
    time: datetime
    finished: datetime | None = None
    allow: bool = False
    """It is an allowance."""
    dead_letters: int = 0
    """That it has taken out of other feeds."""
    outputs: list[str] = field(default_factory=list)
    """The feeds that transactions have written from its feeds. It does not reach those."""
    other_outputs: int = 0
    """How many more there are, on which the token lacks admin."""


@dataclass(frozen=True)
class SuppressedKeys:
    keys: list[str]


@dataclass(frozen=True)
class Token:
    name: str
    feeds: list[str]
    scopes: list[Scope]
    created: datetime
    expires: datetime | None = None
    token: str | None = field(default=None, repr=False)
    """The secret, shown only when it is made."""


@dataclass(frozen=True)
class ServerInfo:
    version: str
    backend: str
    limits: dict[str, int]
    capabilities: list[str]
    access: dict[str, list[str]] | None = None
    """The `feeds` and `scopes` of a scoped token; None if the caller may do everything."""
