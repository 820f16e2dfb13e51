package postgres

import (
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sealfeed/sealfeed/shared/internal/connector/mirror"
)

func refusef(format string, args ...any) error { return mirror.Refusef(format, args...) }

// SQLSTATE codes.
const (
	codeInUse           = "55006"
	codeLockTimeout     = "55P03"
	codeUndefinedColumn = "42703"
	codeDuplicateObject = "42710"
	codeUndefinedTable  = "42P01"
	codeUndefinedSchema = "3F000"
)

func hasCode(err error, codes ...string) bool {
	e, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains(codes, e.Code)
}

// isLasting reports whether an error is one of PostgreSQL's that a new session would meet again.
func isLasting(err error) bool {
	e, ok := errors.AsType[*pgconn.PgError](err)
	// These classes are lost connections, deadlocks, lack of resources, and shutdowns.
	return ok && e.Code != codeInUse && !slices.Contains([]string{"08", "40", "53", "57"}, e.Code[:min(len(e.Code), 2)])
}

// isAltered reports whether a statement failed because a table no longer has the name or the columns that it had.
func isAltered(err error) bool {
	return hasCode(err, codeUndefinedColumn, codeUndefinedTable, codeUndefinedSchema)
}

// isOfData reports whether a statement failed on a value, or on a constraint.
func isOfData(err error) bool {
	e, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (strings.HasPrefix(e.Code, "22") || strings.HasPrefix(e.Code, "23"))
}
