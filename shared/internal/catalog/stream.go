package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// Stream is a stream's item. It expires a while after the stream is sealed or aborted; from then on
// the packs tell of a stream that made a commit.
type Stream struct {
	Feed   Identity
	Number api.StreamNum
	Opening
	Closing
	State   api.StreamState
	Batches []Batch
	Records int64
	Bytes   int64

	// An append must be of this epoch, and checked against these settings, or later ones.
	Epoch       Epoch
	SettingsRev int64

	Commit    api.CommitNum // once sealed, unless it had no records
	First     api.Offset    // of that commit
	HeadMoved bool          // it was aborted because the head was not IfHead, or Source was not the next revision
	Refusal   *Refusal      // it was aborted because the gate refused it

	Held   *Held
	Upload *Upload
}

// Opening is what is fixed when a stream is opened.
type Opening struct {
	Auto     bool          `json:"auto,omitzero"`
	Nonce    string        `json:"nonce"` // shows an opener whose reply was lost that this is its stream
	Opened   record.Micros `json:"opened"`
	Deadline record.Micros `json:"deadline,omitzero"` // when an auto stream seals, or an explicit one expires
	Merge    *MergePlan    `json:"merge,omitempty"`
	Inbox    bool          `json:"inbox,omitzero"`     // the server fills it with a load: a file of the inbox, or an [Upload]
	Light    bool          `json:"light,omitzero"`     // see [LightStreams]
	Spread   bool          `json:"spread,omitzero"`    // see [Task]
	Erasure  bool          `json:"erasure,omitzero"`   // it is for an erasure's tombstones
	OfSchema bool          `json:"of_schema,omitzero"` // it is for a change of the schema, and takes no records
	Snapshot bool          `json:"snapshot,omitzero"`  // it takes the rows of an [Upload]
	Author   string        `json:"author,omitzero"`    // who opened it, unless it is an auto stream
}

// ServerOwned reports whether the server fills and seals the stream itself, so that no client may.
func (s *Stream) ServerOwned() bool {
	return s.Merge != nil || s.Inbox || s.Erasure || s.OfSchema || s.Held != nil || s.Upload != nil
}

// Closing is what is fixed when an explicit stream is closed, or any stream aborted while open.
type Closing struct {
	Closed  record.Micros  `json:"closed"`
	Message string         `json:"message,omitzero"`
	IfHead  *api.CommitNum `json:"if_head,omitempty"`
	AsOf    api.Date       `json:"as_of,omitzero"`
	Source  api.Source     `json:"source,omitzero"`
	Schema  *api.Schema    `json:"schema,omitempty"` // with no columns, it ends the feed's

	Load       *api.LoadSeal `json:"load,omitempty"`
	ApprovedBy string        `json:"approved_by,omitzero"`
}

// Batch is one append in its stream.
type Batch struct {
	ID       string // the same for every repeat under one idempotency key
	BaseName string // the last part of its WAL object's name
	Records  int64
	Bytes    int64
	Author   string // in an auto stream; see [JoinAuthors]
}

const (
	attrIDs       = "ids"
	attrBatches   = "batches"
	attrAppends   = "appends"
	attrRecords   = "records"
	attrBytes     = "bytes"
	attrClosing   = "closing"
	attrFirst     = "first"
	attrHeadMoved = "head_moved"
	attrOwner     = "owner" // a list, since only a test of a list holds where the attribute is missing

	ownerServer = "server"
)

func streamPartition(id FeedID) string { return "stream/" + string(id) }

func streamKey(id FeedID, n api.StreamNum) storage.Key {
	return storage.Key{Partition: streamPartition(id), Sort: sortable(n)}
}

func (s *Stream) key() storage.Key { return streamKey(s.Feed.ID, s.Number) }

// Finished reports whether the stream is sealed or aborted.
func (s *Stream) Finished() bool { return s.State == api.StreamSealed || s.State == api.StreamAborted }

// Object is the name of a batch's WAL object.
func (s *Stream) Object(b Batch) string { return s.Feed.ID.WALPrefix() + b.BaseName }

// Objects returns the names of all the stream's WAL objects.
func (s *Stream) Objects() []string {
	names := make([]string, len(s.Batches))
	for i, b := range s.Batches {
		names[i] = s.Object(b)
	}
	return names
}

// Find returns the batch with that id, and the seq of its first record.
func (s *Stream) Find(id string) (Batch, api.Seq, bool) {
	var first api.Seq
	for _, b := range s.Batches {
		if b.ID == id {
			return b, first, true
		}
		first += api.Seq(b.Records)
	}
	return Batch{}, 0, false
}

