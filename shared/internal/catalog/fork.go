package catalog

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// MaxFamily is how many feeds may share packs through forks. Collecting a pack reads all their manifests.
const MaxFamily = 1000

// forkTimeout is how long a fork may take before it counts as abandoned.
const forkTimeout = 15 * time.Minute

// Family is the feeds that may name one another's packs, including forks being made and feeds being purged.
type Family struct {
	Members []FeedID
	Rev     int64  // 0 until the first fork, snapshot or erasure, before which there is no item
	Erasure string // the id of the erasure that is running, if any
}

const (
	attrMembers   = "members"
	attrFamilyRev = "rev"
	attrErasure   = "erasure"
)

func familyKey(family FeedID) storage.Key {
	return storage.Key{Partition: "family/" + string(family), Sort: "family"}
}

// A fork marker exists while a fork is being made. Until it is gone the fork's manifest is not complete,
// so nothing of its family is collected.
func forkMarkerKey(id FeedID) storage.Key {
	return storage.Key{Partition: "hold/" + string(id), Sort: "hold"}
}

// Family returns a family by its id.
func (c *Catalog) Family(ctx context.Context, id FeedID) (Family, error) {
	item, err := c.get(ctx, familyKey(id))
	if errors.Is(err, storage.ErrNotFound) {
		return Family{Members: []FeedID{id}}, nil
	} else if err != nil {
		return Family{}, err
	}
	family := Family{Rev: item.Attr(attrFamilyRev).Int, Erasure: item.Attr(attrErasure).Text}
	err = decode(item, attrMembers, &family.Members)
	return family, err
}

func (f Family) become(id FeedID, members []FeedID) storage.Write {
	unchanged := atRev(attrFamilyRev, f.Rev)
	if len(members) == 0 {
		return remove(familyKey(id), unchanged)
	}
	return storage.Write{
		Op: storage.Put, Key: familyKey(id), If: []storage.Cond{unchanged},
		Set: []storage.Attr{encode(attrMembers, members), storage.Int(attrFamilyRev, f.Rev+1), storage.Text(attrErasure, f.Erasure)},
	}
}

// admit returns the write that adds a member, if the family can take one.
func (f Family) admit(id, member FeedID) (storage.Write, error) {
	switch {
	case f.Erasure != "":
		return storage.Write{}, ErrErasing()
	case len(f.Members) >= MaxFamily:
		return storage.Write{}, api.ErrTooLarge.Withf("a feed and all the forks that stem from it are limited to %d: delete some", MaxFamily)
	}
	return f.become(id, append(f.Members, member)), nil
}

// ErrErasing is the error for what must wait until an erasure is done.
func ErrErasing() error {
	return api.ErrUnavailable.Withf("an erasure is running in this feed or in a fork that it is related to: try again when that is done")
}

// ForkPurge returns the task that purges a fork begun now, unless [Catalog.FinishFork] comes first.
func ForkPurge(fork Identity, now time.Time) Task {
	return Task{Kind: TaskPurge, At: record.MicrosOf(now.Add(forkTimeout)), Feed: fork}
}

// BeginFork makes the feed of a [ForkPurge] a member of its parent's family, and stores its marker and that task.
func (c *Catalog) BeginFork(ctx context.Context, parent Identity, purge Task) error {
	fork := purge.Feed
	family, err := c.Family(ctx, parent.Family)
	if err != nil || slices.Contains(family.Members, fork.ID) {
		return err
	}
	join, err := family.admit(parent.Family, fork.ID)
	if err != nil {
		return err
	}
	if _, err := c.FeedByID(ctx, parent); err != nil {
		return err
	}
	return c.transact(ctx,
		join,
		check(feedKey(parent.Name), parent.live()...),
		storage.Write{Op: storage.Put, Key: forkMarkerKey(fork.ID)},
		purge.put())
}

// FinishFork copies references and merges to a fork, and then makes it appear, which is its commit
// point. It is refused if the name is taken or the fork marker is gone.
func (c *Catalog) FinishFork(ctx context.Context, fork *Feed, parts Parts, merges []Merged, purge, maintain Task) error {
	if err := c.copyToFork(ctx, fork.ID, parts, fork.history(merges)); err != nil {
		return err
	}
	appear := append(fork.create(), remove(forkMarkerKey(fork.ID), storage.Exists()), remove(purge.key()), maintain.put())
	return c.transact(ctx, appear...)
}

// history returns the writes that store what a new feed's item has no room for: its distant ancestors and its merges.
func (f *Feed) history(merges []Merged) []storage.Write {
	writes := f.distantAncestors()
	for _, merged := range merges {
		writes = append(writes, put(merged.key(f.ID), merged))
	}
	return writes
}

// copyToFork stores a manifest and other items, for as long as the fork marker is there.
func (c *Catalog) copyToFork(ctx context.Context, id FeedID, parts Parts, items []storage.Write) error {
	var copies [][]storage.Write
	for _, batch := range parts.Batches() {
		copies = append(copies, batch.puts(id))
	}
	for _, writes := range slices.AppendSeq(copies, slices.Chunk(items, MaxParts)) {
		if err := c.transact(ctx, append(writes, check(forkMarkerKey(id), storage.Exists()))...); err != nil {
			return err
		}
	}
	return nil
}

// ForkInProgress reports whether a fork is still being made.
func (c *Catalog) ForkInProgress(ctx context.Context, id FeedID) (bool, error) {
	return c.exists(ctx, forkMarkerKey(id))
}

// CancelFork makes sure that a fork which has not appeared never will.
func (c *Catalog) CancelFork(ctx context.Context, id FeedID) error {
	return c.apply(ctx, remove(forkMarkerKey(id)))
}

// LeaveFamily takes a feed whose manifest is empty for good out of its family.
func (c *Catalog) LeaveFamily(ctx context.Context, feed Identity) error {
	family, err := c.Family(ctx, feed.Family)
	i := slices.Index(family.Members, feed.ID)
	if err != nil || family.Rev == 0 || i < 0 {
		return err
	}
	return c.apply(ctx, family.become(feed.Family, slices.Delete(family.Members, i, i+1)))
}
