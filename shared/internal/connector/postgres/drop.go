package postgres

import (
	"context"
	"fmt"

	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/connector/mirror"
)

// Dropped says what [Drop] found to remove.
type Dropped struct {
	Slot        bool `json:"slot"`
	Publication bool `json:"publication"`
}

// Drop removes the slot and the publication, so that PostgreSQL keeps no WAL for them. The feeds stay, and take other writers again.
func Drop(ctx context.Context, server *client.Client, config Config) (Dropped, error) {
	s, err := openOnce(ctx, server, config)
	if err != nil {
		return Dropped{}, err
	}
	defer s.close(ctx)
	if err := s.claimSlot(ctx); err != nil {
		return Dropped{}, err
	}
	s.choice = new(choice)
	found, err := s.takeSurvey(ctx, s.db) // It refuses a publication that is not the connector's.
	if err != nil {
		return Dropped{}, err
	}
	if s.slot != nil {
		if _, err := s.db.Exec(ctx, `SELECT pg_drop_replication_slot($1)`, s.Slot); err != nil {
			return Dropped{}, fmt.Errorf("drop the slot %s: %w", s.Slot, err)
		}
	}
	if found.Publication != nil {
		if _, err := s.db.Exec(ctx, "DROP PUBLICATION "+quote(s.Slot)); err != nil {
			return Dropped{}, fmt.Errorf("the slot is gone, but the publication %s could not be dropped: %w", s.Slot, err)
		}
	}
	// A disk that is filling up must not have to wait for Sealfeed.
	if err := s.endSource(ctx); err != nil {
		s.noticef("The feeds still refuse other writers, so run this again when Sealfeed can be reached: %v.", err)
	}
	return Dropped{Slot: s.slot != nil, Publication: found.Publication != nil}, nil
}

func (s *session) endSource(ctx context.Context) error {
	if err := s.openSource(ctx); err != nil {
		return err
	}
	members, err := s.members(ctx)
	if err != nil {
		return err
	}
	if err := mirror.Each(members, func(m *mirrored) error { return m.release(ctx, s.source.ID) }); err != nil {
		return err
	}
	var feeds []*mirror.Feed
	for _, m := range members {
		feeds = append(feeds, m.feed)
	}
	return s.source.End(ctx, feeds)
}

// openOnce opens a session for a command that does not try again.
func openOnce(ctx context.Context, server *client.Client, config Config) (*session, error) {
	c, err := newConnector(server, config)
	if err != nil {
		return nil, err
	}
	s, err := c.openSession(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.describeDatabase(ctx); err != nil {
		s.close(ctx)
		return nil, err
	}
	return s, nil
}
