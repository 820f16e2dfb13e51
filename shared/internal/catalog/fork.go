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
	Rev     int64 // 0 until the first fork, before which there is no item
}

const (
	attrMembers   = "members"
	attrFamilyRev = "rev"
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
	family := Family{Rev: item.Attr(attrFamilyRev).Int}
	err = decode(item, attrMembers, &family.Members)
	return family, err
}

func (f Family) become(id FeedID, members []FeedID) storage.Write {
	unchanged := storage.Is(storage.Int(attrFamilyRev, f.Rev))
	if f.Rev == 0 {
		unchanged = storage.Absent()
	}
	if len(members) == 0 {
		return remove(familyKey(id), unchanged)
	}
	return storage.Write{
		Op: storage.Put, Key: familyKey(id), If: []storage.Cond{unchanged},
		Set: []storage.Attr{encode(attrMembers, members), storage.Int(attrFamilyRev, f.Rev+1)},
	}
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
	if len(family.Members) >= MaxFamily {
		return api.ErrTooLarge.Withf("a feed and all the forks that stem from it are limited to %d: delete some", MaxFamily)
	}
	if _, err := c.FeedByID(ctx, parent); err != nil {
		return err
	}
	return c.transact(ctx,
		family.become(parent.Family, append(family.Members, fork.ID)),
		check(feedKey(parent.Name), parent.live()...),
		storage.Write{Op: storage.Put, Key: forkMarkerKey(fork.ID)},
		purge.put())
}

// FinishFork copies references and merges to a fork, and then makes it appear, which is its commit
// point. It is refused if the name is taken or the fork marker is gone.
func (c *Catalog) FinishFork(ctx context.Context, fork *Feed, parts Parts, merges []Merged, purge, maintain Task) error {
	var copies [][]storage.Write
	for _, batch := range parts.Batches() {
		copies = append(copies, batch.puts(fork.ID))
	}
	history := fork.distantAncestors()
	for _, merged := range merges {
		history = append(history, put(merged.key(fork.ID), merged))
	}
	copies = slices.AppendSeq(copies, slices.Chunk(history, MaxParts))
	for _, writes := range copies {
		if err := c.transact(ctx, append(writes, check(forkMarkerKey(fork.ID), storage.Exists()))...); err != nil {
			return err
		}
	}
	appear := append(fork.create(), remove(forkMarkerKey(fork.ID), storage.Exists()), remove(purge.key()), maintain.put())
	return c.transact(ctx, appear...)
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
