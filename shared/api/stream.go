package api

import "time"

// StreamState is where a stream is in its life.
type StreamState string

// The states of a stream. Sealed and aborted are final.
const (
	StreamOpen    StreamState = "open"
	StreamSealing StreamState = "sealing"
	StreamSealed  StreamState = "sealed"
	StreamAborted StreamState = "aborted"
)

// StreamHeld is no state, but lists the open streams that are held for review.
const StreamHeld StreamState = "held"

// Stream is where records land before they are published.
type Stream struct {
	Stream  StreamNum   `json:"stream"`
	State   StreamState `json:"state"`
	Auto    bool        `json:"auto"`
	Records int64       `json:"records"`
	Bytes   int64       `json:"bytes"`
	Commit  *CommitNum  `json:"commit"` // nil until it is sealed, and for good if it had no records

	Opened  time.Time `json:"opened,omitzero"`  // only until it is sealed or aborted
	Expires time.Time `json:"expires,omitzero"` // only while an explicit stream with a TTL is open

	Held *Hold `json:"held,omitempty"` // if it is a load that was held for review; it waits for that while it is open
}

// StreamList is a page of streams, by number.
type StreamList struct {
	Streams []Stream `json:"streams"`
	Next    string   `json:"next,omitzero"`
}

// OpenRequest opens an explicit stream.
type OpenRequest struct {
	TTLS int64 `json:"ttl_s,omitzero"` // abort it if it is still open after this many seconds

	// Snapshot opens a stream that takes rows, as the values of records with no key, for a [LoadRequest]. It cannot be sealed.
	Snapshot bool `json:"snapshot,omitzero"`
}

// SealRequest seals an explicit stream.
type SealRequest struct {
	Message string     `json:"message,omitzero"`
	IfHead  *CommitNum `json:"if_head,omitempty"` // abort instead, unless this is the feed's head
	// AsOf is the commit's business date, which may not be before the feed's. With a later one, the commit is made even if
	// the stream has no records. Without one it keeps the feed's, but a load is then refused.
	AsOf Date `json:"as_of,omitzero"`
	// IfErasures aborts the stream with ErrHeadMoved, unless it is still the feed's count of erasures.
	IfErasures *int64 `json:"if_erasures,omitempty"`
	// Schema becomes the feed's with the commit, which is made even if the stream has no records. That needs the admin
	// scope, unless it only widens inferred types, or is the feed's first and declares none.
	Schema *Schema `json:"schema,omitempty"`
	// Source is stored atomically with the commit, or by itself if the stream has no records. Unless its
	// revision is one more than the feed's, the stream is aborted with ErrPositionConflict.
	Source Source `json:"source,omitzero"`

	Load *LoadSeal `json:"load,omitempty"` // if the stream is that of a load
}

// Receipt acknowledges a durable append.
type Receipt struct {
	FeedID    string    `json:"feed_id"`
	Stream    StreamNum `json:"stream"`
	FirstSeq  Seq       `json:"first_seq"`
	Count     int       `json:"count"`
	Duplicate bool      `json:"duplicate"`       // an earlier request under the same idempotency key stored it
	Commit    CommitNum `json:"commit,omitzero"` // with seal=true, once the batch is readable
}
