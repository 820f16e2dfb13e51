// Package server runs all of Sealfeed in one long-lived process: the routes, the sealer, the janitor
// and the dispatcher. It is apart from package app to keep the embedded store out of the functions.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/internal/engine/compact"
	"github.com/sealfeed/sealfeed/shared/internal/engine/iceberg/refresh"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/local"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
	"github.com/sealfeed/sealfeed/shared/internal/transport/httpapi"
)

// DefaultListen is where a server listens unless told otherwise.
const DefaultListen = "127.0.0.1:7480"

const (
	inFlightBytes = 512 << 20

	headerTimeout  = 10 * time.Second
	requestTimeout = 30 * time.Second // for the headers and the body to arrive
	idleTimeout    = 2 * time.Minute
	drainTimeout   = 10 * time.Second // for requests to finish at shutdown
)

// Config is a server's settings.
type Config struct {
	Listen       string // host and port; port 0 picks a free one
	Token        string // the root token; with none, the server listens only on loopback
	AllowOrigins []string
	AllowPush    []string         // networks that webhooks may be on though they are not public
	Log          *slog.Logger     // nil for none
	Ready        func(url string) // if set, called once the server listens
}

// embedded is the tuning for a local disk.
var embedded = app.Tuning{
	NoTable: true,
	Ingest: ingest.Options{
		AutoAppends:       512,  // No write is billed by the size of its item.
		PlainWAL:          true, // It lives for a second, and is quicker to write than to compress.
		CheapTransactions: true, // A transaction costs no more than a write.
	},
	Compact: compact.Options{
		PackBytes: 32 << 20,         // Merging shares its processors and memory with the appends.
		Grace:     10 * time.Second, // Reads are short, and one that misses a replaced pack looks again.
		Runs:      48,               // A lookup in a run is a read from a local file, and a merged run takes half as much disk again.
	},
}

// OpenDir opens the embedded store in a folder, and makes it first if there is none.
func OpenDir(dir string) (app.Backend, error) {
	local, err := local.Open(dir)
	if err != nil {
		return app.Backend{}, err
	}
	ports, tuning := local.Ports(), embedded
	tuning.WipeTable = local.Wipe
	return app.Backend{
		Name: "embedded", Blobs: ports.Blobs, Table: ports.Table, Close: local.Close,
		DiskFull: local.DiskFull, Warning: local.Warning(), Tuning: tuning,
	}, nil
}

// ShrinkDir gives back the unused space in the table of a folder that no server has open. It returns
// the table's size before and after.
func ShrinkDir(dir string) (before, after int64, err error) { return local.Shrink(dir) }

// Serve answers requests and does the background work until ctx ends. It then answers the parked
// polls and lets other requests finish. However it returns, it closes the backend.
// It tunes the process's garbage collector, unless GOGC and GOMEMLIMIT do.
func Serve(ctx context.Context, backend app.Backend, config Config) (err error) {
	if backend.Close != nil {
		defer func() { err = errors.Join(err, backend.Close()) }()
	}
	tuneCollector()
	log := cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	if backend.Warning != "" {
		log.Warn(backend.Warning)
	}
	disk := &diskMonitor{isFull: backend.DiskFull, log: log}
	queue := newQueue(backend.Queue)
	ports := storage.Ports{Blobs: backend.Blobs, Table: backend.Table, Queue: queue, Clock: storage.SystemClock{}, Rand: storage.SystemRand{}}
	settings := app.Config{
		Backend: backend.Name, Bucket: backend.Bucket,
		Open: config.Token == "", AllowOrigins: config.AllowOrigins, AllowPush: config.AllowPush,
		MaxInFlightBytes: inFlightBytes, Log: log, Tuning: backend.Tuning,
		Scrape: func(w io.Writer, m telemetry.Metrics) {
			writePrometheus(w, m)
			disk.writeMetric(w)
		},
	}
	settings.Tuning.Ingest.GroupCommit = true
	if !settings.Open {
		if strings.ContainsFunc(config.Token, func(r rune) bool { return r <= ' ' || r > '~' }) {
			return errors.New("the token must be printable ASCII without spaces, or no client could send it")
		}
		settings.RootTokenSHA256 = app.HashToken(config.Token)
	}
	a, err := app.New(ports, settings)
	if err != nil {
		return err
	}
	refresh.Install(a.Engine, refresh.Options{})
	listener, err := listen(cmp.Or(config.Listen, DefaultListen), settings.Open)
	if err != nil {
		return err
	}

	// The workers outlive ctx, since a request that is finishing may be waiting for a seal.
	stopWorkers := startWorkers(context.WithoutCancel(ctx), a, queue, disk)
	defer stopWorkers()
	server := newHTTPServer(a.Handler(app.All), log)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	if config.Ready != nil {
		config.Ready("http://" + listener.Addr().String())
	}
	select {
	case err = <-failed:
	case <-ctx.Done():
	}

	a.Engine.Hub.Release()
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if server.Shutdown(draining) != nil {
		// Cutting a request off is as safe as a crash: it is stored whole or not at all.
		log.Warn("cutting off requests that did not finish", "waited", drainTimeout)
		_ = server.Close()
	}
	return err
}

func newHTTPServer(handler http.Handler, log *slog.Logger) *http.Server {
	return &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       requestTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    32 << 10,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
}

func listen(address string, loopbackOnly bool) (net.Listener, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %q: give a host and a port, such as %s", address, DefaultListen)
	}
	if loopbackOnly && !httpapi.IsLoopback(host) {
		return nil, fmt.Errorf(
			"%s is open to other machines, so it needs a token: set --token or SEALFEED_TOKEN, or listen on 127.0.0.1", address)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w: choose another address with --listen", err)
	}
	return listener, nil
}
