package catalog

import (
	"context"
	"errors"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// Restore is a feed that is being put together from a backup. Like a fork that is being made it has a
// marker, which every write to it checks, and a task that purges it unless it is finished first.
type Restore struct {
	Identity
	Origin  string        `json:"origin"` // the restore's id, which its client chose
	Image   api.FeedImage `json:"image"`
	Expires record.Micros `json:"expires"`
}

// Restored is what a feed's item says of the restore that made it, or its ancestor. It is zero if none did.
type Restored struct {
	Heritage FeedID        `json:"heritage"` // the family that the feed had before any restore
	At       record.Micros `json:"at"`
}

// AgeFrom returns the time from which a commit's age counts for the feed's policies. What a restore has brought back
// is new, or it could be dropped before anyone has read it.
func (f *Feed) AgeFrom(commit record.CommitBoundary) time.Time {
	return max(commit.Time, f.Restored.At).Time()
}

// RestoredPack is the pack that a segment became.
type RestoredPack struct {
	Pack
	FirstCommit record.Commit // to check against the pack before
	Erasures    string        // identifies those that were applied to it, if any
}

const (
	attrFirstCommit = "first_commit"
	attrErasures    = "erasures"
)

func restoreKey(name, origin string) storage.Key {
	return storage.Key{Partition: "restore/" + name, Sort: origin}
}

func (r *Restore) key() storage.Key { return restoreKey(r.Name, r.Origin) }

// lastPurge comes well after the last moment at which the restore can be finished.
func (r *Restore) lastPurge() Task {
	return Task{Kind: TaskPurge, At: record.MicrosOf(r.Expires.Time().Add(time.Hour)), Feed: r.Identity}
}

func (r *Restore) stillOpen() storage.Write { return check(forkMarkerKey(r.ID), storage.Exists()) }

// ErrNoRestore is the error for a restore that is not open.
func ErrNoRestore(name, origin string) error {
	return api.ErrRestoreNotFound.Withf("feed %q has no open restore %q: it was finished or aborted, or has expired", name, origin)
}

// Restore returns a restore that has been neither finished nor aborted. It may have expired.
func (c *Catalog) Restore(ctx context.Context, name, origin string) (*Restore, error) {
	return getAs[Restore](ctx, c, restoreKey(name, origin), ErrNoRestore(name, origin))
}

// BeginRestore stores a restore in place of an expired one, which is nil for none. It is refused if the feed exists.
func (c *Catalog) BeginRestore(ctx context.Context, r, expired *Restore) error {
	item := put(r.key(), r, storage.Absent())
	if expired != nil {
		item.If = []storage.Cond{storage.Is(storage.Int(storage.ExpiresAttr, expired.Expires.Time().Unix()))}
	}
	item.Set = append(item.Set, storage.Int(storage.ExpiresAttr, r.Expires.Time().Unix()))
	return c.transact(ctx, item, check(feedKey(r.Name), storage.Absent()), check(deletedKey(r.ID), storage.Absent()),
		storage.Write{Op: storage.Put, Key: forkMarkerKey(r.ID)}, r.lastPurge().put())
}

// AddRestoredPack is refused if the restore is not open, or has a pack that starts at the same offset.
func (c *Catalog) AddRestoredPack(ctx context.Context, r *Restore, p RestoredPack) error {
	p.FirstCommit.Message = ""
	w := Parts{Packs: []Pack{p.Pack}}.puts(r.ID)[0]
	w.Set, w.If = append(w.Set, encode(attrFirstCommit, p.FirstCommit)), []storage.Cond{storage.Absent()}
	w.Set = append(w.Set, storage.Text(attrErasures, p.Erasures))
	return c.transact(ctx, w, r.stillOpen())
}

// RestoredPacks returns a restore's packs in offset order.
func (c *Catalog) RestoredPacks(ctx context.Context, r *Restore) ([]RestoredPack, error) {
	return queryAs(ctx, c, storage.Query{Partition: manifestPartition(r.ID)}, func(item storage.Item) (p RestoredPack, err error) {
		p.Erasures = item.Attr(attrErasures).Text
		err = errors.Join(decode(item, attrDoc, &p.Pack), decode(item, attrFirstCommit, &p.FirstCommit))
		return p, err
	})
}

// AddRestoredSubscription stores a subscription, which counts as deleted until its feed appears.
// It is refused if the name is taken.
func (c *Catalog) AddRestoredSubscription(ctx context.Context, r *Restore, s *Subscription) error {
	writes := append(s.chunkAcks(&Subscription{}), r.stillOpen())
	if s.Push != nil {
		writes = append(writes, storage.Write{Op: storage.Put, Key: s.pushKey()})
	}
	return c.transact(ctx, append(s.create(), writes...)...)
}

// FinishRestore makes the feed appear, which is the commit point of a restore. With a relative, it also joins
// that one's family. It is refused if the name is taken or the restore is not open.
func (c *Catalog) FinishRestore(ctx context.Context, r *Restore, f *Feed, merges []Merged, relative *Feed, maintain Task) error {
	writes := []storage.Write{remove(forkMarkerKey(r.ID), storage.Exists()), remove(r.key()), remove(r.lastPurge().key())}
	if relative != nil {
		family, err := c.Family(ctx, relative.Family)
		if err != nil {
			return err
		}
		join, err := family.admit(relative.Family, f.ID)
		if err != nil {
			return err
		}
		writes = append(writes, join, check(feedKey(relative.Name), relative.live()...))
	}
	if err := c.copyToFork(ctx, f.ID, Parts{}, f.history(merges)); err != nil {
		return err
	}
	create := f.create()
	create[0] = setSource(create[0], f.Source)
	if f.Pushed {
		create[0].Set = append(create[0].Set, storage.List(attrPush, pushOn), storage.Int(attrPushRev, 0))
	}
	return c.transact(ctx, append(append(create, writes...), maintain.put())...)
}

// AbortRestore makes sure that a restore is never finished, and schedules a purge now. It returns that task.
// The last purge stays, for whatever stalled writers add.
func (c *Catalog) AbortRestore(ctx context.Context, r *Restore, now time.Time) (Task, error) {
	purge := Task{Kind: TaskPurge, At: min(record.MicrosOf(now), r.Expires), Feed: r.Identity}
	return purge, c.transact(ctx, remove(forkMarkerKey(r.ID), storage.Exists()), remove(r.key()), purge.put())
}
