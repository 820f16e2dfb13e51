package push_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/engine/push"
	"github.com/sealfeed/sealfeed/shared/internal/engine/subscription"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
	"github.com/sealfeed/sealfeed/shared/internal/testing/memstore"
)

var sub = subscription.Ref{Name: "s"}

// world is a feed "f" whose subscription "s" is pushed. No message is ever delivered: only the schedule runs.
type world struct {
	*testing.T
	*engine.Engine
	backend  *memstore.Backend
	clock    *memstore.Clock
	metrics  bytes.Buffer
	observer *telemetry.Observer
	answer   func(push.Request) (push.Response, error)
	requests []push.Request
}

func newWorld(t *testing.T, settings api.PushSettings) *world {
	w := &world{T: t, clock: memstore.NewClock(), answer: status(http.StatusOK)}
	w.backend = memstore.New(w.clock, memstore.NewRand(1))
	w.observer = telemetry.New(telemetry.Options{CloudWatch: &w.metrics})
	w.restart()
	w.ok(w.Feeds.Create(t.Context(), "f", api.SettingsPatch{}))
	_, _, err := w.Subscriptions.Bind(t.Context(), "s", "f", "")
	w.ok(nil, err)
	w.put(api.PushRequest{PushSettings: settings})
	return w
}

func (w *world) restart() {
	w.Engine = engine.New(w.backend.Ports(), engine.Options{Sender: w, Observer: w.observer})
}

func (w *world) Check(string) error { return nil }

func (w *world) Send(_ context.Context, req push.Request) (push.Response, error) {
	w.requests = append(w.requests, req)
	return w.answer(req)
}

func status(code int) func(push.Request) (push.Response, error) {
	return func(push.Request) (push.Response, error) { return push.Response{Status: code}, nil }
}

// rejectX rejects each request that has the key "x".
func rejectX(req push.Request) (push.Response, error) {
	if strings.Contains(keys(req), "x") {
		return push.Response{Status: http.StatusBadRequest}, nil
	}
	return push.Response{Status: http.StatusOK}, nil
}

func keys(req push.Request) (joined string) {
	for _, r := range req.Records {
		joined += r.Key
	}
	return joined
}

