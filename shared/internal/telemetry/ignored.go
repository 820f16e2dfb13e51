package telemetry

import (
	"context"
	"errors"
	"log/slog"
)

// FailureKind is a kind of call whose failure does not fail the work that made it, since something
// else makes up for it later.
type FailureKind int

// The kinds, each with what makes up for it.
const (
	TaskMessage    FailureKind = iota // the schedule finds the task
	WakeUp                            // a parked poll looks at its feed every few seconds
	FilterSave                        // the next page works the filter out again
	Cleanup                           // a sweep or an expiry removes what was left
	InlineSeal                        // the sealer seals the stream
	LagLookup                         // the lag is that of the newest commit
	MetricsListing                    // the scrape says that its series are incomplete
	InlineErasure                     // the janitor finishes the erasure

	FailureKinds // how many there are
)

// String returns the kind's name in logs and metrics.
func (k FailureKind) String() string {
	return [FailureKinds]string{
		"task_message", "wake_up", "filter_save", "cleanup", "inline_seal", "lag_lookup", "metrics_listing", "inline_erasure",
	}[k]
}

type spanKey struct{}

// Ignore logs and counts a failure that the work of ctx goes on from. A nil error is no failure, and
// neither is a caller that has gone away.
func Ignore(ctx context.Context, kind FailureKind, err error) {
	span, observed := ctx.Value(spanKey{}).(Span)
	if err == nil || !observed || errors.Is(err, context.Canceled) {
		return
	}
	o := span.observer
	o.options.Log.LogAttrs(ctx, slog.LevelWarn, "failure ignored",
		slog.String("kind", kind.String()), slog.String("error", err.Error()), slog.String("request_id", span.ID))
	o.mu.Lock()
	defer o.mu.Unlock()
	o.totals.Ignored[kind]++
}

func (m Metrics) allIgnored() (sum int64) {
	for _, n := range m.Ignored {
		sum += n
	}
	return sum
}