// API returns the stream as users see it.
func (s *Stream) API() api.Stream {
	out := api.Stream{Stream: s.Number, State: s.State, Auto: s.Auto, Records: s.Records, Bytes: s.Bytes}
	if s.Commit != 0 {
		out.Commit = new(s.Commit)
	}
	if !s.Finished() {
		out.Opened = s.Opened.Time()
	}
	if s.State == api.StreamOpen && !s.Auto && s.Deadline != 0 {
		out.Expires = s.Deadline.Time()
	}
	if held := s.Held; held != nil {
		out.Held = &api.Hold{
			Since: held.Since.Time(), Head: *held.Seal.IfHead, Author: s.Author, Message: held.Seal.Message, AsOf: held.Seal.AsOf,
		}
	}
	return out
}

// Task is the task that remains until the stream is finished and followed up. An auto stream has it
// from the start, and an explicit one once it is closed. For a light stream it is only ever a message.
func (s *Stream) Task() Task {
	if s.Auto {
		return s.TaskAt(s.Deadline)
	}
	return s.TaskAt(s.Closed)
}

// TaskAt is a task for the stream at that time.
func (s *Stream) TaskAt(at record.Micros) Task {
	return Task{Kind: TaskStream, At: at, Feed: s.Feed, Stream: s.Number, Spread: s.Spread}
}

func readStream(feed Identity, item storage.Item) (*Stream, error) {
	s := &Stream{
		Feed:        feed,
		State:       api.StreamState(stateOf(item)),
		Records:     item.Attr(attrRecords).Int,
		Bytes:       item.Attr(attrBytes).Int,
		Epoch:       Epoch(item.Attr(attrEpoch).Int),
		SettingsRev: item.Attr(attrSettingsRev).Int,
		Commit:      api.CommitNum(item.Attr(attrCommit).Int),
		First:       api.Offset(item.Attr(attrFirst).Int),
		HeadMoved:   item.Attr(attrHeadMoved).Int != 0,
	}
	if err := errors.Join(decode(item, attrDoc, &s.Opening), decode(item, attrClosing, &s.Closing),
		decode(item, attrRefusal, &s.Refusal), decode(item, attrHeld, &s.Held), decode(item, attrUpload, &s.Upload)); err != nil {
		return nil, err
	}
	if s.Held != nil {
		s.Deadline = s.Held.expires()
	}
	var err error
	if s.Number, err = unsortable[api.StreamNum](item.Sort); err == nil {
		s.Batches, err = readBatches(item.Attr(attrIDs).List, item.Attr(attrBatches).List)
	}
	if err != nil {
		return nil, frame.Unreadable(itemName(item.Key), err)
	}
	return s, nil
}

// Stream returns a stream's item, or an error that is [storage.ErrNotFound].
func (c *Catalog) Stream(ctx context.Context, feed Identity, n api.StreamNum) (*Stream, error) {
	item, err := c.get(ctx, streamKey(feed.ID, n))
	if err != nil {
		return nil, err
	}
	return readStream(feed, item)
}

// Streams returns up to limit of the stream items numbered after after.
func (c *Catalog) Streams(ctx context.Context, feed Identity, after api.StreamNum, limit int) ([]*Stream, error) {
	return queryAs(ctx, c, storage.Query{Partition: streamPartition(feed.ID), From: sortable(after + 1), Limit: limit},
		func(item storage.Item) (*Stream, error) { return readStream(feed, item) })
}

// Unfinished is a small item that stands for a stream until it is sealed or aborted. A light stream is listed without one.
type Unfinished struct {
	Stream api.StreamNum `json:"stream"`
	Opened record.Micros `json:"opened"`
}

// Auto and explicit streams are listed apart, so that a sealer need not read past the explicit ones.
func unfinishedKey(id FeedID, auto bool, n api.StreamNum) storage.Key {
	kind := "explicit/"
	if auto {
		kind = "auto/"
	}
	return storage.Key{Partition: "unfinished/" + string(id), Sort: kind + sortable(n)}
}

func (c *Catalog) unfinished(ctx context.Context, id FeedID, auto bool, first, last api.StreamNum, limit int) ([]Unfinished, error) {
	if first > last {
		return nil, nil
	}
	from, to := unfinishedKey(id, auto, first), unfinishedKey(id, auto, last)
	return queryAs(ctx, c, storage.Query{Partition: from.Partition, From: from.Sort, To: to.Sort, Limit: limit}, document[Unfinished])
}

func withLight(all []Unfinished, light []*Stream) []Unfinished {
	for _, s := range light {
		all = append(all, Unfinished{s.Number, s.Opened})
	}
	slices.SortFunc(all, func(a, b Unfinished) int { return cmp.Compare(a.Stream, b.Stream) })
	return all
}

