package cli

import (
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/connector/fetch"
)

// A command that fails for a passing reason exits with [exitPassing], which invites a scheduler to repeat it. So a call that
// could do harm the second time marks its error with [mayHaveHappened].

// tryAgain is a passing failure that does not look like one.
type tryAgain struct{ error }

func (t tryAgain) Unwrap() error { return t.error }

// unknownOutcome is the failure of a request that may have taken effect, and must not simply be repeated.
type unknownOutcome struct{ error }

func (u unknownOutcome) Unwrap() error { return u.error }

// mayHaveHappened marks an error unless it shows that the server refused. The advice says what to do before a repeat.
func mayHaveHappened(err error, advice string, args ...any) error {
	// Even a throttled request may have taken effect.
	if e, answered := errors.AsType[*api.Error](err); err == nil || (answered && e.Status < http.StatusTooManyRequests) {
		return err
	}
	return withHint(unknownOutcome{err}, "The outcome is unknown, and a repeat could do harm: "+advice+".", args...)
}

// mayHaveCommitted is for a commit of a feed. A position such as head~1 would mean something else the second time.
func mayHaveCommitted(err error, feed string) error {
	return mayHaveHappened(err, "look at `sealfeed log %s` before you run this again", feed)
}

// mayHaveAppended is for an append, which is safe to repeat under an idempotency key.
func mayHaveAppended(err error, idempotencyKey string) error {
	if idempotencyKey != "" {
		return err
	}
	return mayHaveHappened(err, "see whether it was stored before you run this again; with --idempotency-key a repeat is safe")
}

// passing reports whether the failure may be gone soon, and repeating the command is harmless.
func passing(err error) bool {
	_, isUnknown := errors.AsType[unknownOutcome](err)
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if isUnknown || isUntrusted || errors.Is(err, http.ErrSchemeMismatch) {
		return false
	}
	if _, marked := errors.AsType[tryAgain](err); marked || errors.Is(err, fetch.ErrPassing) {
		return true
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network.Op != "listen"
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Op != "parse"
	}
	return errors.Is(err, api.ErrUnavailable) || errors.Is(err, api.ErrThrottled)
}
