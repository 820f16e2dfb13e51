package api

import (
	"fmt"
	"net/http"
	"time"
)

// Code is the stable name of a failure. It is an error itself, so that
// errors.Is(err, api.ErrFeedNotFound) tests for it.
type Code string

// The error codes.
const (
	ErrInvalidRequest       Code = "invalid_request"
	ErrInvalidRecord        Code = "invalid_record"
	ErrInvalidCursor        Code = "invalid_cursor"
	ErrFeedNotKeyed         Code = "feed_not_keyed"
	ErrPositionAhead        Code = "position_ahead"
	ErrNoCommonBase         Code = "no_common_base"
	ErrUnauthorized         Code = "unauthorized"
	ErrForbidden            Code = "forbidden"
	ErrFeedNotFound         Code = "feed_not_found"
	ErrStreamNotFound       Code = "stream_not_found"
	ErrKeyNotFound          Code = "key_not_found"
	ErrRecordNotFound       Code = "record_not_found"
	ErrSubscriptionNotFound Code = "subscription_not_found"
	ErrSchemaNotFound       Code = "schema_not_found"
	ErrPushNotFound         Code = "push_not_found"
	ErrSnapshotNotFound     Code = "snapshot_not_found"
	ErrRestoreNotFound      Code = "restore_not_found"
	ErrErasureNotFound      Code = "erasure_not_found"
	ErrTokenNotFound        Code = "token_not_found"
	ErrRouteNotFound        Code = "route_not_found"
	ErrMethodNotAllowed     Code = "method_not_allowed"
	ErrFeedExists           Code = "feed_exists"
	ErrSubscriptionExists   Code = "subscription_exists"
	ErrTokenExists          Code = "token_exists"
	ErrStreamClosed         Code = "stream_closed"
	ErrStreamFull           Code = "stream_full"
	ErrSeqMismatch          Code = "seq_mismatch"
	ErrHeadMoved            Code = "head_moved"
	ErrIdempotencyConflict  Code = "idempotency_conflict"
	ErrPositionConflict     Code = "position_conflict"
	ErrLeaseLost            Code = "lease_lost"
	ErrMergeConflict        Code = "merge_conflict"
	ErrCommitTruncated      Code = "commit_truncated"
	ErrStreamTruncated      Code = "stream_truncated"
	ErrStreamAborted        Code = "stream_aborted"
	ErrTooLarge             Code = "too_large"
	ErrThrottled            Code = "throttled"
	ErrUnavailable          Code = "unavailable"
	ErrCorrupt              Code = "corrupt"
	ErrUpgradeRequired      Code = "upgrade_required"
)

func (c Code) Error() string { return string(c) }

// Status is the HTTP status that goes with the code.
func (c Code) Status() int {
	switch c {
	case ErrInvalidRequest, ErrInvalidRecord, ErrInvalidCursor, ErrFeedNotKeyed, ErrPositionAhead, ErrNoCommonBase:
		return http.StatusBadRequest
	case ErrUnauthorized:
		return http.StatusUnauthorized
	case ErrForbidden:
		return http.StatusForbidden
	case ErrFeedNotFound, ErrStreamNotFound, ErrKeyNotFound, ErrRecordNotFound, ErrSubscriptionNotFound,
		ErrSchemaNotFound, ErrPushNotFound, ErrSnapshotNotFound, ErrRestoreNotFound, ErrErasureNotFound,
		ErrTokenNotFound, ErrRouteNotFound:
		return http.StatusNotFound
	case ErrMethodNotAllowed:
		return http.StatusMethodNotAllowed
	case ErrFeedExists, ErrSubscriptionExists, ErrTokenExists, ErrStreamClosed, ErrStreamFull, ErrSeqMismatch,
		ErrHeadMoved, ErrIdempotencyConflict, ErrPositionConflict, ErrLeaseLost, ErrMergeConflict:
		return http.StatusConflict
	case ErrCommitTruncated, ErrStreamTruncated, ErrStreamAborted:
		return http.StatusGone
	case ErrTooLarge:
		return http.StatusRequestEntityTooLarge
	case ErrThrottled:
		return http.StatusTooManyRequests
	case ErrUnavailable:
		return http.StatusServiceUnavailable
	case ErrUpgradeRequired:
		return http.StatusNotImplemented
	default:
		return http.StatusInternalServerError
	}
}

// Withf makes an [Error] of this code, with a detail formatted as by [fmt.Sprintf].
func (c Code) Withf(format string, args ...any) *Error {
	return &Error{Title: http.StatusText(c.Status()), Status: c.Status(), Code: c, Detail: fmt.Sprintf(format, args...)}
}

// Error is a refused or failed request: an RFC 9457 problem. It unwraps to its [Code].
type Error struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Code   Code   `json:"code"`
	Detail string `json:"detail"` // the cause and the cure, for a person

	Index       *int      `json:"index,omitempty"`       // of the record at fault in its batch, from 0
	Floor       CommitNum `json:"floor,omitzero"`        // with ErrCommitTruncated: the last commit that has left the log
	FirstStream StreamNum `json:"first_stream,omitzero"` // with ErrStreamTruncated: the first stream that can be read

	RetryAfter time.Duration `json:"-"` // from the Retry-After header
	RequestID  string        `json:"-"` // from the Request-Id header
}

func (e *Error) Error() string { return string(e.Code) + ": " + e.Detail }

// Unwrap returns the error's code.
func (e *Error) Unwrap() error { return e.Code }
