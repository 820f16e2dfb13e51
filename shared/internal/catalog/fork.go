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

// MaxFamily is how many feeds may share packs through forks. Collecting a pack reads all their layouts.
const MaxFamily = 1000

// forkPatience is how long a fork may take before it counts as abandoned.
const forkPatience = 15 * time.Minute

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

// A hold stands while a fork is being made. Until it is gone the fork's layout is not complete,
// so nothing of its family is collected.
func holdKey(id FeedID) storage.Key {
	return storage.Key{Partition: "hold/" + string(id), Sort: "hold"}
}

// Family gives a family by its id.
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

// BeginFork makes fork a member of its parent's family, with a hold. It gives the due that purges
// the fork unless [Catalog.FinishFork] comes first.
func (c *Catalog) BeginFork(ctx context.Context, parent, fork Identity) (Due, error) {
	purge := Due{Task: TaskPurge, At: record.MicrosOf(c.clock.Now().Add(forkPatience)), Feed: fork}
	return purge, c.Retry(ctx, func() error {
		family, err := c.Family(ctx, parent.Family)
		if err != nil || slices.Contains(family.Members, fork.ID) {
			return err
		}
		if len(family.Members) >= MaxFamily {
			return api.ErrTooLarge.Withf("a feed and all the forks that stem from it are limited to %d: delete some", MaxFamily)
		}
		if _, err := c.Reread(ctx, parent); err != nil {
			return err
		}
		return c.transact(ctx,
			family.become(parent.Family, append(family.Members, fork.ID)),
			check(feedKey(parent.Name), parent.live()...),
			storage.Write{Op: storage.Put, Key: holdKey(fork.ID)},
			purge.put())
	})
}

// FinishFork copies references and links to a fork, and then makes it appear, which is its commit
// point. It is refused if the name is taken or the hold is gone.
func (c *Catalog) FinishFork(ctx context.Context, fork *Feed, parts Parts, links []Merged, purge Due) error {
	var copies [][]storage.Write
	for _, batch := range parts.Batches() {
		copies = append(copies, batch.puts(fork.ID))
	}
	history := fork.distantAncestors()
	for _, link := range links {
		history = append(history, put(link.key(fork.ID), link))
	}
	copies = slices.AppendSeq(copies, slices.Chunk(history, MaxParts))
	for _, writes := range copies {
		if err := c.transact(ctx, append(writes, check(holdKey(fork.ID), storage.Exists()))...); err != nil {
			return err
		}
	}
	return c.transact(ctx, append(fork.create(), remove(holdKey(fork.ID), storage.Exists()), remove(purge.key()), c.NextTend(fork.Identity).put())...)
}

// Held reports whether a fork is still being made.
func (c *Catalog) Held(ctx context.Context, id FeedID) (bool, error) {
	return c.exists(ctx, holdKey(id))
}

// DropHold makes sure that a fork which has not appeared never will.
func (c *Catalog) DropHold(ctx context.Context, id FeedID) error {
	return c.apply(ctx, remove(holdKey(id)))
}

// LeaveFamily takes a feed whose layout is empty for good out of its family.
func (c *Catalog) LeaveFamily(ctx context.Context, feed Identity) error {
	return c.Retry(ctx, func() error {
		family, err := c.Family(ctx, feed.Family)
		i := slices.Index(family.Members, feed.ID)
		if err != nil || family.Rev == 0 || i < 0 {
			return err
		}
		return c.apply(ctx, family.become(feed.Family, slices.Delete(family.Members, i, i+1)))
	})
}
