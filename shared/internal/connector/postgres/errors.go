package postgres

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sealfeed/sealfeed/shared/api"
)

// refusal is an error that another try would meet again. Its text says the cure.
type refusal struct{ error }

func refusef(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

// SQLSTATE codes.
const (
	codeInUse           = "55006"
	codeLockTimeout     = "55P03"
	codeUndefinedColumn = "42703"
)

func hasCode(err error, code string) bool {
	e, ok := errors.AsType[*pgconn.PgError](err)
	return ok && e.Code == code
}

// isTransient reports whether a new session may get past an error.
func isTransient(err error) bool {
	if _, ok := errors.AsType[refusal](err); ok {
		return false
	}
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		// These classes are lost connections, deadlocks, lack of resources, and shutdowns.
		return e.Code == codeInUse || slices.Contains([]string{"08", "40", "53", "57"}, e.Code[:min(len(e.Code), 2)])
	}
	if e, ok := errors.AsType[*api.Error](err); ok {
		// A conflict, or a stream that is gone, means that the feed is not as this session read it.
		return slices.Contains([]int{
			http.StatusNotFound, http.StatusConflict, http.StatusGone, http.StatusTooManyRequests, http.StatusServiceUnavailable,
			http.StatusBadGateway, http.StatusGatewayTimeout,
		}, e.Status)
	}
	return true
}
