package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/connector/mirror"
)

// session is one connection to PostgreSQL, and all that has been read since it was made.
type session struct {
	*connector
	config   *pgx.ConnConfig
	db       *pgx.Conn
	types    typeCache
	database database
	choice   *choice

	slot     *slot   // nil if there is none
	survey   *survey // the last
	source   *mirror.Source
	mirrors  []*mirrored
	released []*mirrored     // whose tables are no longer chosen
	former   map[uint32]bool // the tables of the feeds that have left the stream
	problems []api.SourceProblem
	copies   []*copyJob // that are running, or have ended since the stream last started

	inGap    bool          // there can be no point until every feed is complete again
	gapSince time.Time     // by this machine's clock
	horizon  pglogrepl.LSN // nor can there be one before here
	stopAt   moment        // without Follow
}

func (c *connector) openSession(ctx context.Context) (*session, error) {
	config, err := parseDSN(c.DSN)
	if err != nil {
		return nil, err
	}
	config.RuntimeParams["synchronous_commit"] = "local" // See [session.markWAL].
	db, err := connect(ctx, config)
	if err != nil {
		return nil, err
	}
	return &session{connector: c, config: config, db: db, types: newTypeCache(db), former: map[uint32]bool{}}, nil
}

// run streams and copies until the run is over.
func (s *session) run(ctx context.Context) (err error) {
	if s.choice.DeadLetter != "" {
		if err := s.ensureDeadLetterFeed(ctx); err != nil {
			return err
		}
	}
	if err := mirror.Each(s.released, func(m *mirrored) error { return m.release(ctx, "") }); err != nil {
		return err
	}
	if !s.Follow {
		if s.stopAt, err = s.markWAL(ctx); err != nil {
			return err
		}
	}
	for {
		if err := s.stream(ctx); !errors.Is(err, errCopyEnded) {
			return err
		}
		if err := s.collectCopies(); err != nil {
			return err
		}
	}
}

func (s *session) openGap() {
	if !s.inGap {
		s.inGap, s.gapSince = true, time.Now()
	}
}

// incompleteness is an error if some feed is known to lack rows of its table.
func (s *session) incompleteness() error {
	var problems []error
	for _, m := range s.mirrors {
		if m.table != nil {
			problems = append(problems, m.table.problem, m.table.omission)
		}
	}
	return errors.Join(problems...)
}

func (s *session) close(ctx context.Context) {
	for _, job := range s.copies {
		job.stop()
	}
	cleanup, cancel := cleanupContext(ctx)
	defer cancel()
	for _, m := range s.mirrors {
		m.feed.Discard(cleanup)
	}
	hangUp(ctx, s.db.PgConn())
}
