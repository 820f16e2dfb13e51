package telemetry

import (
	"context"
	"log/slog"
	"time"

	"github.com/go-json-experiment/json"
)

// Metrics is what a process has done since it started.
type Metrics struct {
	Appends      int64 // batches stored; a duplicate does not count
	AppendBytes  int64 // of their keys, headers and payloads
	Seals        int64 // tries, whether or not they worked
	SealLag      time.Duration
	Wakeups      int64               // messages sent to parked polls
	Errors       int64               // the server's own failures, not refusals
	Ignored      [FailureKinds]int64 // failures that the work went on from
	PushFailures int64               // one a minute for each push that is paused or keeps failing
	FeedAlarms   int64               // one each few minutes for each feed that is late, or whose last load was refused
	StorageCalls int64
	ParkedPolls  int64 // at this moment; only a server that is scraped fills it in
}

// Metrics returns the totals so far.
func (o *Observer) Metrics() Metrics {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.totals
}

// Appended counts a stored batch of so many bytes.
func (o *Observer) Appended(bytes int64) { o.add(Metrics{Appends: 1, AppendBytes: bytes}) }

// Sealed counts a try at sealing a stream, lag after it was due.
func (o *Observer) Sealed(lag time.Duration) { o.add(Metrics{Seals: 1, SealLag: max(lag, 0)}) }

// Woke counts wake-ups sent to parked polls.
func (o *Observer) Woke(n int) { o.add(Metrics{Wakeups: int64(n)}) }

// PushFailing logs and counts a push that is paused, or has been failing for a while.
func (o *Observer) PushFailing(ctx context.Context, subscription, lastError string) {
	o.options.Log.LogAttrs(ctx, slog.LevelWarn, "push failing", slog.String("name", subscription), slog.String("error", lastError))
	o.add(Metrics{PushFailures: 1})
}

// FeedTroubled logs and counts a feed that is late, or whose last load was refused.
func (o *Observer) FeedTroubled(ctx context.Context, feed string) {
	o.options.Log.LogAttrs(ctx, slog.LevelWarn, "feed late or refused", slog.String("feed", feed))
	o.add(Metrics{FeedAlarms: 1})
}

func (o *Observer) add(more Metrics) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.totals.Appends += more.Appends
	o.totals.AppendBytes += more.AppendBytes
	o.totals.Seals += more.Seals
	o.totals.SealLag += more.SealLag
	o.totals.Wakeups += more.Wakeups
	o.totals.Errors += more.Errors
	o.totals.PushFailures += more.PushFailures
	o.totals.FeedAlarms += more.FeedAlarms
	o.totals.StorageCalls += more.StorageCalls
	o.worstLag = max(o.worstLag, more.SealLag)
}

// addUnreported counts storage calls that CloudWatch is not to hear of.
func (o *Observer) addUnreported(calls int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.totals.StorageCalls += calls
	o.reported.StorageCalls += calls
}

// A line of CloudWatch's embedded metric format: a header that declares the metrics, and their values.
type (
	line struct {
		Header       lineHeader `json:"_aws"`
		Stack        string
		Appends      *float64 `json:",omitzero"`
		AppendBytes  *float64 `json:",omitzero"`
		SealLag      *float64 `json:",omitzero"`
		Wakeups      *float64 `json:",omitzero"`
		Errors       *float64 `json:",omitzero"`
		Ignored      *float64 `json:",omitzero"`
		PushFailures *float64 `json:",omitzero"`
		FeedAlarms   *float64 `json:",omitzero"`
		StorageCalls *float64 `json:",omitzero"`
	}
	lineHeader struct {
		Timestamp         int64
		CloudWatchMetrics []directive
	}
	directive struct {
		Namespace  string
		Dimensions [][]string
		Metrics    []definition
	}
	definition struct{ Name, Unit string }
)

// report writes the metrics that have moved since the last report, if any have.
func (o *Observer) report() {
	if o.options.CloudWatch == nil {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	now, then := o.totals, o.reported
	if now == then {
		return
	}
	var declared []definition
	declare := func(name, unit string, value float64) *float64 {
		declared = append(declared, definition{name, unit})
		return &value
	}
	growth := func(name, unit string, by int64) *float64 {
		if by == 0 {
			return nil
		}
		return declare(name, unit, float64(by))
	}
	// Failing pushes and troubled feeds are among the errors too, since by default they have no alarms of their own.
	pushFailures, feedAlarms := now.PushFailures-then.PushFailures, now.FeedAlarms-then.FeedAlarms
	out := line{
		Stack:        o.options.Stack,
		Errors:       growth("Errors", "Count", now.Errors-then.Errors+pushFailures+feedAlarms),
		PushFailures: growth("PushFailures", "Count", pushFailures),
		FeedAlarms:   growth("FeedAlarms", "Count", feedAlarms),
		Ignored:      growth("Ignored", "Count", now.allIgnored()-then.allIgnored()),
	}
	if o.options.ReportTraffic {
		out.Appends = growth("Appends", "Count", now.Appends-then.Appends)
		out.AppendBytes = growth("AppendBytes", "Bytes", now.AppendBytes-then.AppendBytes)
		out.Wakeups = growth("Wakeups", "Count", now.Wakeups-then.Wakeups)
		out.StorageCalls = growth("StorageCalls", "Count", now.StorageCalls-then.StorageCalls)
	}
	if now.Seals > then.Seals {
		out.SealLag = declare("SealLag", "Seconds", o.worstLag.Seconds())
	}
	if o.reported, o.worstLag = now, 0; len(declared) == 0 {
		return
	}
	out.Header = lineHeader{time.Now().UnixMilli(), []directive{{"Sealfeed", [][]string{{"Stack"}}, declared}}}
	if text, err := json.Marshal(out); err == nil {
		_, _ = o.options.CloudWatch.Write(append(text, '\n')) // A lost metric must not fail the work.
	}
}
