package catalog

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// Identity tells one feed from all others, past and future.
type Identity struct {
	Name   string `json:"name"`
	ID     FeedID `json:"id"`
	Family FeedID `json:"family"` // the id of the first feed of those that share packs through forks
}

// Feed is a feed's item. Its parts have revisions of their own, so that a commit, a new stream and
// maintenance never undo or refuse one another.
type Feed struct {
	Identity
	Lineage  []Ancestor // the parent first; once stored, only the nearest: see [Catalog.Ancestors]
	Origin   string     // the id of the restore that made it, if one did
	Restored Restored
	Deleting bool

	Settings    api.Settings
	SettingsRev int64

	Head    record.CommitBoundary
	Source  api.Source        // moves with the head; a fork has none
	Schema  api.SchemaSummary // so does this
	Streams api.StreamNum     // the last that was opened
	Auto    api.StreamNum     // the last auto stream that was opened
	Light   LightStreams

	Floor       Floor
	ManifestRev int64 // moves with every change of Floor or the manifest, except a commit
	HoldRev     int64 // moves with everything that may forbid raising the floor

	Epoch     Epoch         // the oldest whose objects may still become live
	Swept     SweepProgress // where the next search for orphans starts
	Alarm     record.Micros // when a policy next has work to do without a new commit
	LastError string
	Arrivals  Arrivals

	Pushed  bool  // it may have push subscriptions
	PushRev int64 // moves with each new one
}

// RecordCount is how many records the feed holds, erased ones included.
func (f *Feed) RecordCount() int64 {
	return int64(f.Head.Offset-f.Floor.Log.Offset) - (f.Head.Blanks - f.Floor.Log.Blanks) + f.Floor.Kept.Records
}

// SweepProgress is how far a feed's objects have been searched for orphans. Each position is compared
// with the last part of an object's name, and "" is before them all.
type SweepProgress struct{ WAL, Packs string }

type birth struct {
	Identity
	Lineage  []Ancestor `json:"lineage,omitempty"`
	Origin   string     `json:"origin,omitzero"`
	Restored Restored   `json:"restored,omitzero"`
}

const (
	attrID          = "id"
	attrState       = "state"
	attrSettings    = "settings"
	attrSettingsRev = "settings_rev"
	attrHead        = "head"
	attrCommit      = "commit"
	attrStreams     = "streams"
	attrAuto        = "auto"
	attrFloor       = "floor"
	attrManifestRev = "layout_rev"
	attrHoldRev     = "hold_rev"
	attrEpoch       = "epoch"
	attrSweptWAL    = "swept_wal"
	attrSweptPacks  = "swept_packs"
	attrAlarm       = "alarm"
	attrError       = "error"

	feedLive     = "live"
	feedDeleting = "deleting"

	directoryPartition = "feeds"
)

func feedKey(name string) storage.Key { return storage.Key{Partition: "feed/" + name, Sort: "feed"} }
func directoryKey(name string) storage.Key {
	return storage.Key{Partition: directoryPartition, Sort: name}
}

// A deleted feed leaves an item for a while, so that a late copy of the write that created it cannot
// give its id, and what is left of its streams and packs, to a new feed.
func deletedKey(id FeedID) storage.Key {
	return storage.Key{Partition: "deleted/" + string(id), Sort: "deleted"}
}

// live is the conditions that the name still belongs to this feed, and any more.
func (id Identity) live(more ...storage.Cond) []storage.Cond {
	return append(more, storage.Is(storage.Text(attrID, string(id.ID))), inState(feedLive))
}

// update is a change to the feed's item while it is live.
func (id Identity) update(conditions ...storage.Cond) storage.Write {
	return storage.Write{Op: storage.Update, Key: feedKey(id.Name), If: id.live(conditions...)}
}

// ErrNoFeed is the error for a feed that does not exist.
func ErrNoFeed(name string) error {
	return api.ErrFeedNotFound.Withf("there is no feed %q: check the name, or create it", name)
}

// Feed returns the live feed of that name.
func (c *Catalog) Feed(ctx context.Context, name string) (*Feed, error) {
	f, err := c.AnyFeed(ctx, name)
	if err == nil && f.Deleting {
		return nil, ErrNoFeed(name)
	}
	return f, err
}

// FeedByID returns a feed as it is now. If it has been deleted it is not found, even if its name is.
func (c *Catalog) FeedByID(ctx context.Context, id Identity) (*Feed, error) {
	if id.ID == "" {
		return c.Feed(ctx, id.Name)
	}
	f, err := c.readFeed(ctx, id.Name)
	if err != nil {
		return nil, err
	}
	if f.Deleting {
		return nil, ErrNoFeed(id.Name)
	}
	if err := id.Confirm(f); err != nil {
		return nil, err
	}
	return f, nil
}

// Confirm returns feed_not_found unless f is still the feed that id identifies: a name can pass to a
// new feed between any two reads. An identity that has only a name accepts any feed of that name.
func (id Identity) Confirm(f *Feed) error {
	if id.ID != "" && id.ID != f.ID {
		return ErrFeedReplaced(id.Name)
	}
	return nil
}

