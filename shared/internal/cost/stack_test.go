package cost

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/connector/inbox"
	"github.com/sealfeed/sealfeed/shared/internal/engine/iceberg/refresh"
	"github.com/sealfeed/sealfeed/shared/internal/engine/push"
	"github.com/sealfeed/sealfeed/shared/internal/engine/tasks"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/meter"
	"github.com/sealfeed/sealfeed/shared/internal/testing/memstore"
)

// stack is a deployed stack in a synctest bubble: the real client and functions, behind a gateway
// that takes no time. As on Lambda, an environment runs one invocation at a time, and shares no
// cache with another. None has a cold start.
type stack struct {
	t        *testing.T
	backend  *memstore.Backend
	dice     *dice
	gateway  *http.ServeMux
	client   *client.Client
	feed     *client.Feed
	pushed   atomic.Int64             // records that webhooks have taken
	memory   map[app.Function]float64 // in GB
	via      Via
	messages chan inbox.Message // of the ingest queue
	sent     atomic.Int64

	mu   sync.Mutex
	idle map[app.Function][]*environment
	used use
}

type environment struct {
	*app.App
	handler http.Handler
	cpu     processor
}

func newStack(t *testing.T, sealAfter time.Duration) *stack {
	s := &stack{
		t: t, backend: memstore.New(storage.SystemClock{}, memstore.NewRand(1)), dice: &dice{random: rand.New(rand.NewPCG(1, 1))},
		gateway: http.NewServeMux(), idle: map[app.Function][]*environment{},
	}
	s.memory, s.messages = map[app.Function]float64{}, make(chan inbox.Message)
	template := readTemplate(t)
	for _, f := range []app.Function{app.Ingest, app.Read, app.Waiter, app.Admin, app.Sealer, app.Janitor, app.Dispatcher, app.Importer} {
		s.memory[f] = template.memoryGB(t, f)
	}
	for _, route := range app.Routes() {
		s.gateway.HandleFunc(route.Method+" "+route.Path, func(w http.ResponseWriter, r *http.Request) {
			if s.serve(route.Function, w, r); route.Function != app.Ingest || s.via != ViaURL {
				s.bill(use{gatewayUnits: gatewayUnits(float64(r.ContentLength))})
			}
		})
	}
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	for range queuePollers {
		running.Go(s.pollIngestQueue)
	}
	queues := map[app.Function]storage.Address{app.Sealer: storage.SealJobs, app.Janitor: storage.UpkeepJobs, app.Dispatcher: storage.PushJobs}
	for function, queue := range queues {
		running.Go(func() { s.trigger(function, queue) })
		running.Go(func() { s.schedule(function) })
	}
	// The name is never looked up. It is not a loopback one, so that the client compresses.
	var err error
	s.client, err = client.New("https://stack.invalid", client.WithToken("root"), client.WithHTTPClient(&http.Client{Transport: s}))
	if err == nil {
		s.feed = s.client.Feed("f")
		_, err = s.feed.Create(t.Context(), api.SettingsPatch{SealAfterMS: new(sealAfter.Milliseconds())})
	}
	if err != nil {
		t.Fatal(err)
	}
	s.takeUse()
	return s
}

// RoundTrip implements [http.RoundTripper].
func (s *stack) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	s.gateway.ServeHTTP(w, r.Clone(r.Context()))
	return w.Result(), nil
}

func (s *stack) serve(function app.Function, w http.ResponseWriter, r *http.Request) {
	s.invoke(r.Context(), function, func(ctx context.Context, e *environment) error {
		e.cpu.spend(float64(r.ContentLength) * compression * writeCPU)
		e.handler.ServeHTTP(w, r.WithContext(ctx))
		sent, _ := strconv.ParseFloat(w.Header().Get("Content-Length"), 64)
		if w.Header().Get("Content-Encoding") != "" {
			sent *= compression
		}
		e.cpu.spend(sent * readCPU)
		return nil
	})
}

// readFunction is the read function as the waiter invokes it.
type readFunction struct {
	*stack
	caller caller
}

func (f readFunction) RoundTrip(r *http.Request) (*http.Response, error) {
	f.caller.wait(sendLatency)
	w := httptest.NewRecorder()
	r.Body = http.NoBody
	f.serve(app.Read, w, r)
	return w.Result(), nil
}

func (s *stack) trigger(function app.Function, queue storage.Address) {
	var running sync.WaitGroup
	defer running.Wait()
	for ctx := s.t.Context(); ctx.Err() == nil; {
		messages, _ := s.backend.Queue.Receive(ctx, queue, storage.MaxReceiveWait)
		for _, body := range messages {
			if queue != storage.PushJobs {
				s.bill(use{queueRequests: 1})
			}
			running.Go(func() {
				s.invoke(ctx, function, func(ctx context.Context, e *environment) error { return e.HandleJob(ctx, body) })
			})
		}
	}
}

func (s *stack) schedule(function app.Function) {
	for ctx := s.t.Context(); (storage.SystemClock{}).Sleep(ctx, tasks.ScheduleInterval) == nil; {
		s.invoke(ctx, function, func(ctx context.Context, e *environment) error { return e.RunSchedule(ctx, function) })
	}
}

