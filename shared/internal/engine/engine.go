// Package engine assembles Sealfeed's logic on a backend. The server, the functions and the tests all
// get their parts from here, so that they run the same thing.
package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/backup"
	"github.com/sealfeed/sealfeed/shared/internal/engine/compact"
	"github.com/sealfeed/sealfeed/shared/internal/engine/core"
	"github.com/sealfeed/sealfeed/shared/internal/engine/derived"
	"github.com/sealfeed/sealfeed/shared/internal/engine/erase"
	"github.com/sealfeed/sealfeed/shared/internal/engine/feed"
	"github.com/sealfeed/sealfeed/shared/internal/engine/gc"
	"github.com/sealfeed/sealfeed/shared/internal/engine/iceberg"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ledger"
	"github.com/sealfeed/sealfeed/shared/internal/engine/merge"
	"github.com/sealfeed/sealfeed/shared/internal/engine/notify"
	"github.com/sealfeed/sealfeed/shared/internal/engine/push"
	"github.com/sealfeed/sealfeed/shared/internal/engine/query"
	"github.com/sealfeed/sealfeed/shared/internal/engine/scan"
	"github.com/sealfeed/sealfeed/shared/internal/engine/schema"
	"github.com/sealfeed/sealfeed/shared/internal/engine/seal"
	"github.com/sealfeed/sealfeed/shared/internal/engine/source"
	"github.com/sealfeed/sealfeed/shared/internal/engine/status"
	"github.com/sealfeed/sealfeed/shared/internal/engine/subscription"
	"github.com/sealfeed/sealfeed/shared/internal/engine/tasks"
	"github.com/sealfeed/sealfeed/shared/internal/engine/transaction"
	"github.com/sealfeed/sealfeed/shared/internal/engine/upload"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/retry"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

const defaultCacheBytes = 128 << 20

// Options tunes an engine. A zero field takes its default.
type Options struct {
	CacheBytes int64 // of packs
	Announce   func(context.Context, api.CommitEvent) error
	Observer   *telemetry.Observer
	Sender     push.Sender // an engine needs one to manage or deliver pushes

	Bucket string // that has the objects, if readers of Iceberg tables can get them from there

	// WipeTable overwrites the space in which the table still has deleted items, on a backend that keeps them.
	WipeTable func(context.Context) error

	TaskTimeout time.Duration // the longest that one background task may take; 0 for no limit

	// InTable keeps small appends and commits in the table, for a backend on which every call is billed and an
	// object costs as much as eight writes. Any engine reads what another has kept there.
	InTable bool

	PackRecords int64 // the most in one new pack
	Ingest      ingest.Options
	Query       query.Options
	Scan        scan.Options
	Compact     compact.Options
}

// Engine is one process's parts. Engines on the same backend share nothing else, like two functions.
type Engine struct {
	core.Services
	Sealer    *seal.Sealer
	Writer    *ingest.Writer
	Schemas   *schema.Manager
	Reader    *query.Reader
	Scanner   *scan.Scanner
	Feeds     *feed.Manager
	Compactor *compact.Compactor
	Collector *gc.Collector
	Merger    *merge.Merger
	Backups   *backup.Manager
	Eraser    *erase.Eraser
	Ledgers   *ledger.Reader
	Sources   *source.Registry
	Status    *status.Monitor
	Uploads   *upload.Loader
	Iceberg   *iceberg.Tables
	Tasks     *tasks.Runner

	Hub           *notify.Hub
	Subscriptions *subscription.Manager
	Transactions  *transaction.Coordinator
	Pushes        *push.Dispatcher
}

