package httpapi

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"syscall"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// explain returns what a client is told of an error. Only an [*api.Error] is meant for its eyes: any
// other may name buckets, paths or accounts, and goes to the log.
func explain(err error, requestID string) *api.Error {
	const retry = "try again, and repeat an append under its Idempotency-Key, as it may have landed"
	if problem, ok := errors.AsType[*api.Error](err); ok {
		return problem
	}
	switch {
	case errors.Is(err, storage.ErrThrottled):
		return api.ErrThrottled.Withf("the storage behind the server is shedding load: %s", retry)
	case errors.Is(err, format.ErrNewer):
		return api.ErrUpgradeRequired.Withf("stored data is %v; the server's log names it under request %s", format.ErrNewer, requestID)
	case errors.Is(err, storage.ErrDamaged):
		return api.ErrCorrupt.Withf("stored data is damaged: the server's log names it under request %s", requestID)
	case errors.Is(err, syscall.ENOSPC):
		return api.ErrUnavailable.Withf("the server's disk is full: once it has room, %s", retry)
	case errors.Is(err, context.DeadlineExceeded):
		return api.ErrUnavailable.Withf("the request ran out of time: %s", retry)
	default:
		return api.ErrUnavailable.Withf("the server failed (its log has the cause under request %s): %s", requestID, retry)
	}
}

func hungUp(err error) bool { return errors.Is(err, context.Canceled) }

// serversFault tells a failure, which an operator should see, from a refusal.
func serversFault(err error) bool {
	problem, ok := errors.AsType[*api.Error](err)
	return !ok || problem.Status >= http.StatusInternalServerError
}

// problemReply makes the answer for a problem, and sets the headers that go with it.
func problemReply(problem *api.Error, header http.Header) reply {
	switch problem.Code {
	case api.ErrUnauthorized:
		header.Set("WWW-Authenticate", `Bearer realm="sealfeed"`)
	case api.ErrThrottled, api.ErrUnavailable:
		header.Set("Retry-After", strconv.Itoa(max(1, int(problem.RetryAfter/time.Second))))
	}
	body, _ := marshal(problem) // It holds only numbers and strings.
	return reply{problem.Status, "application/problem+json", body}
}
