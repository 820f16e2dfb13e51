// Package ingest takes appends, and opens, seals and aborts explicit streams.
//
// Every append takes one way, whether it is alone, shares a batch with others, or is part of a transaction:
//
//	append.go   the ways in, and the loop that runs the checks again when the feed has changed
//	check.go    what a feed asks of an append
//	write.go    the protocol, from the WAL object to the receipt
//	atonce.go   its table writes as one transaction, where that costs less
//
// The other files are the protocol's steps. What a writer remembers of a feed may be out of date. Then a condition
// fails, and it reads the feed again. Package seal later turns the stream into a commit.
package ingest

import (
	"cmp"
	"context"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/tasks"
	"github.com/sealfeed/sealfeed/shared/internal/keylock"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/retry"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// Sealer takes a closed stream as far as it can go. It returns the stream if that is known, even beside an error.
type Sealer interface {
	Finish(ctx context.Context, feed catalog.Identity, n api.StreamNum) (*catalog.Stream, error)
	// CommitAtOnce returns no stream and no error if it has not made the commit, and never will.
	CommitAtOnce(ctx context.Context, f *catalog.Feed, commit catalog.AtOnce, records []api.Record) (*catalog.Stream, error)
}

// Options tunes a Writer. A zero field takes its default.
type Options struct {
	// Checks are what every append must pass, in order, besides the feed's require_version, review and exclusive source.
	Checks []Check
	// AutoAppends is how many appends fill an auto stream. Each is billed by the size of the stream's item.
	AutoAppends int64
	// InlineBytes is the largest explicit stream that a request seals itself, rather than wait for the sealer.
	InlineBytes int64
	// PlainWAL leaves WAL objects uncompressed, for a store that takes bytes faster than they can be compressed.
	PlainWAL bool
	// InTable keeps small WAL objects in the table.
	InTable bool
	// LightStreams makes auto streams light ones: see [catalog.LightStreams].
	LightStreams bool
	// GroupCommit stores concurrent small appends as one, in a process that serves many requests at once.
	GroupCommit bool
	// CheapTransactions says that a transaction costs no more than one write, so that a plain append should make just one.
	CheapTransactions bool
	// Appended, if set, is told the bytes of each batch that is stored. A duplicate is not stored.
	Appended func(bytes int64)
}

const (
	autoAppends = 64
	autoBytes   = 64 << 20
	inlineBytes = 32 << 20
	smallBytes  = 32 << 10 // the most in a small append, whose cost is that of its calls and not of its size
)

// Writer takes appends. It is safe for concurrent use.
type Writer struct {
	catalog   *catalog.Catalog
	views     *view.Store
	sealer    Sealer
	scheduler *tasks.Scheduler
	blobs     storage.Blobs
	clock     storage.Clock
	rand      storage.Rand
	retry     retry.Loop
	options   Options
	groups    groups
	cache     feedCache
	opening   keylock.Map[catalog.FeedID] // held while a stream is being opened
}

// New makes a writer.
func New(cat *catalog.Catalog, store *view.Store, ports storage.Ports, sealer Sealer, options Options) *Writer {
	options.AutoAppends = cmp.Or(options.AutoAppends, autoAppends)
	options.InlineBytes = cmp.Or(options.InlineBytes, inlineBytes)
	options.Checks = append([]Check{checkVersions, checkReview, checkExclusive}, options.Checks...)
	return &Writer{
		catalog: cat, views: store, sealer: sealer, scheduler: tasks.NewScheduler(cat, ports),
		blobs: ports.Blobs, clock: ports.Clock, rand: ports.Rand, retry: retry.New(ports), options: options,
	}
}