// UnfinishedBefore reads a feed, and returns it with the unfinished auto streams that must commit before stream n, in order.
func (c *Catalog) UnfinishedBefore(ctx context.Context, id Identity, n api.StreamNum) (f *Feed, earlier []Unfinished, err error) {
	group := workgroup.New()
	group.Go(func() (err error) {
		earlier, err = c.unfinished(ctx, id.ID, true, 1, n-1, 0)
		return err
	})
	var light []*Stream
	if f, err = c.FeedByID(ctx, id); err == nil {
		light, err = c.UnfinishedLight(ctx, f, 1, n-1)
	}
	err = cmp.Or(group.Wait(), err)
	return f, withLight(earlier, light), err
}

// Unfinished returns the first limit, or with 0 all, of the open and sealing streams numbered after after.
// It may leave out those that were opened since f was read.
func (c *Catalog) Unfinished(ctx context.Context, f *Feed, after api.StreamNum, limit int) ([]Unfinished, error) {
	auto, err := c.unfinished(ctx, f.ID, true, after+1, math.MaxInt64, 0)
	if err != nil {
		return nil, err
	}
	light, err := c.UnfinishedLight(ctx, f, after+1, math.MaxInt64)
	if err != nil {
		return nil, err
	}
	explicit, err := c.unfinished(ctx, f.ID, false, after+1, math.MaxInt64, limit)
	if err != nil {
		return nil, err
	}
	all := withLight(append(auto, explicit...), light)
	if limit > 0 {
		all = all[:min(len(all), limit)]
	}
	return all, nil
}

// UnfinishedExplicit returns the first limit of a feed's explicit streams that are open or sealing.
func (c *Catalog) UnfinishedExplicit(ctx context.Context, f *Feed, limit int) (streams []*Stream, err error) {
	unfinished, err := c.unfinished(ctx, f.ID, false, 1, f.Streams, limit)
	for _, entry := range unfinished {
		s, err := c.Stream(ctx, f.Identity, entry.Stream)
		if err == nil {
			streams = append(streams, s)
		} else if !errors.Is(err, storage.ErrNotFound) {
			return nil, err
		}
	}
	return streams, err
}

// EachUnfinished calls each with every stream that was open or sealing when it was called, unless
// that has finished since.
func (c *Catalog) EachUnfinished(ctx context.Context, feed Identity, each func(*Stream) error) error {
	f, err := c.AnyFeed(ctx, feed.Name)
	if errors.Is(err, api.ErrFeedNotFound) || err == nil && f.ID != feed.ID {
		f = &Feed{Identity: feed} // Its name was freed only once its light streams had been aborted.
	} else if err != nil {
		return err
	}
	unfinished, err := c.Unfinished(ctx, f, 0, 0)
	if err != nil {
		return err
	}
	for _, entry := range unfinished {
		s, err := c.Stream(ctx, feed, entry.Stream)
		if err == nil && !s.Finished() {
			err = each(s)
		}
		if err != nil && !errors.Is(err, storage.ErrNotFound) {
			return err
		}
	}
	return nil
}

// InTable reports whether the batch's WAL object is an item.
func (b Batch) InTable() bool { return strings.HasSuffix(b.BaseName, tableSuffix) }

// sameAsID stands for a batch's id in the name of a WAL object in the table. Every append pays for the length of the list.
const sameAsID = "*"

func (b Batch) String() string {
	if b.InTable() {
		b.BaseName = strings.Replace(b.BaseName, "-"+b.ID+tableSuffix, sameAsID, 1)
	}
	return strings.TrimSuffix(fmt.Sprintf("%s %d %d %s", b.BaseName, b.Records, b.Bytes, b.Author), " ")
}

func readBatches(ids, references []string) ([]Batch, error) {
	if len(ids) != len(references) {
		return nil, errors.New("its two batch lists differ in length")
	}
	batches := make([]Batch, len(ids))
	for i, reference := range references {
		baseName, counts, _ := strings.Cut(reference, " ")
		records, size, _ := strings.Cut(counts, " ")
		size, author, _ := strings.Cut(size, " ")
		if epoch, short := strings.CutSuffix(baseName, sameAsID); short {
			baseName = epoch + "-" + ids[i] + tableSuffix
		}
		b := Batch{ID: ids[i], BaseName: baseName, Author: author}
		var errRecords, errBytes error
		b.Records, errRecords = strconv.ParseInt(records, 10, 64)
		b.Bytes, errBytes = strconv.ParseInt(size, 10, 64)
		if err := cmp.Or(errRecords, errBytes); err != nil {
			return nil, err
		}
		batches[i] = b
	}
	return batches, nil
}

// Contains reports whether the stream has the batch with that id.
func (s *Stream) Contains(id string) bool {
	_, _, found := s.Find(id)
	return found
}
