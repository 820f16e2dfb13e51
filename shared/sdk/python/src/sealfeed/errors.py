"""One exception for each of the API's error codes."""

from __future__ import annotations

from typing import Any


class SealfeedError(Exception):
    """A refused or failed request. A code that this client does not know is raised as this class."""

    code: str = ""
    status: int | None = None
    """The HTTP status, or None if no server answered."""
    request_id: str | None = None
    index: int | None = None
    """The place of the record at fault among those given, from 0."""
    stored: int = 0
    """How many records an append of several batches had stored before the batch that failed."""

    @property
    def detail(self) -> str:
        """The cause and the cure."""
        return str(self.args[0])

    def __str__(self) -> str:
        stored = f" (the first {self.stored} records were stored)" if self.stored else ""
        return f"{self.code}: {self.detail}{stored}"


class InvalidRequestError(SealfeedError):
    """The request is malformed, or has an argument that the route does not take."""

    code = "invalid_request"


class InvalidRecordError(SealfeedError):
    """A record cannot be stored. The index says which."""

    code = "invalid_record"


class InvalidCursorError(SealfeedError):
    """The cursor belongs to another feed or mode, or to a deleted feed of the same name."""

    code = "invalid_cursor"


class FeedNotKeyedError(SealfeedError):
    """The operation needs a keyed feed."""

    code = "feed_not_keyed"


class PositionAheadError(SealfeedError):
    """The position is past the head."""

    code = "position_ahead"


class NoCommonBaseError(SealfeedError):
    """The two tips of a merge share no history."""

    code = "no_common_base"


class UnauthorizedError(SealfeedError):
    """The token is missing, unknown or expired."""

    code = "unauthorized"


class ForbiddenError(SealfeedError):
    """The token lacks the scope for this request."""

    code = "forbidden"


class FeedNotFoundError(SealfeedError):
    """There is no such feed."""

    code = "feed_not_found"


class StreamNotFoundError(SealfeedError):
    """There is no such stream."""

    code = "stream_not_found"


class KeyNotFoundError(SealfeedError):
    """The key is absent or deleted."""

    code = "key_not_found"


class RecordNotFoundError(SealfeedError):
    """There is no record at that offset."""

    code = "record_not_found"


class SubscriptionNotFoundError(SealfeedError):
    """There is no such subscription."""

    code = "subscription_not_found"


class SchemaNotFoundError(SealfeedError):
    """The feed has no schema, or had none at that position."""

    code = "schema_not_found"


class PushNotFoundError(SealfeedError):
    """The subscription is not pushed to a webhook."""

    code = "push_not_found"


class SnapshotNotFoundError(SealfeedError):
    """The snapshot has expired, or was released by its owner or by an erasure."""

    code = "snapshot_not_found"


class RestoreNotFoundError(SealfeedError):
    """The restore is not open."""

    code = "restore_not_found"


class ErasureNotFoundError(SealfeedError):
    """The feed has no such erasure."""

    code = "erasure_not_found"


class TokenNotFoundError(SealfeedError):
    """There is no such token."""

    code = "token_not_found"


class RouteNotFoundError(SealfeedError):
    """The URL is not a Sealfeed server's, or the server is too old to have this route."""

    code = "route_not_found"


class MethodNotAllowedError(SealfeedError):
    """The route does not take this HTTP method."""

    code = "method_not_allowed"


class FeedExistsError(SealfeedError):
    """A feed of that name exists, with other settings."""

    code = "feed_exists"


class SubscriptionExistsError(SealfeedError):
    """A subscription of that name is bound to another feed."""

    code = "subscription_exists"


class TokenExistsError(SealfeedError):
    """A token of that name exists."""

    code = "token_exists"


class StreamClosedError(SealfeedError):
    """The stream takes no more appends."""

    code = "stream_closed"


class StreamFullError(SealfeedError):
    """The stream has reached its limit of appends, records or bytes."""

    code = "stream_full"


class SeqMismatchError(SealfeedError):
    """The stream does not have the expected number of records."""

    code = "seq_mismatch"


class HeadMovedError(SealfeedError):
    """Another commit came first, so nothing was written."""

    code = "head_moved"


class IdempotencyConflictError(SealfeedError):
    """The idempotency key was used for other records."""

    code = "idempotency_conflict"


class PositionConflictError(SealfeedError):
    """The subscription has moved since the page was read. Read again."""

    code = "position_conflict"


class LeaseLostError(SealfeedError):
    """The member's segments have passed to others. Join again."""

    code = "lease_lost"


class MergeConflictError(SealfeedError):
    """Both sides changed the same cell, so nothing was written."""

    code = "merge_conflict"


class CommitTruncatedError(SealfeedError):
    """The position is below the feed's floor."""

    code = "commit_truncated"
    floor: int = 0
    """The last commit that has left the log."""


class StreamTruncatedError(SealfeedError):
    """The stream has left the log."""

    code = "stream_truncated"
    first_stream: int = 0
    """The first stream that can be read."""


class StreamAbortedError(SealfeedError):
    """The stream was aborted, and nothing of it was published."""

    code = "stream_aborted"


class TooLargeError(SealfeedError):
    """The request is past a limit, which the message names."""

    code = "too_large"


class ThrottledError(SealfeedError):
    """The server is busy, and was still busy after the retries."""

    code = "throttled"


class UnavailableError(SealfeedError):
    """The server could not be reached or could not answer. A write may have been stored."""

    code = "unavailable"


class UpgradeRequiredError(SealfeedError):
    """The data was written by a newer release than the server's."""

    code = "upgrade_required"


class CorruptError(SealfeedError):
    """A stored object is damaged."""

    code = "corrupt"


class ColumnTypeError(ValueError):
    """A value does not fit its column's type. The message names the key and the column."""


class FatalError(Exception):
    """Raise this in `process` for a failure that is not the record's fault. The run stops, with no retry or dead letter."""


class ProcessError(Exception):
    """`process` stopped at a record. Its `__cause__` is what the function raised."""

    offset: int
    key: str | None


def from_problem(problem: dict[str, Any]) -> SealfeedError:
    """Returns the exception for an RFC 9457 problem."""
    error = _BY_CODE.get(problem["code"], SealfeedError)(problem.get("detail", ""))
    error.code = problem["code"]
    for name in ("index", "floor", "first_stream"):
        if name in problem:
            setattr(error, name, problem[name])
    return error


_BY_CODE = {kind.code: kind for kind in SealfeedError.__subclasses__()}
