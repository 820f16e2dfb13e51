package catalog

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// LightStreams is what a feed's item knows of its light streams.
//
// A light stream is an auto stream with no [Unfinished] item and no task of its own, which would be almost
// half of what a small commit costs. Opening a stream and committing it both write the feed's item anyway,
// so that says which may be unfinished, and they all share one task.
type LightStreams struct {
	First, Last api.StreamNum // every light stream outside this range is finished
	Watched     bool          // the feed's [WatchTask] is stored
}

const (
	attrLightFirst = "light_first"
	attrLightLast  = "light_last"
	attrWatched    = "watched"
)

func readLightStreams(feed storage.Item) LightStreams {
	return LightStreams{
		First:   api.StreamNum(feed.Attr(attrLightFirst).Int),
		Last:    api.StreamNum(feed.Attr(attrLightLast).Int),
		Watched: feed.Attr(attrWatched).Int != 0,
	}
}

func (l LightStreams) allFinished() bool { return l.First == 0 || l.First > l.Last }

// AutoStreamsSealed reports whether the feed's item alone shows that no auto stream is unfinished.
func (f *Feed) AutoStreamsSealed() bool { return f.Auto == f.Light.Last && f.Light.allFinished() }

// WatchTask is the task that stands for all of a feed's light streams. It is due for as long as it is stored.
func WatchTask(feed Identity) Task { return Task{Kind: TaskWatch, Feed: feed, Spread: true} }

// watch adds to the writes that make light stream s, whose first is that of the feed's item. They either
// store the watch task, or are refused if that has been given up since f was read.
func (f *Feed) watch(writes []storage.Write, s *Stream) []storage.Write {
	feed := &writes[0]
	feed.Set = append(feed.Set, storage.Int(attrLightLast, int64(s.Number)))
	if f.Light.Watched {
		feed.If = append(feed.If, storage.Is(flag(attrWatched, true)))
		return writes
	}
	feed.Set = append(feed.Set, flag(attrWatched, true))
	task := WatchTask(f.Identity)
	task.Rev = s.Nonce
	return append(writes, task.put())
}

// Unwatch lets the caller delete the feed's watch task, having seen every light stream of f finished. It is
// refused if a stream has been opened since f was read.
func (c *Catalog) Unwatch(ctx context.Context, f *Feed) error {
	w := f.update(storage.Is(storage.Int(attrStreams, int64(f.Streams))))
	w.Set = []storage.Attr{flag(attrWatched, false)}
	return c.apply(ctx, w)
}

// UnfinishedLight returns, in order, those of f's light streams numbered first through last that are open or sealing.
func (c *Catalog) UnfinishedLight(ctx context.Context, f *Feed, first, last api.StreamNum) ([]*Stream, error) {
	first, last = max(first, f.Light.First), min(last, f.Light.Last)
	if f.Light.allFinished() || first > last {
		return nil, nil
	}
	streams, err := queryAs(ctx, c, storage.Query{Partition: streamPartition(f.ID), From: sortable(first), To: sortable(last)},
		func(item storage.Item) (*Stream, error) { return readStream(f.Identity, item) })
	if err != nil {
		return nil, err
	}
	// A query may lag the transaction that opened the newest, though f shows that. Its opener has read the one before.
	if last == f.Light.Last && (len(streams) == 0 || streams[len(streams)-1].Number != last) {
		if newest, err := c.Stream(ctx, f.Identity, last); err == nil {
			streams = append(streams, newest)
		} else if !errors.Is(err, storage.ErrNotFound) {
			return nil, err
		}
	}
	return slices.DeleteFunc(streams, func(s *Stream) bool { return !s.Light || s.Finished() }), nil
}

// AtOnce is a commit that is made without its stream ever being open.
type AtOnce struct {
	Opening     Opening
	Batch       Batch // which has no WAL object
	Pack        Pack  // inline, and relative to the start of a feed
	Idempotency *IdempotencyChange
}

// CommitAtOnce opens light stream f.Streams+1, attaches a batch and commits it, in one transaction. The caller has seen
// [Feed.AutoStreamsSealed]. It is refused if a stream has been opened, or the head or the settings have changed, since f was read.
func (c *Catalog) CommitAtOnce(ctx context.Context, f *Feed, commit AtOnce, now time.Time) (*Stream, error) {
	s := f.nextStream(commit.Opening)
	s.State, s.Batches, s.Records, s.Bytes = api.StreamSealed, []Batch{commit.Batch}, commit.Batch.Records, commit.Batch.Bytes
	writes, head := f.moveHead([]Pack{commit.Pack}, f.Epoch, now)
	s.Commit, s.First = head.Commit, f.Head.Offset

	feed := &writes[0]
	feed.If = append(feed.If, storage.Is(storage.Int(attrStreams, int64(f.Streams))), storage.Is(storage.Int(attrSettingsRev, f.SettingsRev)))
	feed.Set = append(feed.Set, arrived(now),
		storage.Int(attrStreams, int64(s.Number)), storage.Int(attrAuto, int64(s.Number)), storage.Int(attrLightFirst, int64(s.Number+1)))

	stream := s.put()
	stream.Set = append(stream.Set, storage.List(attrIDs, commit.Batch.ID), storage.List(attrBatches, commit.Batch.String()),
		storage.Int(attrCommit, int64(s.Commit)), storage.Int(attrFirst, int64(s.First)), expiresAfterFinishing(now))
	writes = append(f.watch(writes, s), stream)
	if change := commit.Idempotency; change != nil {
		writes = append(writes, change.New.put(f.ID, change.Key, change.Old))
	}
	return s, c.transact(ctx, writes...)
}
