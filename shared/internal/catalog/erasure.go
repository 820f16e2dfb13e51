package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// Erased is what a feed's item says of erasures. It is zero until the first.
type Erased struct {
	Rev     int64      `json:"rev"`              // moves with every step that an erasure takes in the feed
	Running bool       `json:"running,omitzero"` // maintenance and merges wait
	Before  api.Offset `json:"before,omitzero"`  // the latest erasure takes the records before this offset
	Count   int64      `json:"count,omitzero"`   // of the erasures in its ledger that have reached the feed

	// What readers are told. An earlier release kept no count, and a restore does not count what it leaves out.
	Records int64         `json:"records,omitzero"` // that have been taken out of its commits
	Last    record.Micros `json:"last,omitzero"`    // when the erasure was asked for that took the last of them
	Counted bool          `json:"counted,omitzero"` // Records covers every erasure that it has had
}

// API returns nil if the feed has lost no record.
func (e Erased) API() *api.Erased {
	told := api.Erased{Records: e.Records, Uncounted: e.Rev != 0 && !e.Counted}
	if e.Records > 0 {
		told.LastAt = e.Last.Time()
	} else if !told.Uncounted {
		return nil
	}
	return &told
}

// Erasure is one request to erase keys. It is the state of the work while that goes on, and the audit record
// afterwards. The keys have items of their own, which go when it is done.
type Erasure struct {
	ID        string        `json:"id"` // starts with the time, so that ids sort
	Family    FeedID        `json:"family"`
	Heritage  FeedID        `json:"heritage,omitzero"`
	Feeds     []Identity    `json:"feeds"`            // the one that the request named first
	Others    []FeedID      `json:"others,omitempty"` // of the family: snapshots, and what was waiting for its purge
	Keys      int           `json:"keys"`
	KeyChunks int           `json:"key_chunks"`
	KeyToo    bool          `json:"key_too,omitzero"`
	Allow     bool          `json:"allow,omitzero"` // it is an allowance, which is done as it begins
	Token     string        `json:"token,omitzero"`
	Requested record.Micros `json:"requested"`
	Finished  record.Micros `json:"finished,omitzero"`
	Records   int64         `json:"records"`

	LettersOf   []api.ErasedFeed `json:"letters_of,omitempty"`  // if set, it takes only the dead letters from these feeds
	DeadLetters int64            `json:"dead_letters,omitzero"` // that it has had taken out of other families
	Outputs     []string         `json:"outputs,omitempty"`

	Rev    int64         `json:"rev"`             // moves with each change
	Step   int           `json:"step"`            // how many are done; package erase numbers them
	Stream api.StreamNum `json:"stream,omitzero"` // of the tombstones that this step is writing
}

const (
	attrErasureRev = "rev"
	attrKeys       = "keys"

	sortErasure   = "erasure/"
	keyChunkBytes = 256 << 10
)

func erasurePartition(family FeedID) string { return "erasures/" + string(family) }

func erasureKey(family FeedID, id string) storage.Key {
	return storage.Key{Partition: erasurePartition(family), Sort: sortErasure + id}
}

func (e *Erasure) keyChunkKey(n int) storage.Key {
	return storage.Key{Partition: erasurePartition(e.Family), Sort: fmt.Sprintf("keys/%s/%02d", e.ID, n)}
}

func (e *Erasure) put(condition storage.Cond) storage.Write {
	w := put(erasureKey(e.Family, e.ID), e, condition)
	w.Set = append(w.Set, storage.Int(attrErasureRev, e.Rev))
	return w
}

// Ledger returns the id of the ledger that has the erasure.
func (e *Erasure) Ledger() LedgerID { return LedgerID{Heritage: e.Heritage, Family: e.Family} }

func (e *Erasure) unchanged() storage.Cond { return storage.Is(storage.Int(attrErasureRev, e.Rev)) }

// guard goes in every transaction that a step of the erasure makes, so that a worker which has stalled
// can never touch what was written after that step.
func (e *Erasure) guard() storage.Write { return check(erasureKey(e.Family, e.ID), e.unchanged()) }

// Task is the task that remains until the erasure is done.
func (e *Erasure) Task() Task {
	return Task{Kind: TaskErase, At: e.Requested, Feed: e.Feeds[0], Name: e.ID}
}

// BeginErasure is the commit point of an erasure. It is refused unless the family is as it was read. From then
// until the erasure is done, the family takes no new member.
func (c *Catalog) BeginErasure(ctx context.Context, e *Erasure, family Family, keys []string, entry api.LedgerEntry) error {
	var writes []storage.Write
	for len(keys) > 0 {
		n := 0
		for size := 0; n < len(keys) && size < keyChunkBytes; n++ {
			size += len(keys[n])
		}
		chunk := storage.List(attrKeys, keys[:n]...)
		writes, keys = append(writes, storage.Write{Op: storage.Put, Key: e.keyChunkKey(len(writes)), Set: []storage.Attr{chunk}}), keys[n:]
	}
	e.KeyChunks, family.Erasure = len(writes), e.ID
	return c.transact(ctx, append(writes, e.put(storage.Absent()), family.become(e.Family, family.Members), e.Task().put(),
		e.Ledger().put(entry), check(feedKey(e.Feeds[0].Name), e.Feeds[0].live()...))...)
}

// Erasure returns one of a family's erasures.
func (c *Catalog) Erasure(ctx context.Context, family FeedID, id string) (*Erasure, error) {
	return getAs[Erasure](ctx, c, erasureKey(family, id), api.ErrErasureNotFound.Withf("the feed has no erasure %q", id))
}

