package subscription

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
)

const (
	defaultLease = 30 * time.Second
	leastLease   = time.Second
	longestLease = 24 * time.Hour

	maxMembers = 2 * api.SegmentCount // Those that get no segment stand by.
)

// member is a consumer whose lease has not lapsed.
type member struct {
	id       string
	epoch    int64
	lease    time.Duration
	expires  time.Time
	segments segments
}

func (m *member) describe() api.Lease {
	return api.Lease{Segments: m.segments.String(), Expires: m.expires}
}

func (s *state) find(id string) (int, bool) {
	return slices.BinarySearchFunc(s.members, id, func(m member, id string) int { return strings.Compare(m.id, id) })
}

// member returns a member of the group, or says that its lease is lost.
func (s *state) member(id string) (*member, error) {
	i, found := s.find(id)
	if !found {
		return nil, api.ErrLeaseLost.Withf(
			"member %q of subscription %q has lapsed, has left or never joined: join, and read from the saved position", id, s.stored.Name)
	}
	return &s.members[i], nil
}

// memberOf returns the member that joined with that epoch, or nil.
func (s *state) memberOf(epoch int64) *member {
	if i := slices.IndexFunc(s.members, func(m member) bool { return m.epoch == epoch }); i >= 0 {
		return &s.members[i]
	}
	return nil
}

// requireOwner refuses a member that does not own some segments. An epoch of 0 is no member, and passes.
func (s *state) requireOwner(epoch int64, some segments) error {
	if m := s.memberOf(epoch); m != nil && !some.within(m.segments) {
		return api.ErrLeaseLost.Withf("member %q does not own segments %s now: read again from the saved position",
			m.id, some.without(m.segments))
	}
	return nil
}

// Join adds a member to a subscription's group, or renews its lease.
func (m *Manager) Join(ctx context.Context, ref Ref, id string, req api.JoinRequest) (api.Lease, error) {
	if err := api.CheckName("member", id); err != nil {
		return api.Lease{}, err
	}
	if ms := req.LeaseMS; ms != 0 && (ms < leastLease.Milliseconds() || ms > longestLease.Milliseconds()) {
		return api.Lease{}, api.ErrInvalidRequest.Withf("lease_ms must be from %d to %d, not %d",
			leastLease.Milliseconds(), longestLease.Milliseconds(), ms)
	}
	s, err := m.change(ctx, ref, func(s *state) error {
		if err := s.requirePulled(); err != nil {
			return err
		}
		if i, found := s.find(id); !found && !req.Busy {
			if len(s.members) == maxMembers {
				return api.ErrTooLarge.Withf("subscription %q has %d members, which is the limit", ref.Name, maxMembers)
			}
			s.joins++
			s.members = slices.Insert(s.members, i, member{id: id, epoch: s.joins})
		}
		joined, err := s.member(id)
		if err == nil {
			joined.lease = cmp.Or(time.Duration(req.LeaseMS)*time.Millisecond, defaultLease)
			s.renew(joined, req.Busy)
		}
		return err
	})
	if err != nil {
		return api.Lease{}, err
	}
	joined, err := s.member(id)
	if err != nil {
		return api.Lease{}, err
	}
	return joined.describe(), nil
}

// Leave hands a member's segments to the others. One that is not in the group has left already.
func (m *Manager) Leave(ctx context.Context, ref Ref, id string) error {
	if err := api.CheckName("member", id); err != nil {
		return err
	}
	s, err := m.change(ctx, ref, func(s *state) error {
		s.members = slices.DeleteFunc(s.members, func(m member) bool { return m.id == id })
		s.share(nil)
		return nil
	})
	if err == nil && len(s.members) > 0 {
		m.notify(ctx, s.view.ID)
	}
	return err
}

// renew starts a member's lease afresh. Unless it is busy with a page, it gives up what is over its share.
func (s *state) renew(m *member, busy bool) {
	m.expires = s.now.Add(m.lease).UTC().Truncate(time.Microsecond)
	if busy {
		m = nil
	}
	s.share(m)
}

// share gives the segments that nobody owns to the members that are short of an even share. It takes
// segments only from idle, which may be nil: any other member may be at work on their records.
func (s *state) share(idle *member) {
	// Where the segments do not divide evenly, those who have most keep the odd ones, so that fewest move.
	ranked := make([]*member, len(s.members))
	for i := range s.members {
		ranked[i] = &s.members[i]
	}
	slices.SortStableFunc(ranked, func(a, b *member) int { return b.segments.count() - a.segments.count() })
	fairShare := func(rank int) int { return (api.SegmentCount + len(ranked) - 1 - rank) / len(ranked) }

	free := allSegments
	for rank, m := range ranked {
		for n := api.SegmentCount - 1; m == idle && m.segments.count() > fairShare(rank); n-- {
			m.segments.remove(n)
		}
		free = free.without(m.segments)
	}
	for rank, m := range ranked {
		for !free.empty() && m.segments.count() < fairShare(rank) {
			n := free.first()
			m.segments.add(n)
			free.remove(n)
		}
	}
}