// New assembles an engine. It makes no call to the backend.
func New(ports storage.Ports, options Options) *Engine {
	observer := cmp.Or(options.Observer, telemetry.New(telemetry.Options{}))
	cat := catalog.New(retry.Table(ports))
	ports.Blobs = cat.Objects(ports.Blobs, ports.Clock)
	store := view.NewStore(cat, ports, cmp.Or(options.CacheBytes, defaultCacheBytes), options.InTable)
	services := core.Services{Ports: ports, Catalog: cat, Store: store, Scheduler: tasks.NewScheduler(cat, ports), Retry: retry.New(ports)}
	e := &Engine{Services: services}
	e.Ledgers = ledger.NewReader(e.Catalog)
	tracker := derived.New(e.Catalog, e.Store)
	e.Hub = notify.New(services)
	e.Iceberg = iceberg.New(services, options.Bucket)
	e.Sealer = seal.New(e.Catalog, e.Store, ports, seal.Options{
		Wake: func(ctx context.Context, id catalog.FeedID) error {
			sent, err := e.Hub.Notify(ctx, id)
			observer.Woke(sent)
			return err
		},
		Announce:    options.Announce,
		Committed:   e.Iceberg.Committed,
		PackRecords: options.PackRecords,
		InTable:     options.InTable,
		Lag:         func(_ context.Context, lag time.Duration) { observer.Sealed(lag) },
	})
	options.Ingest.Appended = observer.Appended
	options.Ingest.InTable, options.Compact.Thrifty = options.InTable, options.InTable
	options.Ingest.LightStreams = options.InTable && options.Announce == nil // An announcement needs a task until it is made.
	checkRows := func(ctx context.Context, f *catalog.Feed, b *ingest.Batch) error { return e.Schemas.Check(ctx, f, b) }
	options.Ingest.Checks = append(slices.Clip(options.Ingest.Checks), tracker.CheckLetters, checkRows)
	e.Writer = ingest.New(e.Catalog, e.Store, ports, e.Sealer, options.Ingest)
	e.Schemas = schema.New(services, e.Writer)
	e.Reader = query.New(e.Catalog, e.Store, options.Query)
	e.Scanner = scan.New(e.Store, ports, e.Reader, options.Scan)
	e.Subscriptions = subscription.New(services, e.Reader, e.Hub)
	e.Transactions = transaction.New(services, e.Writer, e.Subscriptions, tracker)
	e.Feeds = feed.New(services, e.Iceberg)
	options.Compact.Hold = e.Subscriptions.Hold
	options.Compact.Watch = func(ctx context.Context, f *catalog.Feed) (time.Time, error) {
		isTroubled, next := status.Watch(f, ports.Clock.Now())
		if isTroubled {
			observer.FeedTroubled(ctx, f.Name)
		}
		return next, e.Iceberg.Maintained(ctx, f)
	}
	e.Sources = source.New(services)
	e.Status = status.New(services, e.Reader, e.Subscriptions)
	e.Uploads = upload.New(services, upload.Options{
		Writer: e.Writer, Reader: e.Reader, Schemas: e.Schemas, Feeds: e.Feeds, Ledgers: e.Ledgers, Status: e.Status,
	})
	e.Compactor = compact.New(services, options.Compact)
	grace := cmp.Or(options.Compact.Grace, compact.DefaultGrace)
	e.Collector = gc.New(services, gc.Options{
		FinishDeleting: e.Feeds.FinishDeleting, DropSubscriptions: e.Subscriptions.Drop, DropIceberg: e.Iceberg.Drop,
		Grace: grace,
	})
	e.Merger = merge.New(services, e.Writer, e.Reader.RangeRecords())
	e.Pushes = push.New(services, push.Options{
		Sender: options.Sender, Subscriptions: e.Subscriptions, Transactions: e.Transactions, Feeds: e.Feeds, Sealer: e.Sealer,
		Failing: observer.PushFailing,
	})
	e.Backups = backup.New(services, e.Sealer, e.Feeds, e.Subscriptions, tracker)
	e.Eraser = erase.New(services, erase.Options{
		Sealer: e.Sealer, Writer: e.Writer, Compactor: e.Compactor, Collector: e.Collector, Subscriptions: e.Subscriptions,
		Iceberg: e.Iceberg, Grace: grace, WipeTable: options.WipeTable,
	})
	e.Tasks = tasks.New(e.Catalog, ports, options.TaskTimeout, tasks.Handlers{
		catalog.TaskStream:   e.Sealer.Handle,
		catalog.TaskWatch:    e.Sealer.Watch,
		catalog.TaskPush:     e.Pushes.Handle,
		catalog.TaskMaintain: e.Compactor.HandleMaintain,
		catalog.TaskSweep:    e.Collector.Sweep,
		catalog.TaskCollect:  e.Collector.Collect,
		catalog.TaskPurge:    e.Collector.Purge,
		catalog.TaskMerge:    e.Merger.Handle,
		catalog.TaskLoad:     e.Uploads.Handle,
		catalog.TaskErase:    e.Eraser.Handle,
		catalog.TaskWipe:     e.Eraser.HandleWipe,
		catalog.TaskIceberg:  e.Iceberg.Handle,
		catalog.TaskQueue:    e.Hub.DeleteQueue,
	})
	return e
}
