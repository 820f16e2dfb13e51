package api

import (
	"slices"
	"time"
)

// The limits of a [SourceState].
const (
	MaxSourceFeeds      = 2000
	MaxSourceStateBytes = 380 << 10 // as JSON
)

// Source is where a connector has got to in the system that it mirrors in a feed.
type Source struct {
	Name     string `json:"name"`     // of that system, for people
	Position string `json:"position"` // whatever the connector needs in order to resume
	Revision int64  `json:"revision"` // counts from 1

	// Exclusive makes the feed refuse every write but the connector's and an erasure's, and lets the connector change its schema.
	Exclusive bool `json:"exclusive,omitzero"`
	// ID names the [SourceState] that the feed shares with the others that the connector fills.
	ID string `json:"id,omitzero"`

	// A backup records these two from that state, and a restored feed has them until its next seal. A seal ignores them.
	Point   Date   `json:"point,omitzero"`   // the newest point
	Reached string `json:"reached,omitzero"` // the state's Position, if that spoke for this revision
}

// CheckOverride refuses to change the table of a feed that a connector fills, unless that is forced and the source is not exclusive.
func (s Source) CheckOverride(feed string, force bool) error {
	switch {
	case s.Exclusive:
		return ErrInvalidRequest.Withf("feed %q mirrors %.200q, and takes no other writes: make the change there, or in a fork", feed, s.Name)
	case s != (Source{}) && !force:
		return ErrInvalidRequest.Withf("feed %q mirrors %.200q, and would no longer agree with that: make the change there, or use force",
			feed, s.Name)
	}
	return nil
}

// SourceActivity is what a connector was doing when it last reported.
type SourceActivity string

// The activities.
const (
	SourceRunning SourceActivity = "running"
	SourceIdle    SourceActivity = "idle"    // a run has finished, and another is expected
	SourceStopped SourceActivity = "stopped" // it was interrupted, or has failed
	SourceEnded   SourceActivity = "ended"   // it will not run again
)

// SourceState is what a connector last said of all the feeds that it fills.
//
// A point is a state of the mirrored system that all those feeds have in full. Its date is that of the commits which
// complete it, so [AsOf] that date gives the same state in each.
type SourceState struct {
	Revision int64          `json:"revision"` // counts the reports from 1; 0 if there has been none
	Name     string         `json:"name,omitzero"`
	Activity SourceActivity `json:"activity,omitzero"`
	Feeds    []SourceFeed   `json:"feeds,omitempty"`

	Point Date `json:"point,omitzero"` // the newest, as an instant
	// InGap says that the dates after Point name no state, up to that of the next point: a table is being copied, for example.
	InGap bool `json:"in_gap,omitzero"`

	Position string `json:"position,omitzero"` // how far the feeds have come, at the revisions in Feeds, in the connector's own terms
	Config   string `json:"config,omitzero"`   // whatever else the connector wants to remember

	Problems     []SourceProblem `json:"problems,omitempty"`
	LagS         int64           `json:"lag_s,omitzero"`
	HeldBytes    int64           `json:"held_bytes,omitzero"`     // of the log that the mirrored system keeps for the connector
	ExpectEveryS int64           `json:"expect_every_s,omitzero"` // the connector counts as stopped if it is silent for longer
	Reported     time.Time       `json:"reported,omitzero"`       // by the server's clock
}

// SourceFeed is one of the feeds of a [SourceState].
type SourceFeed struct {
	Name     string `json:"name"`
	ID       string `json:"id"`
	Revision int64  `json:"revision"`       // of its [Source]
	Until    Date   `json:"until,omitzero"` // its last point, if the others have gone on without it
	// Released is its head when the source ended. With any later commit it leaves the source.
	Released CommitNum `json:"released,omitzero"`
}

// SourceProblem is a table that a connector cannot mirror in full.
type SourceProblem struct {
	Feed   string    `json:"feed"` // that it has, or would have
	Since  time.Time `json:"since"`
	Detail string    `json:"detail"`
}

// Gap is the dates between two points, at which some feeds of a source have no state in common.
type Gap struct {
	After  Date `json:"after,omitzero"` // empty before the first point
	Before Date `json:"before"`
}

// Feed finds one of the source's feeds by its id.
func (s SourceState) Feed(id string) (_ SourceFeed, ok bool) {
	if i := slices.IndexFunc(s.Feeds, func(f SourceFeed) bool { return f.ID == id }); i >= 0 {
		return s.Feeds[i], true
	}
	return SourceFeed{}, false
}

// HasLost reports whether others have written to a feed, which has that head, since the source ended. No point speaks for it then.
func (s SourceState) HasLost(id string, head CommitNum) bool {
	member, ok := s.Feed(id)
	return ok && s.Activity == SourceEnded && head > member.Released
}

// PointOf returns the newest point that a feed has, given its id and its own source. That is empty if it has none.
func (s SourceState) PointOf(id string, own Source) Date {
	switch member, ok := s.Feed(id); {
	case !ok:
		return own.Point
	case member.Until != "":
		return member.Until
	}
	return s.Point
}

// CommonPoint returns the newest point that some feeds all have, but for any that have none and are not among the source's.
// If the source has had no point yet, ok is false.
func (s SourceState) CommonPoint(feeds []Feed) (common Date, ok bool) {
	for _, f := range feeds {
		point := s.PointOf(f.ID, f.Source)
		if _, isMember := s.Feed(f.ID); isMember && point == "" {
			return "", false
		}
		if point != "" && (common == "" || point.Before(common)) {
			common = point
		}
	}
	return common, true
}