// AnyFeed returns the feed that holds a name, even if it is being deleted. It obeys the context's [Pin].
func (c *Catalog) AnyFeed(ctx context.Context, name string) (*Feed, error) {
	f, err := c.readFeed(ctx, name)
	if err != nil {
		return nil, err
	}
	pin := PinOf(ctx, name)
	if f.Deleting && pin.ID() == "" {
		return f, nil // It is no feed to pin: the request may be about to make its successor.
	}
	if !pin.Accepts(string(f.ID)) {
		return nil, ErrFeedReplaced(name)
	}
	return f, nil
}

func (c *Catalog) readFeed(ctx context.Context, name string) (*Feed, error) {
	if err := api.CheckName("feed", name); err != nil {
		return nil, err
	}
	item, err := c.get(ctx, feedKey(name))
	if errors.Is(err, storage.ErrNotFound) {
		return nil, ErrNoFeed(name)
	} else if err != nil {
		return nil, err
	}
	born, err := document[birth](item)
	if err != nil {
		return nil, err
	}
	f := &Feed{
		Identity: born.Identity, Lineage: born.Lineage, Origin: born.Origin, Restored: born.Restored,
		Deleting:    stateOf(item) != feedLive,
		SettingsRev: item.Attr(attrSettingsRev).Int,
		Streams:     api.StreamNum(item.Attr(attrStreams).Int),
		Auto:        api.StreamNum(item.Attr(attrAuto).Int),
		Light:       readLightStreams(item),
		ManifestRev: item.Attr(attrManifestRev).Int,
		HoldRev:     item.Attr(attrHoldRev).Int,
		Epoch:       Epoch(item.Attr(attrEpoch).Int),
		Swept:       SweepProgress{WAL: item.Attr(attrSweptWAL).Text, Packs: item.Attr(attrSweptPacks).Text},
		Alarm:       record.Micros(item.Attr(attrAlarm).Int),
		Pushed:      isPushed(item),
		PushRev:     item.Attr(attrPushRev).Int,
		LastError:   item.Attr(attrError).Text,
	}
	f.Arrivals, err = readArrivals(item)
	err = errors.Join(err, decode(item, attrSettings, &f.Settings), decode(item, attrHead, &f.Head), decode(item, attrFloor, &f.Floor),
		decode(item, attrSource, &f.Source), decode(item, attrSchema, &f.Schema))
	if err != nil {
		return nil, err
	}
	return f, nil
}

// FeedNames returns up to limit names that sort after after.
func (c *Catalog) FeedNames(ctx context.Context, after string, limit int) ([]string, error) {
	return queryAs(ctx, c, storage.Query{Partition: directoryPartition, After: after, Limit: limit},
		func(item storage.Item) (string, error) { return item.Sort, nil })
}

// CreateFeed stores a new feed with its first tasks, and is refused if the name is taken or the id is that of a deleted feed.
func (c *Catalog) CreateFeed(ctx context.Context, f *Feed, tasks ...Task) error {
	writes := append(f.create(), check(deletedKey(f.ID), storage.Absent()))
	for _, task := range tasks {
		writes = append(writes, task.put())
	}
	return c.transact(ctx, writes...)
}

func (f *Feed) create() []storage.Write {
	item := put(feedKey(f.Name), birth{f.Identity, f.Lineage[:min(len(f.Lineage), nearAncestors)], f.Origin, f.Restored}, storage.Absent())
	item.Set = append(item.Set,
		storage.Text(attrID, string(f.ID)), setState(feedLive),
		encode(attrSettings, f.Settings), storage.Int(attrSettingsRev, 0),
		encode(attrHead, f.Head), storage.Int(attrCommit, int64(f.Head.Commit)),
		storage.Int(attrStreams, int64(f.Streams)),
		encode(attrFloor, f.Floor), storage.Int(attrManifestRev, f.ManifestRev), storage.Int(attrHoldRev, 0),
		storage.Int(attrEpoch, 0), storage.Int(attrAlarm, 0))
	if f.Schema.Version != 0 {
		item.Set = append(item.Set, encode(attrSchema, f.Schema))
	}
	if f.Arrivals.Last != 0 {
		item.Set = append(item.Set, arrived(f.Arrivals.Last.Time()))
	}
	if f.Arrivals.EndsLine {
		item.Set = append(item.Set, flag(attrEndsLine, true))
	}
	return []storage.Write{item, {Op: storage.Put, Key: directoryKey(f.Name)}}
}

