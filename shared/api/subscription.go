package api

import "time"

// Subscription is a durable, named position in one feed.
// Position, Commit and NextOffset are those of its slowest segment.
type Subscription struct {
	Name       string            `json:"name"`
	ID         string            `json:"id"` // tells it from all others of that name, past and future
	Feed       string            `json:"feed"`
	FeedID     string            `json:"feed_id"`
	Position   Position          `json:"position"`
	Commit     CommitNum         `json:"commit"`
	NextOffset Offset            `json:"next_offset"`
	Backlog    int64             `json:"backlog"` // offsets from there to the head, less Acked; never above the feed's records
	Acked      int64             `json:"acked"`   // offsets acknowledged singly
	Segments   []SegmentPosition `json:"segments"`
	Members    []Member          `json:"members"`
	Properties map[string]string `json:"properties"`
	Truncated  bool              `json:"truncated"` // the feed's floor has passed it: seek to go on

	// BacklogIsBound means that Backlog is only an upper bound: the segments are at different
	// positions, or records ahead of the subscription have been compacted or trimmed.
	BacklogIsBound bool `json:"backlog_is_bound"`

	LagS        int64        `json:"lag_s"`                  // the age of its oldest unhandled commit, rounded up; 0 when caught up
	AdvancedAt  *time.Time   `json:"advanced_at"`            // when it last moved forwards; nil if it never has
	Created     time.Time    `json:"created,omitzero"`       // a restore keeps it; zero if an earlier release made it
	DeadLetters *DeadLetters `json:"dead_letters,omitempty"` // only if it has had any
	Push        *PushStatus  `json:"push,omitempty"`         // only if the server posts its records
}

// SegmentPosition is where some of a subscription's segments stand.
type SegmentPosition struct {
	Segments   string   `json:"segments"` // inclusive ranges, such as "0-15,64-79"
	Position   Position `json:"position"`
	NextOffset Offset   `json:"next_offset"`
}

// Member is a consumer in a subscription's group.
type Member struct {
	ID string `json:"id"`
	Lease
	SeenAt time.Time `json:"seen_at"` // when it last renewed its lease
}

// Lease is the segments that a member owns, and until when.
type Lease struct {
	Segments string    `json:"segments"` // empty while it owns none
	Expires  time.Time `json:"expires"`
}

// SubscriptionList is a page of subscriptions, by name.
type SubscriptionList struct {
	Subscriptions []Subscription `json:"subscriptions"`
	Next          string         `json:"next,omitzero"`
}

// SubscriptionQuery asks for a subscription's records. From, if set, is an earlier page's End, and
// reads ahead of the saved position.
type SubscriptionQuery struct {
	PageQuery
	Segments string // all by default
	Member   string // read this member's segments
}

// OffsetRange is a first and a last offset, both included.
type OffsetRange [2]Offset

// AckList is a page of the offsets acknowledged singly.
type AckList struct {
	Ranges []OffsetRange `json:"ranges"`
	Next   string        `json:"next,omitzero"`
}

// AdvanceRequest moves a subscription forwards.
type AdvanceRequest struct {
	End        Position          `json:"end"`
	Segments   string            `json:"segments,omitzero"`
	Expect     Position          `json:"expect,omitzero"` // refuse unless the segments stand here
	Properties map[string]string `json:"properties,omitempty"`
}

// AckRequest acknowledges single records.
type AckRequest struct {
	Offsets []Offset      `json:"offsets,omitempty"`
	Ranges  []OffsetRange `json:"ranges,omitempty"`
	Cursor  Position      `json:"cursor,omitzero"` // the End of the page that they came on
}

// SeekRequest sets every segment of a subscription to a position.
type SeekRequest struct {
	To Position `json:"to"`
}

// JoinRequest joins a subscription's group, or renews a lease.
type JoinRequest struct {
	LeaseMS int64 `json:"lease_ms,omitzero"`
	// Busy renews the lease of a member that is still handling a page. It gives up no segment, and
	// gets ErrLeaseLost if the member has lapsed.
	Busy bool `json:"busy,omitzero"`
}
