// Package postgres mirrors PostgreSQL tables in feeds, by logical replication. docs/cdc.md is its manual.
//
// All of its state is in the feeds. Each has a [position], which the server stores atomically with the
// feed's commits, and only if nobody else has stored one since it was read. A session goes like this:
//
//  1. Check the server, the tables, the slot and the feeds. Nothing is changed until all is in order.
//  2. Mark each feed that needs a copy as being copied. Only then add its table to the publication, and
//     make the slot. So a published table whose feed has no position has lost its feed.
//  3. Copy those tables at a slot's snapshot, writing only the rows that differ from the feed's. The
//     last commit stores the snapshot's LSN. After a crash before that, the copy starts again.
//  4. Stream transactions from the slot. Each feed skips those before its own position, and gathers the
//     rest in an explicit stream, which is sealed between two transactions with the new position.
//  5. Now and then, move every feed's position up to the stream's, and only then confirm that to
//     PostgreSQL. So the slot is never ahead of a feed, unless that feed has lost something.
//
// A record's version is the LSN of its transaction's commit, which is the only LSN that rises in the order
// of delivery. After any failure the session ends, and a new one starts from what the feeds have stored.
package postgres

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

// DefaultSlot is the name of the slot and of the publication, unless another is given.
const DefaultSlot = "sealfeed"

// Config says what to mirror.
type Config struct {
	DSN        string   // what it leaves out comes from the PG* variables
	Slot       string   // also the publication's name
	Tables     []string // each TABLE or TABLE=FEED
	Ignore     []string // each TABLE.COLUMN
	Recopy     []string // tables to copy again
	DeadLetter string   // a feed for the rows that cannot be stored; without one they stop the run
	Follow     bool
	Observer   Observer

	limits limits
}

// Observer is told what a run is doing.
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
	checkpoint    time.Duration
}

func (l limits) withDefaults() limits {
	return limits{
		commitRecords: cmp.Or(l.commitRecords, api.MaxStreamRecords),
		bufferBytes:   cmp.Or(l.bufferBytes, 32<<20),
		checkpoint:    cmp.Or(l.checkpoint, 10*time.Second),
	}
}

var slotName = regexp.MustCompile(`^[a-z_][a-z0-9_]{0,62}$`)

func (c Config) validated() (Config, error) {
	c.Slot, c.limits = cmp.Or(c.Slot, DefaultSlot), c.limits.withDefaults()
	if !slotName.MatchString(c.Slot) {
		return c, refusef("the slot name %.80q must be up to 63 lower-case letters, digits and underscores, and not start with a digit", c.Slot)
	}
	if c.DeadLetter != "" {
		return c, api.CheckName("dead-letter feed", c.DeadLetter)
	}
	return c, nil
}

// Summary is what a run did for one table.
type Summary struct {
	Table       string `json:"table"`
	Feed        string `json:"feed"`
	Copied      int64  `json:"copied"`  // records that copies wrote
	Changes     int64  `json:"changes"` // records that streaming wrote
	DeadLetters int64  `json:"dead_letters,omitzero"`
	Suppressed  int64  `json:"suppressed,omitzero"` // rows that were left out, because their keys have been erased
	LSN         string `json:"lsn"`                 // the feed has every transaction that committed before this

	compared bool // a change of its partitions has led to a new copy
}

// connector is one run, which lasts through several sessions.
type connector struct {
	Config
	server    *client.Client
	summaries []Summary // in the order of Tables
	started   bool      // a session has passed its checks, so a later failure may be a passing one
	failures  int       // sessions in a row that have stored nothing
}

// Without Follow, a run gives up after this many sessions in a row that store nothing.
const mostFailures = 8

// Run brings the feeds up to all that was committed when it started. With Follow it goes on until ctx is done.
func Run(ctx context.Context, server *client.Client, config Config) ([]Summary, error) {
	config, err := config.validated()
	if err != nil {
		return nil, err
	}
	c := &connector{Config: config, server: server, summaries: make([]Summary, len(config.Tables))}
	for {
		err := c.runSession(ctx)
		switch {
		case ctx.Err() != nil && c.Follow:
			return c.summaries, nil
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err == nil && len(c.Recopy) == 0:
			return c.summaries, nil
		case err == nil:
			continue
		case !c.started || !isTransient(err) || (!c.Follow && c.failures >= mostFailures):
			return nil, err
		}
		pause := min(200*time.Millisecond<<min(c.failures, 10), 30*time.Second)
		c.failures++
		c.noticef("Trying again in %v: %v", pause, err)
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

// runSession returns nil when the run is over, or when it has put tables in Recopy for the next session.
func (c *connector) runSession(ctx context.Context) error {
	s, err := c.openSession(ctx)
	if err != nil {
		return err
	}
	defer s.close(ctx)
	if err := s.preflight(ctx); err != nil {
		return err
	}
	c.started = true
	if err := s.setUp(ctx); err != nil {
		return err
	}
	return s.stream(ctx)
}

func (c *connector) noticef(format string, args ...any) {
	c.Observer.Notice(fmt.Sprintf(format, args...))
}
