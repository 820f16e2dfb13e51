// Package telemetry gives each unit of work (a request, a job, a sweep) an id, a line in the log and
// its share of the metrics. Payloads, keys and tokens never reach it.
package telemetry

import (
	"context"
	"crypto/rand"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/sealfeed/sealfeed/shared/internal/storage/meter"
)

// Options says where an [Observer] writes.
type Options struct {
	Log *slog.Logger // nil for none

	// CloudWatch, if set, gets a line in the embedded metric format as each unit of work ends, since a
	// Lambda freezes when it has answered. Stack is the line's one dimension.
	CloudWatch io.Writer
	Stack      string
	// ReportTraffic adds the counts that no alarm needs. They move with each request, and so take a line for each.
	ReportTraffic bool
}

// Observer logs and measures one process's work. It is safe for concurrent use.
type Observer struct {
	options Options

	mu       sync.Mutex
	totals   Metrics
	reported Metrics       // the totals as CloudWatch last had them
	worstLag time.Duration // since then
}

// New makes an observer.
func New(options Options) *Observer {
	if options.Log == nil {
		options.Log = slog.New(slog.DiscardHandler)
	}
	return &Observer{options: options}
}

type idKey struct{}

// WithID names the work that ctx is for, so that its log lines match those of whatever called it.
func WithID(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, idKey{}, id)
}

// Span is a unit of work that is under way.
type Span struct {
	ID    string
	Usage *meter.Counts

	observer *Observer
	start    time.Time
}

// Begin starts a unit of work, which must use the new context.
func (o *Observer) Begin(ctx context.Context) (context.Context, Span) {
	id, _ := ctx.Value(idKey{}).(string)
	if id == "" {
		id = rand.Text()
	}
	ctx, counts := meter.Start(ctx)
	span := Span{ID: id, Usage: counts, observer: o, start: time.Now()}
	return context.WithValue(ctx, spanKey{}, span), span
}

// End logs the work and reports its metrics. At [slog.LevelError] it counts as an error.
func (s Span) End(ctx context.Context, level slog.Level, message string, attrs ...slog.Attr) {
	used := s.Usage.Totals()
	s.log(ctx, level, message, used, attrs)
	done := Metrics{StorageCalls: used.Calls()}
	if level >= slog.LevelError {
		done.Errors = 1
	}
	s.observer.add(done)
	s.observer.report()
}

func (s Span) log(ctx context.Context, level slog.Level, message string, used meter.Totals, attrs []slog.Attr) {
	log := s.observer.options.Log
	if !log.Enabled(ctx, level) {
		return
	}
	log.LogAttrs(ctx, level, message, append(attrs,
		slog.Float64("ms", float64(time.Since(s.start).Microseconds())/1000),
		slog.Int64("storage_calls", used.Calls()),
		slog.String("request_id", s.ID))...)
}

// Run observes background work. If that only read the table it found nothing to do, and then it
// reports no metrics: the schedule fires every minute, and CloudWatch bills each metric that it sees.
func (o *Observer) Run(ctx context.Context, name string, work func(context.Context) error) error {
	ctx, span := o.Begin(ctx)
	err := work(ctx)
	switch used := span.Usage.Totals(); {
	case err != nil && ctx.Err() == context.Canceled:
		span.End(ctx, slog.LevelDebug, name+" interrupted")
	case err != nil:
		span.End(ctx, slog.LevelError, name+" failed", slog.String("error", err.Error()))
	case used.Calls() > used.TableRead:
		span.End(ctx, slog.LevelInfo, name)
	default:
		span.log(ctx, slog.LevelDebug, name, used, nil)
		o.addUnreported(used.Calls())
		o.report()
	}
	return err
}