func (s *stack) invoke(ctx context.Context, function app.Function, work func(context.Context, *environment) error) {
	e, start := s.environment(function), time.Now()
	e.cpu.spend(callCPU)
	counted, counts := meter.Start(ctx)
	if err := work(counted, e); err != nil && ctx.Err() == nil {
		s.t.Errorf("%s: %v", function, err)
	}
	calls := counts.Totals()
	s.bill(use{
		puts: float64(calls.BlobPut + calls.BlobList), gets: float64(calls.BlobGet), readUnits: float64(calls.ReadUnits),
		queueRequests: float64(calls.Queue), invocations: 1, gbSeconds: s.memory[function] * time.Since(start).Seconds(),
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle[function] = append(s.idle[function], e)
}

func (s *stack) environment(function app.Function) *environment {
	s.mu.Lock()
	defer s.mu.Unlock()
	if idle := s.idle[function]; len(idle) > 0 {
		s.idle[function] = idle[:len(idle)-1]
		return idle[len(idle)-1]
	}
	ports := s.backend.Ports()
	c := caller{s.dice, newProcessor(s.memory[function])}
	ports.Blobs, ports.Table, ports.Queue = slowBlobs{ports.Blobs, c}, slowTable{ports.Table, c, s.bill}, slowQueue{ports.Queue, c, s.bill}
	a, err := app.New(ports, app.Config{
		RootTokenSHA256: app.HashToken("root"), Sender: webhooks{&s.pushed}, Reader: readFunction{s, c},
		Log: slog.New(slog.NewJSONHandler(logGroup{s}, nil)).With("function", function), MetricsOut: logGroup{s}, Stack: "sealfeed",
	})
	if err != nil {
		panic(err)
	}
	refresh.Install(a.Engine, refresh.Options{})
	return &environment{a, a.Handler(function), c.cpu}
}

// logGroup bills each line.
type logGroup struct{ *stack }

func (g logGroup) Write(line []byte) (int, error) {
	g.bill(use{logBytes: float64(len(line) + logOverhead)})
	return len(line), nil
}

func (s *stack) bill(more use) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.used.add(1, more)
}

// takeUse returns what has been used since it was last called.
func (s *stack) takeUse() (total use) {
	s.mu.Lock()
	defer s.mu.Unlock()
	total, s.used = s.used, use{}
	return total
}

// produce makes so many appends at random moments, and returns how long each took. A record has the
// time at which it was sent. Each append stands for another producer's, so it has its own key, and shares no request.
func (s *stack) produce(appends int, perSecond float64, batch int) []time.Duration {
	random, took := rand.New(rand.NewPCG(2, 2)), make([]time.Duration, appends)
	var running sync.WaitGroup
	for i := range took {
		sleep(random.ExpFloat64() / perSecond)
		start, records := time.Now(), make([]api.Record, batch)
		for j := range records {
			records[j] = newRecord(random, start)
		}
		running.Go(func() {
			if s.via == ViaQueue {
				s.sendMessage(records)
			} else if _, err := s.feed.Append(s.t.Context(), records, client.IdempotencyKey(strconv.Itoa(i))); err != nil {
				s.t.Error(err)
			}
			took[i] = time.Since(start)
		})
	}
	running.Wait()
	return took
}

// recordBytes is the size of a record's key and value together.
const recordBytes = 200

// newRecord has about as much that is random as the benchmark's records.
func newRecord(random *rand.Rand, sent time.Time) api.Record {
	key := fmt.Sprintf("order-%07d", random.IntN(1e6))
	value := fmt.Sprintf(`{"sent":%q,"a":"%016x","b":"%016x%016x","c":"%016x%016x","d":"%016x","e":"`, sent.Format(time.RFC3339Nano),
		random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64())
	value += strings.Repeat("e", recordBytes-len(key)-len(value)-len(`"}`)) + `"}`
	return api.Record{Key: key, Form: api.JSON, Value: []byte(value)}
}

// consume starts a member of a subscription of its own. The function that it returns waits for so many
// records, and returns how long each took to arrive.
func (s *stack) consume(name string, records int) (wait func() []time.Duration) {
	var took []time.Duration
	var running sync.WaitGroup
	ctx, cancel := context.WithTimeout(s.t.Context(), 24*time.Hour)
	running.Go(func() {
		defer cancel()
		err := s.feed.Subscription(name, api.Earliest).Consume(ctx, func(_ context.Context, page []api.Record) error {
			for _, r := range page {
				var value struct{ Sent time.Time }
				if err := json.Unmarshal(r.Value, &value); err != nil {
					return err
				}
				took = append(took, time.Since(value.Sent))
			}
			if len(took) >= records {
				cancel()
			}
			return nil
		}, client.WithQuery(api.PageQuery{Limit: api.MaxPageRecords}))
		if len(took) != records {
			s.t.Errorf("%s got %d records, not %d: %v", name, len(took), records, err)
		}
	})
	return func() []time.Duration {
		running.Wait()
		return took
	}
}

// webhooks are receivers that take every record, and count them.
type webhooks struct{ records *atomic.Int64 }

func (webhooks) Check(string) error { return nil }

func (w webhooks) Send(_ context.Context, req push.Request) (push.Response, error) {
	sleep(receiverSeconds)
	w.records.Add(int64(len(req.Records)))
	return push.Response{Status: http.StatusOK}, nil
}

// startPushes pushes so many subscriptions to webhooks.
func (s *stack) startPushes(count int) {
	settings := api.PushSettings{URL: "https://receiver.invalid", MaxRecords: api.MaxPageRecords}
	for i := range count {
		sub := s.feed.Subscription(fmt.Sprint("push-", i), api.Earliest)
		if _, err := sub.SetPush(s.t.Context(), api.PushRequest{PushSettings: settings}); err != nil {
			s.t.Fatal(err)
		}
	}
}