// SetSettings replaces the settings that f has, and stores the task that applies the policies. Iceberg may be nil.
func (c *Catalog) SetSettings(
	ctx context.Context, f *Feed, settings api.Settings, maintain Task, iceberg *IcebergChange, now time.Time,
) error {
	w := f.update(storage.Is(storage.Int(attrSettingsRev, f.SettingsRev)))
	w.Set = []storage.Attr{encode(attrSettings, settings)}
	if settings.ExpectEveryS > 0 && f.Arrivals.Last == 0 && f.Head.Commit == 0 { // The wait for its first arrival starts now.
		w.Set = append(w.Set, arrived(now))
	}
	w.Add = []storage.Attr{storage.Int(attrSettingsRev, 1), storage.Int(attrHoldRev, 1)}
	writes := []storage.Write{w, maintain.put()}
	if iceberg != nil {
		writes = append(writes, iceberg.Refresh.put())
	}
	if iceberg != nil && iceberg.Claim != nil {
		writes = append(writes, iceberg.Claim.write())
	}
	return c.transact(ctx, writes...)
}

// guardFloor goes in a transaction that puts a subscription at a position checked against f's floor.
// It is refused if the floor may have moved since, and makes a move that is under way look again.
func (f *Feed) guardFloor() storage.Write {
	w := f.update(storage.Is(storage.Int(attrManifestRev, f.ManifestRev)))
	w.Add = []storage.Attr{storage.Int(attrHoldRev, 1)}
	return w
}

func (f *Feed) alarm() Task {
	return Task{Kind: TaskMaintain, At: f.Alarm, Feed: f.Identity, Name: "alarm"}
}

// SetAlarm has the feed maintained at that time in place of f.Alarm; 0 is never.
func (c *Catalog) SetAlarm(ctx context.Context, f *Feed, at record.Micros) error {
	if at == f.Alarm {
		return nil
	}
	w := f.update(storage.Is(storage.Int(attrAlarm, int64(f.Alarm))))
	w.Set = []storage.Attr{storage.Int(attrAlarm, int64(at))}
	writes := []storage.Write{w}
	if f.Alarm != 0 {
		writes = append(writes, remove(f.alarm().key()))
	}
	if next := f.alarm(); at != 0 {
		next.At = at
		writes = append(writes, next.put())
	}
	return c.transact(ctx, writes...)
}

// RaiseEpoch stops packs of earlier epochs from being published, and new streams from taking such
// WAL objects. Streams that are open already need [Catalog.Fence].
func (c *Catalog) RaiseEpoch(ctx context.Context, id Identity, epoch Epoch) error {
	w := id.update(storage.AtMost(attrEpoch, int64(epoch)))
	w.Set = []storage.Attr{storage.Int(attrEpoch, int64(epoch))}
	return ignoreConditionFailure(c.apply(ctx, w))
}

// SetSwept saves a sweep's progress. A slower sweep may move it back, which only repeats some work.
func (c *Catalog) SetSwept(ctx context.Context, id Identity, progress SweepProgress) error {
	w := id.update()
	w.Set = []storage.Attr{storage.Text(attrSweptWAL, progress.WAL), storage.Text(attrSweptPacks, progress.Packs)}
	return ignoreConditionFailure(c.apply(ctx, w))
}

// SetLastError shows users why background work on a feed failed. The next commit clears it.
func (c *Catalog) SetLastError(ctx context.Context, id Identity, text string) error {
	const most = 600 // Every commit is billed by the item's size.
	w := id.update()
	w.Set = []storage.Attr{storage.Text(attrError, strings.ToValidUTF8(text[:min(len(text), most)], ""))}
	return ignoreConditionFailure(c.apply(ctx, w))
}

// MarkDeleting is the commit point of deleting a feed. It schedules a purge now, and another for
// whatever stalled writers add in the time that an idempotency key lasts.
func (c *Catalog) MarkDeleting(ctx context.Context, f *Feed, now time.Time) error {
	w := f.update(storage.Is(storage.Int(attrAlarm, int64(f.Alarm))))
	w.Set = []storage.Attr{setState(feedDeleting)}
	first := Task{Kind: TaskPurge, At: record.MicrosOf(now), Feed: f.Identity}
	last := Task{Kind: TaskPurge, At: record.MicrosOf(now.Add(IdempotencyWindow)), Feed: f.Identity}
	mark := storage.Write{Op: storage.Put, Key: deletedKey(f.ID), Set: []storage.Attr{storage.Int(storage.ExpiresAttr, last.At.Time().Unix())}}
	return c.transact(ctx, w, mark, first.put(), last.put(), remove(f.alarm().key()))
}

// FreeName removes a feed that is being deleted, once no stream of it can take an append.
func (c *Catalog) FreeName(ctx context.Context, id Identity) error {
	return ignoreConditionFailure(c.transact(ctx,
		remove(feedKey(id.Name), storage.Is(storage.Text(attrID, string(id.ID))), inState(feedDeleting)),
		remove(directoryKey(id.Name))))
}

// ClearFeed deletes a removed feed's streams, idempotency records, merges and ancestors.
func (c *Catalog) ClearFeed(ctx context.Context, id FeedID) error {
	for _, partition := range []string{
		idempotencyPartition(id), streamPartition(id), mergedPartition(id), ancestorPartition(id), schemaPartition(id), feedGaps(id),
	} {
		if err := c.clear(ctx, partition); err != nil {
			return err
		}
	}
	return nil
}
