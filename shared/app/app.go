// Package app wires a backend and a configuration into what the functions and the server run: HTTP
// handlers, job messages and the schedule.
package app

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/connector/webhook"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/compact"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/engine/push"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/meter"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
	"github.com/sealfeed/sealfeed/shared/internal/transport/auth"
	"github.com/sealfeed/sealfeed/shared/internal/transport/httpapi"
)

// Function names one of the Lambda functions.
type Function = httpapi.Function

// The functions, by their names under functions/.
const (
	Ingest              = httpapi.Ingest
	Read                = httpapi.Read
	Waiter              = httpapi.Waiter
	Admin               = httpapi.Admin
	Sealer     Function = "sealer"
	Janitor    Function = "janitor"
	Importer   Function = "importer"
	Dispatcher Function = "dispatcher"

	// All stands for every function at once.
	All = httpapi.All
)

// Route is a method, a path and the function that serves them.
type Route = httpapi.Route

// Routes lists every route of the API.
func Routes() []Route { return httpapi.Routes() }

// Backend is the storage of a long-lived server, which keeps its job queues in memory.
type Backend struct {
	Name   string
	Bucket string // that has the blobs, if one does
	Blobs  storage.Blobs
	Table  storage.Table
	Queue  storage.Queue // for wake-ups between processes; nil if only one uses the storage
	Close  func() error  // may be nil

	DiskFull func() bool // reports whether appends are refused for lack of room; may be nil
	Warning  string      // for the log, about the state in which the storage was found

	Tuning Tuning
}

// Tuning fits the engine to a backend. The zero value suits AWS.
type Tuning struct {
	NoTable bool // keep no records in the table, where a file costs nothing
	Ingest  ingest.Options
	Compact compact.Options

	WipeTable func(context.Context) error // see [engine.Options]
}

// Config is an app's settings.
type Config struct {
	Backend string // its name, for /v1/info
	Bucket  string // that has its blobs, if one does

	// Exactly one of these is set. Open needs no token, and answers only to loopback names.
	RootTokenSHA256 string // see [HashToken]
	Open            bool

	AllowOrigins     []string    // of web pages that may call the API, or "*"
	AllowPush        []string    // networks that webhooks may be on though they are not public, such as 10.0.0.0/8
	Sender           push.Sender // if set, it makes the requests to webhooks, and AllowPush is not used
	CacheBytes       int64       // of packs; 0 for the default
	MaxInFlightBytes int64       // that requests may hold before others get 429; 0 for no bound

	Tuning Tuning

	// Reader, if set, leads to the [Read] function, which then makes the larger pages of this one's polls.
	Reader http.RoundTripper

	// Announce, if set, is called at least once for each commit.
	Announce func(context.Context, api.CommitEvent) error

	Log        *slog.Logger // nil for none
	MetricsOut io.Writer    // for CloudWatch's embedded format; nil for none
	Stack      string       // the dimension of those metrics
	// ReportTraffic adds the metrics that no alarm needs, at the cost of a line for each request.
	ReportTraffic bool
	// Scrape, if set, writes the metrics that are served at /metrics.
	Scrape func(io.Writer, telemetry.Metrics)
}

// HashToken returns a token's SHA-256 in hex.
func HashToken(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

// App is Sealfeed on one backend. It is safe for concurrent use.
type App struct {
	Engine   *engine.Engine
	Observer *telemetry.Observer

	http httpapi.Config
}

// memoryWait is how long a request waits for memory before it gets 429.
const memoryWait = 3 * time.Second

// taskTimeout is the longest that Lambda lets a function run. A server holds its tasks to the same.
const taskTimeout = 15 * time.Minute

// New makes an app. It makes no call to the backend.
func New(ports storage.Ports, config Config) (*App, error) {
	root, err := config.rootHash()
	if err != nil {
		return nil, err
	}
	origins, err := httpapi.ParseOrigins(config.AllowOrigins)
	if err != nil {
		return nil, err
	}
	if config.Sender == nil {
		networks, err := webhook.ParseNetworks(config.AllowPush)
		if err != nil {
			return nil, err
		}
		config.Sender = webhook.New(networks)
	}
	observer := telemetry.New(telemetry.Options{
		Log: config.Log, CloudWatch: config.MetricsOut, Stack: config.Stack, ReportTraffic: config.ReportTraffic,
	})
	e := engine.New(meter.Meter(ports), engine.Options{
		CacheBytes: config.CacheBytes, Announce: config.Announce, Observer: observer,
		Ingest: config.Tuning.Ingest, Compact: config.Tuning.Compact, WipeTable: config.Tuning.WipeTable,
		InTable: !config.Tuning.NoTable, TaskTimeout: taskTimeout, Sender: config.Sender, Bucket: config.Bucket,
	})
	a := &App{Engine: e, Observer: observer}
	a.http = httpapi.Config{
		Engine: e, Authority: auth.New(e.Catalog, ports, root), Observer: observer,
		Version: Version(), Backend: config.Backend, Open: config.Open, Origins: origins, Reader: config.Reader,
	}
	if config.MaxInFlightBytes > 0 {
		a.http.Memory = httpapi.NewMemory(config.MaxInFlightBytes, memoryWait)
	}
	if config.Scrape != nil {
		a.http.Metrics = func(w io.Writer) {
			metrics := observer.Metrics()
			metrics.ParkedPolls = int64(e.Hub.Parked())
			config.Scrape(w, metrics)
		}
	}
	return a, nil
}

func (c Config) rootHash() (auth.Hash, error) {
	hash, err := hex.DecodeString(c.RootTokenSHA256)
	switch {
	case c.Open && c.RootTokenSHA256 == "":
		return auth.Hash{}, nil
	case c.Open:
		return auth.Hash{}, errors.New("a server cannot both be open and have a root token")
	case err != nil || len(hash) != sha256.Size:
		return auth.Hash{}, errors.New("the root token's hash must be a SHA-256 in 64 hex digits")
	}
	return auth.Hash(hash), nil
}

// Handler serves one function's routes, or [All].
func (a *App) Handler(f Function) http.Handler { return httpapi.New(a.http, f) }

// VendWith has the handlers that are made from now on send the readers of Iceberg tables to the bucket itself.
func (a *App) VendWith(vendor httpapi.Vendor) { a.http.Vendor = vendor }

// HandleJob does the work of one message from a job queue.
func (a *App) HandleJob(ctx context.Context, body string) error {
	return a.Observer.Run(ctx, "job", func(ctx context.Context) error { return a.Engine.Tasks.Handle(ctx, body) })
}

// RunSchedule does whatever is due for the [Sealer], the [Janitor] or the [Dispatcher], so that no lost message matters.
func (a *App) RunSchedule(ctx context.Context, f Function) error {
	var queue storage.Address
	switch f {
	case Sealer:
		queue = storage.SealJobs
	case Janitor:
		queue = storage.UpkeepJobs
	case Dispatcher:
		queue = storage.PushJobs
	default:
		return fmt.Errorf("function %q has no schedule", f)
	}
	return a.Observer.Run(ctx, string(f)+" sweep", func(ctx context.Context) error { return a.Engine.Tasks.RunDue(ctx, queue) })
}
