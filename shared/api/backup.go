package api

import "time"

// SegmentType is the media type of a backup segment: a feed's commits and records for a range of offsets.
const SegmentType = "application/vnd.sealfeed.segment"

// SnapshotRequest asks for a [Snapshot].
type SnapshotRequest struct {
	Since string `json:"since,omitzero"` // the Version of an earlier snapshot, to learn what is unchanged
}

// Snapshot holds a feed as of one commit, whatever maintenance does meanwhile, so that it can be copied.
type Snapshot struct {
	ID          string        `json:"id"`
	Expires     time.Time     `json:"expires"`
	Feed        FeedImage     `json:"feed"`
	Lineage     Lineage       `json:"lineage"`
	Version     string        `json:"version"`
	Unchanged   []OffsetRange `json:"unchanged"`    // since the snapshot that the request named
	OpenStreams int           `json:"open_streams"` // explicit streams, which it does not include
}

// FeedImage is all of a feed but its records, its lineage and its subscriptions.
type FeedImage struct {
	Name         string        `json:"name"`
	ID           string        `json:"id"`
	Settings     Settings      `json:"settings"`
	Source       Source        `json:"source,omitzero"`
	Schema       SchemaSummary `json:"schema,omitzero"`
	Streams      StreamNum     `json:"streams"` // the last that was opened
	Trimmed      Boundary      `json:"trimmed"` // everything through here is gone
	Floor        Boundary      `json:"floor"`   // from Trimmed through here, only what compaction kept is left
	Head         Boundary      `json:"head"`
	Generation   int64         `json:"generation"`             // how often records have left the log
	Erased       bool          `json:"erased,omitzero"`        // it has had an erasure
	ErasedBefore Offset        `json:"erased_before,omitzero"` // the head's offset at the last one
	ErasedCount  *Erased       `json:"erased_count,omitempty"` // what they have taken, if that is known
	EndsLine     bool          `json:"ends_line,omitzero"`     // as in [Feed]

	// Heritage is an id that a feed shares with its forks, and keeps when it is restored. Erasures follow that.
	Heritage string   `json:"heritage,omitzero"`
	Ledger   []string `json:"ledger,omitempty"` // the ids of the erasures and allowances that it has had
	Outputs  []Output `json:"outputs,omitempty"`
}

// Output is a feed that transactions have written from another.
type Output struct {
	Name     string `json:"name"`
	Heritage string `json:"heritage"`
}

// Heritages returns the ids under which the feed's erasures may be kept. Its own is one of them because the backups
// of earlier releases do not say which it is.
func (f FeedImage) Heritages() []string {
	if f.Heritage == "" || f.Heritage == f.ID {
		return []string{f.ID}
	}
	return []string{f.Heritage, f.ID}
}

// Boundary is a feed just after a commit.
type Boundary struct {
	Commit CommitNum `json:"commit"`
	Offset Offset    `json:"offset"` // of the next record
	Bytes  int64     `json:"bytes"`  // of all the commits so far
	Time   time.Time `json:"time"`
	Blanks int64     `json:"blanks,omitzero"` // how many of the commits so far had no records
	AsOf   Date      `json:"as_of,omitzero"`
}

// Lineage is the rest of a feed's past: what it has taken from others, and the schemas that it has had.
type Lineage struct {
	Ancestors []Ancestor `json:"ancestors"` // the parent first
	Merges    []Merge    `json:"merges"`
	Schemas   []Schema   `json:"schemas,omitempty"` // oldest first
	Gaps      []Gap      `json:"gaps,omitempty"`    // in its source's points
}

// Ancestor is a feed whose history a fork shares, through a commit.
type Ancestor struct {
	Name   string    `json:"name"`
	ID     string    `json:"id"`
	Commit CommitNum `json:"commit"`
	Offset Offset    `json:"offset"` // of the first record after that commit
}

// Merge says that a feed has had, since its commit Into, all that another had at Commit.
type Merge struct {
	Name   string    `json:"name"`
	ID     string    `json:"id"`
	Commit CommitNum `json:"commit"`
	Into   CommitNum `json:"into"`
}

// SubscriptionImage is what a backup keeps of a subscription.
type SubscriptionImage struct {
	Name        string            `json:"name"`
	ID          string            `json:"id,omitzero"`
	Segments    []SegmentPosition `json:"segments"` // with cursors of the feed that was backed up
	Acks        []OffsetRange     `json:"acks"`
	Properties  map[string]string `json:"properties"`
	AdvancedAt  *time.Time        `json:"advanced_at,omitempty"`
	Created     time.Time         `json:"created,omitzero"`
	DeadLetters *DeadLetters      `json:"dead_letters,omitempty"`
	Push        *PushSettings     `json:"push,omitempty"`
}

// Restore is a feed that is being put together from a backup. Nothing shows it until it is finished.
type Restore struct {
	FeedID   string        `json:"feed_id"`  // that the feed has, or will have
	Finished bool          `json:"finished"` // the feed exists, and this restore made it
	Stored   []OffsetRange `json:"stored"`   // the offsets whose segments have arrived
}

// FinishRestoreRequest makes a restored feed appear.
type FinishRestoreRequest struct {
	Lineage  Lineage `json:"lineage"`
	Relative string  `json:"relative,omitzero"` // a feed that it is related to by forks, so that an erasure of one reaches both
}