func (w *world) ok(_ any, err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func equal[T any](w *world, what string, got, want T) {
	w.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		w.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func (w *world) put(req api.PushRequest) api.Push {
	w.Helper()
	req.URL = "https://receiver.invalid/"
	shown, err := w.Pushes.Put(w.Context(), sub, req)
	w.ok(nil, err)
	return shown
}

func (w *world) commit(letters string) {
	w.Helper()
	var records []api.Record
	for _, key := range letters {
		records = append(records, api.Record{Key: string(key), Value: []byte("v")})
	}
	w.ok(w.Writer.Append(w.Context(), ingest.Batch{Feed: "f", Records: records, Seal: true}))
}

// schedule runs the dispatcher's schedule often enough to get from a commit to its delivery, and returns the keys of each request.
func (w *world) schedule() (sent []string) {
	w.Helper()
	before := len(w.requests)
	for range 3 {
		w.ok(nil, w.observer.Run(w.Context(), "sweep", func(ctx context.Context) error { return w.Tasks.RunDue(ctx, storage.PushJobs) }))
	}
	for _, req := range w.requests[before:] {
		sent = append(sent, keys(req))
	}
	return sent
}

func (w *world) describe() api.Subscription {
	w.Helper()
	shown, err := w.Subscriptions.Describe(w.Context(), sub)
	w.ok(nil, err)
	return shown
}

func (w *world) redrive() int64 {
	w.Helper()
	result, err := w.Pushes.Redrive(w.Context(), sub)
	w.ok(nil, err)
	return result.Records
}

func (w *world) pushTasks() int {
	w.Helper()
	tasks, err := w.Catalog.DueTasks(w.Context(), storage.PushJobs, w.clock.Now().Add(1000*time.Hour), func(err error) { w.Error(err) })
	w.ok(nil, err)
	return len(tasks)
}

func TestAnIdlePushAndAFeedWithoutOneHaveNoTasks(t *testing.T) {
	w := newWorld(t, api.PushSettings{MaxRecords: 2})
	w.commit("abc")
	equal(w, "the requests", w.schedule(), []string{"ab", "c"})
	equal(w, "the tasks of an idle push", w.pushTasks(), 0)

	w.ok(nil, w.Pushes.Delete(t.Context(), sub))
	w.commit("d")
	equal(w, "the requests", w.schedule(), nil)
	w.commit("e")
	equal(w, "the tasks after a commit with no push", w.pushTasks(), 0)
	w.put(api.PushRequest{})
	equal(w, "the requests of a new push", w.schedule(), []string{"de"})
}

func TestAReceiverThatIsDownIsRetriedForEverAndRaisesTheAlarm(t *testing.T) {
	w := newWorld(t, api.PushSettings{DeadLetter: "dead", RetryMS: 600_000})
	w.answer = func(push.Request) (push.Response, error) { return push.Response{}, errors.New("down") }
	w.commit("a")
	var pauses []string
	for try := range 5 {
		equal(w, "the requests", w.schedule(), []string{"a"})
		equal(w, "the alarm's metrics are reported", strings.Contains(w.metrics.String(), `"Errors":1,"PushFailures":1`), try > 0)
		pause := w.describe().Push.NextAttempt.Sub(w.clock.Now())
		pauses = append(pauses, pause.String())
		w.commit("b")
		w.restart()
		w.clock.Advance(pause - time.Second)
		equal(w, "the requests before it is time", w.schedule(), nil)
		w.clock.Advance(time.Second)
	}
	equal(w, "the pauses", pauses, []string{"10m0s", "20m0s", "40m0s", "1h0m0s", "1h0m0s"})
	w.answer = status(http.StatusNoContent)
	equal(w, "the requests once it is up", w.schedule(), []string{"a", "bbbbb"})
	equal(w, "the last try's id", w.requests[5].ID, w.requests[0].ID)
	equal(w, "the status", *w.describe().Push, api.PushStatus{State: api.PushActive})
}

func TestRetryAfterIsHonouredUpToAnHour(t *testing.T) {
	pauses := map[time.Duration]time.Duration{time.Second: 5 * time.Second, time.Minute: time.Minute, 99 * time.Hour: time.Hour}
	for asked, want := range pauses {
		w := newWorld(t, api.PushSettings{})
		w.answer = func(push.Request) (push.Response, error) {
			return push.Response{Status: http.StatusTooManyRequests, RetryAfter: asked}, nil
		}
		w.commit("a")
		w.schedule()
		equal(w, "the pause", w.describe().Push.NextAttempt.Sub(w.clock.Now()), want)
	}
}

func TestOneRequestIsUnderWayAtATime(t *testing.T) {
	w := newWorld(t, api.PushSettings{})
	w.commit("a")
	w.answer = func(push.Request) (push.Response, error) {
		w.answer = status(http.StatusOK)
		w.restart()
		w.commit("b")
		equal(w, "another process's requests", w.schedule(), nil)
		return push.Response{Status: http.StatusOK}, nil
	}
	equal(w, "the requests", w.schedule(), []string{"a", "b"})
}

func TestWithoutADeadLetterFeedARejectionSkipsNothing(t *testing.T) {
	w := newWorld(t, api.PushSettings{MaxAttempts: 1})
	w.answer = rejectX
	w.commit("axb")
	for range 3 {
		equal(w, "the requests", w.schedule(), []string{"axb"})
		w.clock.Advance(time.Hour)
	}
	equal(w, "the backlog", w.describe().Backlog, 3)
}

func TestAHundredRejectionsInARowPauseThePush(t *testing.T) {
	w := newWorld(t, api.PushSettings{DeadLetter: "dead", MaxAttempts: 1})
	w.answer = rejectX
	w.commit("xa" + strings.Repeat("x", 150))
	w.schedule()
	shown := w.describe()
	equal(w, "the state", fmt.Sprint(shown.Push.State, " ", shown.NextOffset, shown.DeadLetters.Records), "paused 102 101")
	equal(w, "it raises the alarm", strings.Contains(w.metrics.String(), "PushFailures"), true)
	w.clock.Advance(24 * time.Hour)
	equal(w, "the requests while it is paused", w.schedule(), nil)

	w.answer = status(http.StatusOK)
	equal(w, "the redrive", w.redrive(), 101)
	w.put(api.PushRequest{PushSettings: api.PushSettings{DeadLetter: "dead"}})
	equal(w, "the requests", w.schedule(), []string{strings.Repeat("x", 100), "x", strings.Repeat("x", 50)})
}

func TestARedriveSendsOnlyItsOwnDeadLettersEvenAfterATrim(t *testing.T) {
	w := newWorld(t, api.PushSettings{DeadLetter: "dead", MaxAttempts: 1})
	w.answer = rejectX
	foreign, err := api.NewDeadLetter(api.Record{Key: "y"}, "f", "another", "")
	w.ok(nil, err)
	w.ok(w.Writer.Append(t.Context(), ingest.Batch{Feed: "dead", Records: []api.Record{foreign}}))
	w.commit("ax")
	w.schedule()
	w.ok(nil, w.Compactor.Trim(t.Context(), "f", api.Head))

	equal(w, "the first redrive", w.redrive(), 1)
	equal(w, "its requests", w.schedule(), []string{"x"})
	w.answer = status(http.StatusOK)
	equal(w, "a redrive of what was rejected again", w.redrive(), 1)
	equal(w, "its requests", w.schedule(), []string{"x"})
	last := w.requests[len(w.requests)-3:]
	equal(w, "the record", last[2].Records, []api.Record{{Offset: 1, Key: "x", HasVersion: true, Value: []byte("v")}})
	equal(w, "the different ids", len(slices.Compact([]string{last[0].ID, last[1].ID, last[2].ID})), 3)
	equal(w, "a third redrive", w.redrive(), 0)
}

func TestATruncatedPushSaysSoUntilASeek(t *testing.T) {
	w := newWorld(t, api.PushSettings{Mode: api.Changes})
	w.commit("a")
	w.commit("bbc")
	w.ok(nil, w.Compactor.Trim(t.Context(), "f", "1"))
	equal(w, "the requests", w.schedule(), nil)
	equal(w, "it names the cause", strings.HasPrefix(w.describe().Push.LastError, "commit_truncated"), true)
	w.ok(w.Subscriptions.Seek(t.Context(), sub, api.Earliest))
	equal(w, "the requests after a seek", w.schedule(), []string{"bc"})
}

func TestAReplacedSecretSignsForADay(t *testing.T) {
	w := newWorld(t, api.PushSettings{})
	secrets := func() []string {
		w.commit("a")
		w.schedule()
		return w.requests[len(w.requests)-1].Secrets
	}
	first := secrets()[0]
	second := w.put(api.PushRequest{RotateSecret: true}).Secret
	w.clock.Advance(23 * time.Hour)
	third := w.put(api.PushRequest{RotateSecret: true}).Secret
	equal(w, "the secrets", secrets(), []string{third, second, first})
	w.clock.Advance(2 * time.Hour)
	equal(w, "the secrets later", secrets(), []string{third, second})
}
