package catalog

import (
	"context"
	"slices"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// Tip is a feed as of one of its commits.
type Tip struct {
	Name   string        `json:"name"`
	ID     FeedID        `json:"id"`
	Commit api.CommitNum `json:"commit"`
}

// MergePlan is all that is needed to fill a merge's stream, from the start or from half-way.
type MergePlan struct {
	Left       Tip                `json:"left"`
	Right      Tip                `json:"right"`
	Base       Tip                `json:"base"`
	OnConflict api.ConflictPolicy `json:"on_conflict"`
	Records    int64              `json:"records"`         // how many it takes
	Floors     [3]api.Offset      `json:"floors"`          // where each side's records started, since a trim changes the outcome
	Erased     [3]int64           `json:"erased,omitzero"` // each side's Erased.Rev, for the same reason

	Revert  bool        `json:"revert,omitzero"`
	Message string      `json:"message,omitzero"` // of a revert's commit
	Schema  *api.Schema `json:"schema,omitempty"` // that a revert takes back
}

// MergeTask is the task that finishes filling a merge's stream, if the request that began it has not.
func (s *Stream) MergeTask() Task {
	return Task{Kind: TaskMerge, At: s.Opened + record.Micros(time.Minute.Microseconds()), Feed: s.Feed, Stream: s.Number}
}

// Merged says that a feed has, since its commit Own, all that another had at some commit.
// Only the last merge from each other feed is remembered.
type Merged struct {
	Other Tip           `json:"other"`
	Own   api.CommitNum `json:"own"`
}

func mergedPartition(id FeedID) string { return "merged/" + string(id) }

func (m Merged) key(id FeedID) storage.Key {
	return storage.Key{Partition: mergedPartition(id), Sort: string(m.Other.ID)}
}

// Merges returns what had been merged into a feed as of one of its commits.
func (c *Catalog) Merges(ctx context.Context, id FeedID, at api.CommitNum) ([]Merged, error) {
	all, err := queryAs(ctx, c, storage.Query{Partition: mergedPartition(id)}, document[Merged])
	return slices.DeleteFunc(all, func(m Merged) bool { return m.Own > at }), err
}