// Erasures returns up to limit of a family's erasures whose ids sort after after.
func (c *Catalog) Erasures(ctx context.Context, family FeedID, after string, limit int) ([]Erasure, error) {
	q := storage.Query{Partition: erasurePartition(family), From: sortErasure, To: sortErasure + "~", Limit: limit}
	if after != "" {
		q.After = sortErasure + after
	}
	return queryAs(ctx, c, q, document[Erasure])
}

// ErasureKeys returns the keys of an erasure, in order. It is refused if the erasure has been finished since it was read.
func (c *Catalog) ErasureKeys(ctx context.Context, e *Erasure) ([]string, error) {
	var keys []string
	for n := range e.KeyChunks {
		item, err := c.get(ctx, e.keyChunkKey(n))
		if errors.Is(err, storage.ErrNotFound) {
			return nil, ErrConditionFailed
		} else if err != nil {
			return nil, err
		}
		keys = append(keys, item.Attr(attrKeys).List...)
	}
	return keys, nil
}

// SaveErasure stores an edited erasure, unless another change has been made since it was read.
func (c *Catalog) SaveErasure(ctx context.Context, e *Erasure) error {
	unchanged := e.unchanged()
	e.Rev++
	return c.apply(ctx, e.put(unchanged))
}

// ReopenFamily lets an erasure's family take new members and other erasures, once all its feeds are clean.
func (c *Catalog) ReopenFamily(ctx context.Context, e *Erasure) error {
	family, err := c.Family(ctx, e.Family)
	if err != nil || family.Erasure != e.ID {
		return err
	}
	family.Erasure = ""
	return c.apply(ctx, family.become(e.Family, family.Members))
}

// FinishErasure stores an erasure as done, deletes its keys, opens its family again and stores the task that cleans up.
func (c *Catalog) FinishErasure(ctx context.Context, e *Erasure, wipe Task) error {
	unchanged := e.unchanged()
	e.Rev++
	writes := []storage.Write{e.put(unchanged), remove(e.Task().key()), wipe.put()}
	for n := range e.KeyChunks {
		writes = append(writes, remove(e.keyChunkKey(n)))
	}
	family, err := c.Family(ctx, e.Family)
	if err != nil {
		return err
	}
	if family.Erasure == e.ID {
		family.Erasure = ""
		writes = append(writes, family.become(e.Family, family.Members))
	}
	return c.transact(ctx, writes...)
}

// ErasedVersions is the highest version of each key that an erasure has taken out of open streams, by the key's
// place among the erasure's keys.
type ErasedVersions map[int]int64

func (e *Erasure) versionsOf(feed FeedID) storage.Query {
	prefix := fmt.Sprintf("versions/%s/%s/", e.ID, feed)
	return storage.Query{Partition: erasurePartition(e.Family), From: prefix, To: prefix + "~"}
}

// SaveErasedVersions stores the versions that are about to leave one batch.
func (c *Catalog) SaveErasedVersions(ctx context.Context, e *Erasure, s *Stream, batch Batch, versions ErasedVersions) error {
	q := e.versionsOf(s.Feed.ID)
	return c.transact(ctx, e.guard(), put(storage.Key{Partition: q.Partition, Sort: q.From + sortable(s.Number) + "/" + batch.ID}, versions))
}

// ErasedVersions returns the versions that have left all of a feed's open streams.
func (c *Catalog) ErasedVersions(ctx context.Context, e *Erasure, feed FeedID) (ErasedVersions, error) {
	batches, err := queryAs(ctx, c, e.versionsOf(feed), document[ErasedVersions])
	all := ErasedVersions{}
	for _, versions := range batches {
		for key, version := range versions {
			all[key] = max(all[key], version)
		}
	}
	return all, err
}

// DropErasedVersions deletes a feed's [ErasedVersions], once it has its tombstones.
func (c *Catalog) DropErasedVersions(ctx context.Context, e *Erasure, feed FeedID) error {
	items, err := c.query(ctx, e.versionsOf(feed))
	for _, item := range items {
		if err := c.apply(ctx, remove(item.Key)); err != nil {
			return err
		}
	}
	return err
}

// ReplaceBatch puts next, whose object is of that epoch, in the place of one of an open stream's batches.
// It is refused if the stream has changed since it was read: an append adds a batch, and an erasure takes bytes away.
func (c *Catalog) ReplaceBatch(ctx context.Context, e *Erasure, s *Stream, next Batch, epoch Epoch) error {
	references, size := make([]string, len(s.Batches)), int64(0)
	for i, b := range s.Batches {
		if b.ID == next.ID {
			b = next
		}
		references[i], size = b.String(), size+b.Bytes
	}
	return c.transact(ctx, e.guard(), storage.Write{
		Op: storage.Update, Key: s.key(),
		Set: []storage.Attr{storage.List(attrBatches, references...), storage.Int(attrBytes, size)},
		If: []storage.Cond{
			inState(api.StreamOpen), storage.AtMost(attrEpoch, int64(epoch)),
			storage.Is(storage.Int(attrAppends, int64(len(s.Batches)))), storage.Is(storage.Int(attrBytes, s.Bytes)),
		},
	})
}

// ClearErasures deletes a family's erasures, if its last member has left.
func (c *Catalog) ClearErasures(ctx context.Context, id FeedID) error {
	if family, err := c.Family(ctx, id); err != nil || family.Rev != 0 {
		return err
	}
	return c.clear(ctx, erasurePartition(id))
}

// Covers reports whether a feed is one of the erasure's.
func (e *Erasure) Covers(id FeedID) bool {
	return slices.ContainsFunc(e.Feeds, func(feed Identity) bool { return feed.ID == id })
}
