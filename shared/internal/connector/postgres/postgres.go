// Package postgres mirrors PostgreSQL tables in feeds, by logical replication, and keeps feeds in PostgreSQL tables.
// docs/cdc.md is its manual. Package mirror has the parts that any database needs.
//
// All the state of a capture is in Sealfeed. Each feed has a [position], which the server stores atomically with the feed's
// commits, and only if nobody else has stored one since it was read. The feeds share a source, whose reports have the choice of
// tables, the newest point, and the LSN that the quiet feeds have reached. A session goes like this:
//
//  1. Check the server, the tables, the slot and the feeds. Nothing is changed until all is in order (preflight.go).
//  2. Stream transactions from the slot (stream.go). Each feed skips those before its own position, and gathers the rest in
//     an explicit stream (apply.go).
//  3. Now and then, between two transactions, make a checkpoint (checkpoint.go). Read the catalog, since a migration can change
//     every row and stream nothing (survey.go, match.go). Seal the feeds that have changed, report, and only then confirm the
//     LSN to PostgreSQL. So the slot is never ahead of a feed, unless that feed has lost something. If every feed is
//     complete, the report makes this a point.
//  4. A feed whose table is new or has been altered is marked as needing a copy, and leaves the stream. Only then is the table
//     published. It is copied in the background, at a slot's snapshot, and only the rows that differ are written (copy.go).
//     The last commit stores the snapshot's LSN. After a crash before that, the copy starts again.
//  5. The slot is held at the snapshot meanwhile. When the copy ends, the stream starts again from there, as after a crash.
//
// A record's version is the LSN of its transaction's commit, which is the only LSN that rises in the order of delivery.
//
// The way back is in the files named target*.go.
package postgres

import (
	"cmp"
	"context"
	"regexp"
	"sync"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/connector/mirror"
)

// DefaultSlot is the name of the slot and of the publication, unless another is given.
const DefaultSlot = "sealfeed"

// Config says what to mirror. With neither Schemas nor Tables, the choice of the last run holds, and the rest adds to that.
type Config struct {
	DSN        string   // what it leaves out comes from the PG* variables
	Slot       string   // also the publication's name
	Schemas    []string // whose tables are all mirrored, now and later
	Exclude    []string // but for these
	Tables     []string // each TABLE or TABLE=FEED
	Ignore     []string // each TABLE.COLUMN
	Recopy     []string // tables to copy again, or "*" for all
	DeadLetter string   // a feed for the rows that cannot be stored; without one they stop the run
	Follow     bool
	Observer   Observer

	limits limits
}

// Observer is told what a run is doing, by one goroutine at a time.
type Observer interface {
	// Notice reports something that the user should know.
	Notice(text string)
	// Copying reports the rows of a table that have been read so far. The estimate of all is 0 if unknown.
	Copying(table string, rows, estimate int64, done bool)
	// Lag reports how far the feeds are behind PostgreSQL.
	Lag(walBytes int64, age time.Duration)
}

// limits are sizes and times that tests make smaller. A zero field takes its default.
type limits struct {
	commitRecords int64
	bufferBytes   int // of a transaction's rows, before they are sent to streams
	compareBytes  int
	checkpoint    time.Duration // the longest between two
}

func (l limits) withDefaults() limits {
	return limits{
		commitRecords: cmp.Or(l.commitRecords, api.MaxStreamRecords),
		bufferBytes:   cmp.Or(l.bufferBytes, 32<<20),
		compareBytes:  cmp.Or(l.compareBytes, mirror.DefaultCompareBytes),
		checkpoint:    cmp.Or(l.checkpoint, 10*time.Second),
	}
}

var slotName = regexp.MustCompile(`^[a-z_][a-z0-9_]{0,62}$`)

// Summary is what a run did for one table.
type Summary struct {
	Table       string `json:"table"`
	Feed        string `json:"feed"`
	Copied      int64  `json:"copied"`  // records that copies wrote
	Changes     int64  `json:"changes"` // records that streaming wrote
	DeadLetters int64  `json:"dead_letters,omitzero"`
	Suppressed  int64  `json:"suppressed,omitzero"` // rows that were left out, because their keys have been erased
	LSN         string `json:"lsn"`                 // the feed has every transaction that committed before this

	copies int // that the run has started
}

// connector is one run, which lasts through several sessions.
type connector struct {
	Config
	runner    *mirror.Runner
	server    *client.Client
	summaries []*Summary
	reporting *mirror.Source // of the last session that passed its checks
	observing sync.Mutex
}

func newConnector(server *client.Client, config Config) (*connector, error) {
	config.Slot, config.limits = cmp.Or(config.Slot, DefaultSlot), config.limits.withDefaults()
	if !slotName.MatchString(config.Slot) {
		return nil, refusef("the slot name %.80q must be up to 63 lower-case letters, digits and underscores, and not start with a digit",
			config.Slot)
	}
	c := &connector{Config: config, server: server}
	notice := func(text string) { c.observe(func(o Observer) { o.Notice(text) }) }
	c.runner = &mirror.Runner{Follow: config.Follow, Notice: notice, IsLasting: isLasting}
	if c.DeadLetter != "" {
		return c, api.CheckName("dead-letter feed", c.DeadLetter)
	}
	return c, nil
}

// Run brings the feeds up to all that was committed when it started. With Follow it goes on until ctx is done.
// If it has had to leave only some feeds behind, it returns the summaries beside its error.
func Run(ctx context.Context, server *client.Client, config Config) ([]Summary, error) {
	c, err := newConnector(server, config)
	if err != nil {
		return nil, err
	}
	var incomplete error
	err = c.runner.Run(ctx, func(ctx context.Context) error {
		s, err := c.openSession(ctx)
		if err != nil {
			return err
		}
		defer s.close(ctx)
		if err := s.preflight(ctx); err != nil {
			return err
		}
		c.runner.Started()
		c.reporting = s.source
		err = s.run(ctx)
		incomplete = s.incompleteness()
		return err
	})
	if (err != nil || c.Follow) && c.reporting != nil {
		cleanup, cancel := cleanupContext(ctx)
		defer cancel()
		_ = c.reporting.Stop(cleanup) // If this fails, its silence soon says the same.
	}
	if err != nil || c.Follow {
		return nil, err
	}
	var summaries []Summary
	for _, summary := range c.summaries {
		summaries = append(summaries, *summary)
	}
	return summaries, incomplete
}

// summaryOf returns the summary of a feed, which it adds if it is new.
func (c *connector) summaryOf(feed string) *Summary {
	for _, summary := range c.summaries {
		if summary.Feed == feed {
			return summary
		}
	}
	c.summaries = append(c.summaries, &Summary{Feed: feed})
	return c.summaries[len(c.summaries)-1]
}

func (c *connector) observe(tell func(Observer)) {
	c.observing.Lock()
	defer c.observing.Unlock()
	tell(c.Observer)
}

func (c *connector) noticef(format string, args ...any) { c.runner.Noticef(format, args...) }
