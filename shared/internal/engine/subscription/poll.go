package subscription

import (
	"context"
	"errors"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/notify"
	"github.com/sealfeed/sealfeed/shared/internal/engine/query"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// Wait says how a poll waits.
type Wait struct {
	For time.Duration
	// Parked, if set, is told when the poll parks and when it goes back to work. An error ends the poll.
	Parked func(parked bool) error
	// Relay, if set, reads the pages that are much work.
	Relay Relay
	// Advance, if set, is where a subscription is advanced to before it is read.
	Advance api.Position
}

// poll is a request for a page that is worth waiting for.
type poll struct {
	deadline time.Time
	feed     catalog.Identity
	page     api.Page
}

// await calls look until the poll has something to give, or its time is up. Look fills in the poll;
// its cause is 0 the first time.
func (m *Manager) await(ctx context.Context, wait Wait, look func(*poll, notify.Cause) error) (api.Page, error) {
	if wait.Parked == nil {
		wait.Parked = func(bool) error { return nil }
	}
	p := poll{deadline: m.Clock.Now().Add(min(wait.For, api.MaxWaitMS*time.Millisecond))}
	watch := m.hub.Watch()
	for cause := notify.Cause(0); ; {
		if err := look(&p, cause); err != nil {
			return api.Page{}, err
		}
		// An empty page short of the head has reached the query's To, and no commit will change that.
		if len(p.page.Records) > 0 || p.page.More || p.page.Commit < p.page.Head || !m.Clock.Now().Before(p.deadline) {
			return p.page, nil
		}
		err := wait.Parked(true)
		if err == nil {
			cause, err = watch.Park(ctx, p.feed.ID, p.deadline)
		}
		if err != nil || cause == notify.Released {
			return p.page, err
		}
		if err := wait.Parked(false); err != nil {
			return api.Page{}, err
		}
	}
}

// PollFeed reads a page of a feed, and waits for a commit that has records for it if there are none.
func (m *Manager) PollFeed(ctx context.Context, feed string, q api.PageQuery, wait Wait) (api.Page, error) {
	return m.await(ctx, wait, func(p *poll, cause notify.Cause) error {
		p.feed.Name = feed // From the second look on, it has its id too.
		return m.Store.ReadByID(ctx, p.feed, func(v *view.View) error {
			from, err := v.Resolve(ctx, q.From, api.Earliest)
			if err != nil {
				return err
			}
			relayed, err := wait.Relay.takes(ctx, v, from, q)
			if relayed {
				p.page, err = wait.Relay.read(ctx, v, from.Position(), q.Since)
			} else if err == nil {
				p.page, _, err = m.reader.PageFrom(ctx, v, from, q, query.Narrowing{})
			}
			if err != nil {
				return err
			}
			// From here on "head" is the head as the poll found it.
			if p.feed, q.From = v.Identity, p.page.End; cause == 0 && q.Since != "" && len(p.page.Records) == 0 {
				q.Since, err = resolveOnce(ctx, v, q.Since)
			}
			return err
		})
	})
}

// resolveOnce returns a position that stays where one that follows the head is now.
func resolveOnce(ctx context.Context, v *view.View, position api.Position) (api.Position, error) {
	if c, err := v.Resolve(ctx, position, ""); err == nil && c.Offset == v.Head.Offset {
		return c.Position(), nil
	}
	return position, ctx.Err()
}

// resolveFrom returns a position as a cursor.
func resolveFrom(ctx context.Context, v *view.View, position api.Position) (api.Position, error) {
	c, err := v.Resolve(ctx, position, "")
	if err != nil {
		return position, err
	}
	return c.Position(), nil
}

// Poll is [Manager.Page], but waits for a commit that has records for it if there are none. A
// member's poll renews its lease, and waits for half of that at most.
func (m *Manager) Poll(ctx context.Context, ref Ref, q api.SubscriptionQuery, wait Wait) (api.Page, error) {
	start := m.Clock.Now()
	return m.await(ctx, wait, func(p *poll, cause notify.Cause) error {
		// A member's last look is a full one, since it may have been given segments meanwhile.
		if cause == notify.Routine || cause == notify.Timeout && q.Member == "" {
			if f, err := m.Catalog.FeedByID(ctx, p.feed); err == nil && f.Head.Commit == p.page.Head {
				return nil
			}
		}
		read := func(s *state) (err error) {
			if member, err := s.member(q.Member); err == nil && start.Add(member.lease/2).Before(p.deadline) {
				p.deadline = start.Add(member.lease / 2)
			}
			if cause == 0 && q.From != "" { // From here on "head" is the head as the poll found it.
				if q.From, err = resolveFrom(ctx, s.view, q.From); err != nil {
					return err
				}
			}
			s.relay = wait.Relay
			return m.readOn(ctx, s, q, p)
		}
		var advance api.Position
		if cause == 0 {
			advance = wait.Advance
		}
		if q.Member == "" && advance != "" {
			if _, err := m.change(ctx, ref, func(s *state) error { return s.advanceTo(ctx, advance) }); err != nil {
				return err
			}
		}
		if q.Member == "" {
			return m.open(ctx, ref, m.loadWhole, read)
		}
		s, err := m.heartbeat(ctx, ref, q.Member, cause == 0, advance)
		if err != nil {
			return err
		}
		return m.inspectFrom(ctx, s.stored, s.view.Feed, read)
	})
}

// heartbeat takes up the segments of members that have lapsed. Only as it arrives does a poll show that its
// member is alive and idle: later on, the client may have given up on it and be at work on another's page.
// Any advance comes first, in the same write, since the member may then give segments up.
func (m *Manager) heartbeat(ctx context.Context, ref Ref, id string, arriving bool, advance api.Position) (*state, error) {
	if err := api.CheckName("member", id); err != nil {
		return nil, err
	}
	return m.change(ctx, ref, func(s *state) error {
		member, err := s.member(id)
		if err == nil && advance != "" {
			err = s.advanceTo(ctx, advance)
		}
		if err == nil && arriving {
			s.renew(member, false)
		} else if err == nil {
			s.share(nil)
		}
		return err
	})
}

// advanceTo is a poll's advance. One that moves nothing needs no lease on the segments: a repeat must
// pass although its first try, having advanced them, has handed some to another member.
func (s *state) advanceTo(ctx context.Context, end api.Position) error {
	reached, err := s.progress(ctx, end)
	if err != nil {
		return err
	}
	moved := s.positions
	if reached.moveOn(&moved, allSegments); moved == s.positions {
		return nil
	}
	return s.advance(ctx, api.AdvanceRequest{End: end}, segments{})
}

// readOn reads from the end of the poll's last page, which was empty, unless that has been overruled.
func (m *Manager) readOn(ctx context.Context, s *state, q api.SubscriptionQuery, p *poll) error {
	var searched api.Position
	if p.page.End != "" {
		_, err := s.progress(ctx, p.page.End)
		if _, overruled := errors.AsType[*api.Error](err); !overruled {
			searched = p.page.End
		}
	}
	page, err := m.page(ctx, s, q, searched)
	if err == nil {
		p.page, p.feed = page, s.view.Identity
	}
	return err
}
