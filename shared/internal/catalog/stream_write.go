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

// finishedLife is how long a finished stream's item is kept. It outlasts every idempotency record to the stream,
// with room for clocks to differ.
const finishedLife = IdempotencyWindow + time.Hour

func flag(name string, on bool) storage.Attr {
	if on {
		return storage.Int(name, 1)
	}
	return storage.Int(name, 0)
}

// IdempotencyChange stores New for an idempotency key in place of Old, as part of another write.
type IdempotencyChange struct {
	Key      string
	Old, New IdempotencyRecord
}

// OpenStream opens stream f.Streams+1. It is refused if that number is taken, or if f's epoch or
// settings, which the stream inherits, are out of date. For an auto stream the caller has seen
// f.Auto closed. idempotency may be nil.
func (c *Catalog) OpenStream(ctx context.Context, f *Feed, opening Opening, idempotency *IdempotencyChange) (*Stream, error) {
	s := f.nextStream(opening)
	feed := f.update(storage.Is(storage.Int(attrStreams, int64(f.Streams))),
		storage.Is(storage.Int(attrEpoch, int64(f.Epoch))), storage.Is(storage.Int(attrSettingsRev, f.SettingsRev)))
	feed.Set = []storage.Attr{storage.Int(attrStreams, int64(s.Number))}
	if s.Auto {
		feed.Set = append(feed.Set, storage.Int(attrAuto, int64(s.Number)))
	}
	if s.Light && f.Light.allFinished() {
		feed.Set = append(feed.Set, storage.Int(attrLightFirst, int64(s.Number)))
	}

	writes := []storage.Write{feed, s.put()}
	if s.Light {
		writes = f.watch(writes, s)
	} else {
		writes = append(writes, put(unfinishedKey(f.ID, s.Auto, s.Number), Unfinished{s.Number, s.Opened}))
	}
	if s.Deadline != 0 && !s.Light {
		writes = append(writes, s.TaskAt(s.Deadline).put())
	}
	if s.Merge != nil {
		writes = append(writes, s.MergeTask().put())
	}
	if idempotency != nil {
		writes = append(writes, idempotency.New.put(f.ID, idempotency.Key, idempotency.Old))
	}
	return s, c.transact(ctx, writes...)
}

// nextStream returns the feed's next stream, as it is when it has just been opened.
func (f *Feed) nextStream(opening Opening) *Stream {
	opening.Spread = !opening.Light
	return &Stream{
		Feed: f.Identity, Number: f.Streams + 1, Opening: opening, State: api.StreamOpen, Epoch: f.Epoch, SettingsRev: f.SettingsRev,
	}
}

// put is the write of a new stream's item, less its lists of batches.
func (s *Stream) put() storage.Write {
	w := put(s.key(), s.Opening)
	w.Set = append(w.Set,
		storage.Int(attrEpoch, int64(s.Epoch)), storage.Int(attrSettingsRev, s.SettingsRev), setState(s.State), flag(attrAuto, s.Auto),
		storage.Int(attrAppends, int64(len(s.Batches))), storage.Int(attrRecords, s.Records), storage.Int(attrBytes, s.Bytes))
	if s.ServerOwned() {
		w.Set = append(w.Set, storage.List(attrOwner, ownerServer))
	}
	return w
}

// StreamLimits is the most that a stream holds.
type StreamLimits struct {
	Appends, Records, Bytes int64
}

// Fits reports whether a stream with this room can take a batch.
func (r StreamLimits) Fits(s *Stream, b Batch) bool {
	return int64(len(s.Batches)) < r.Appends && s.Records+b.Records <= r.Records && s.Bytes+b.Bytes <= r.Bytes
}

// AttachRequest asks for a batch, whose object is stored, to be added to a stream.
type AttachRequest struct {
	Feed      *Feed // whose settings the batch was checked against
	Stream    api.StreamNum
	Auto      bool
	Batch     Batch
	Epoch     Epoch // of the batch's object
	Limits    StreamLimits
	ExpectSeq *api.Seq
	ByServer  bool // the batch may go into a stream that the server owns
}

// AttachBatch is the commit point of an append. It returns the stream as it is afterwards, which holds the
// batch if this or an earlier try was taken. The error for a missing stream is [storage.ErrNotFound].
//
// It is one update, not a compare-and-swap, so concurrent producers never make each other retry.
func (c *Catalog) AttachBatch(ctx context.Context, l AttachRequest) (*Stream, error) {
	return c.updateStream(ctx, l.Feed.Identity, l.write())
}

func (l AttachRequest) write() storage.Write {
	w := storage.Write{
		Op: storage.Update, Key: streamKey(l.Feed.ID, l.Stream),
		Add: []storage.Attr{
			storage.List(attrIDs, l.Batch.ID), storage.List(attrBatches, l.Batch.String()),
			storage.Int(attrAppends, 1), storage.Int(attrRecords, l.Batch.Records), storage.Int(attrBytes, l.Batch.Bytes),
		},
		If: []storage.Cond{
			inState(api.StreamOpen), storage.Is(flag(attrAuto, l.Auto)),
			storage.Lacks(attrIDs, l.Batch.ID),
			storage.AtMost(attrEpoch, int64(l.Epoch)),
			storage.AtMost(attrSettingsRev, l.Feed.SettingsRev),
			storage.AtMost(attrAppends, l.Limits.Appends-1),
			storage.AtMost(attrRecords, l.Limits.Records-l.Batch.Records),
			storage.AtMost(attrBytes, l.Limits.Bytes-l.Batch.Bytes),
		},
	}
	if l.ExpectSeq != nil {
		w.If = append(w.If, storage.Is(storage.Int(attrRecords, int64(*l.ExpectSeq))))
	}
	if !l.Auto && !l.ByServer {
		w.If = append(w.If, storage.Lacks(attrOwner, ownerServer))
	}
	return w
}

// updateStream returns the stream as it is after a write, whether or not that was refused.
func (c *Catalog) updateStream(ctx context.Context, feed Identity, w storage.Write) (*Stream, error) {
	item, err := c.write(ctx, w)
	if err := ignoreConditionFailure(err); err != nil {
		return nil, err
	}
	if item.Attrs == nil {
		return nil, storage.ErrNotFound
	}
	return readStream(feed, item)
}

// transactStream is updateStream for a transaction, which returns no item.
func (c *Catalog) transactStream(ctx context.Context, s *Stream, writes ...storage.Write) (*Stream, error) {
	if err := ignoreConditionFailure(c.transact(ctx, writes...)); err != nil {
		return nil, err
	}
	return c.Stream(ctx, s.Feed, s.Number)
}

// Fence makes an open stream refuse appends from before f's epoch and settings. It returns the stream
// with every batch that got in before that.
func (c *Catalog) Fence(ctx context.Context, f *Feed, s *Stream) (*Stream, error) {
	for s.State == api.StreamOpen && (s.Epoch < f.Epoch || s.SettingsRev < f.SettingsRev) {
		epoch, rev := int64(max(s.Epoch, f.Epoch)), max(s.SettingsRev, f.SettingsRev)
		var err error
		s, err = c.updateStream(ctx, s.Feed, storage.Write{
			Op: storage.Update, Key: s.key(),
			Set: []storage.Attr{storage.Int(attrEpoch, epoch), storage.Int(attrSettingsRev, rev)},
			If:  []storage.Cond{inState(api.StreamOpen), storage.AtMost(attrEpoch, epoch), storage.AtMost(attrSettingsRev, rev)},
		})
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

// CloseAuto freezes stream n's batch list if it is an open auto stream, and returns the stream.
func (c *Catalog) CloseAuto(ctx context.Context, feed Identity, n api.StreamNum) (*Stream, error) {
	return c.updateStream(ctx, feed, storage.Write{
		Op: storage.Update, Key: streamKey(feed.ID, n),
		Set: []storage.Attr{setState(api.StreamSealing)},
		If:  []storage.Cond{inState(api.StreamOpen), storage.Is(flag(attrAuto, true))},
	})
}

// CloseExplicit freezes an explicit stream's batch list if it is open and not held, and returns the stream.
// From here on the schedule seals it if the caller does not.
func (c *Catalog) CloseExplicit(ctx context.Context, s *Stream, request api.SealRequest, now time.Time) (*Stream, error) {
	return c.close(ctx, s, newClosing(request, now), storage.Lacks(attrOwner, ownerHeld))
}

func newClosing(request api.SealRequest, now time.Time) Closing {
	return Closing{
		Closed: record.MicrosOf(now), Message: request.Message, IfHead: request.IfHead, Source: request.Source, Schema: request.Schema,
		Load: request.Load, AsOf: request.AsOf,
	}
}

func (c *Catalog) close(ctx context.Context, s *Stream, closing Closing, also storage.Cond, set ...storage.Attr) (*Stream, error) {
	return c.transactStream(ctx, s, storage.Write{
		Op: storage.Update, Key: s.key(),
		Set: append(set, setState(api.StreamSealing), encode(attrClosing, closing)),
		If:  []storage.Cond{inState(api.StreamOpen), also},
	}, s.TaskAt(closing.Closed).put())
}

func expiresAfterFinishing(now time.Time) storage.Attr {
	return storage.Int(storage.ExpiresAttr, now.Add(finishedLife).Unix())
}

// finish is the writes that take a stream from the state in which s has it to a final one.
func finish(s *Stream, state api.StreamState, now time.Time, set ...storage.Attr) []storage.Write {
	set = append(set, setState(state), expiresAfterFinishing(now))
	writes := []storage.Write{{Op: storage.Update, Key: s.key(), Set: set, If: []storage.Cond{inState(s.State)}}}
	if s.Light {
		return writes
	}
	return append(writes, remove(unfinishedKey(s.Feed.ID, s.Auto, s.Number)))
}

// Abort aborts a stream if it is still in the state in which s has it, and returns the stream.
// The stream's task handles its WAL objects.
func (c *Catalog) Abort(ctx context.Context, s *Stream, headMoved bool, now time.Time) (*Stream, error) {
	return c.abort(ctx, s, flag(attrHeadMoved, headMoved), now)
}

// Refuse is [Catalog.Abort] for a stream that may not be published.
func (c *Catalog) Refuse(ctx context.Context, s *Stream, refusal *Refusal, now time.Time) (*Stream, error) {
	return c.abort(ctx, s, encode(attrRefusal, refusal), now)
}

func (c *Catalog) abort(ctx context.Context, s *Stream, cause storage.Attr, now time.Time) (*Stream, error) {
	writes := finish(s, api.StreamAborted, now, cause)
	if s.Snapshot { // A refusal may have quoted its rows.
		writes[0].Set = append(writes[0].Set, encode(attrUpload, (*Upload)(nil)))
	}
	if !s.Auto && s.State == api.StreamOpen {
		closing := Closing{Closed: record.MicrosOf(now)}
		writes[0].Set = append(writes[0].Set, encode(attrClosing, closing))
		writes = append(writes, s.TaskAt(closing.Closed).put())
	}
	return c.transactStream(ctx, s, writes...)
}

// ForceAbort aborts a stream whether it is open or sealing, and returns the stream.
func (c *Catalog) ForceAbort(ctx context.Context, s *Stream, now time.Time) (*Stream, error) {
	var err error
	for err == nil && !s.Finished() { // Each refusal means that it has moved on a state.
		s, err = c.Abort(ctx, s, false, now)
	}
	return s, err
}

// Commit is the commit point of a seal: f's head moves on by one, the packs join the manifest, and
// the stream is sealed. The packs hold the stream, relative to the start of a feed, in objects of
// that epoch. With no packs, the stream is sealed and the head stays. It returns the sealed stream.
// A schema, if not nil, needs packs.
func (c *Catalog) Commit(
	ctx context.Context, f *Feed, s *Stream, packs []Pack, epoch Epoch, schema *NewSchema, now time.Time,
) (*Stream, error) {
	sealed := *s
	sealed.State = api.StreamSealed
	writes, head := f.moveHead(packs, epoch, now)
	if len(packs) > 0 {
		sealed.Commit, sealed.First = head.Commit, f.Head.Offset
	}
	if s.Light { // Auto streams commit in order, so all before it are finished.
		writes[0].Op, writes[0].Set = storage.Update, append(writes[0].Set, storage.Int(attrLightFirst, int64(s.Number+1)))
	}
	if s.IsOutsider() {
		writes[0].If = append(writes[0].If, storage.Lacks(attrHasSource, hasExclusiveSource))
	}
	writes[0] = withArrival(withSource(writes[0], s.Source), s, now)
	writes = f.withSchema(writes, schema, head.Commit)
	if s.Source != (api.Source{}) && s.Source.Exclusive != f.Source.Exclusive && schema == nil { // A new schema moves the revision too.
		writes[0].Add = append(writes[0].Add, storage.Int(attrSettingsRev, 1))
	}
	if s.Load != nil && s.Load.Rules != nil {
		writes[0] = f.withRules(writes[0], *s.Load.Rules)
	}
	if s.Merge != nil && s.Merge.Right.ID != f.ID {
		merged := Merged{Other: s.Merge.Right, Own: head.Commit}
		writes = append(writes, put(merged.key(f.ID), merged))
	}
	commit, first := storage.Int(attrCommit, int64(sealed.Commit)), storage.Int(attrFirst, int64(sealed.First))
	writes = append(writes, finish(s, api.StreamSealed, now, commit, first)...)
	return &sealed, c.transact(ctx, writes...)
}

// withRules adds a load's rules to the write of the feed's item that commits it.
func (f *Feed) withRules(w storage.Write, rules api.Import) storage.Write {
	settings := f.Settings
	settings.Import = rules
	w.Op, w.Set = storage.Update, append(w.Set, encode(attrSettings, settings))
	w.If = append(w.If, storage.Is(storage.Int(attrSettingsRev, f.SettingsRev)))
	w.Add = slices.DeleteFunc(w.Add, func(a storage.Attr) bool { return a.Name == attrSettingsRev }) // A new schema moves it too.
	w.Add = append(w.Add, storage.Int(attrSettingsRev, 1), storage.Int(attrHoldRev, 1))
	return w
}

// moveHead returns the writes that make a commit of some packs, and the head after them. The first is that of
// the feed's item, which with no packs only checks that the head has not moved.
func (f *Feed) moveHead(packs []Pack, epoch Epoch, now time.Time) (writes []storage.Write, head record.CommitBoundary) {
	headStands := storage.Is(storage.Int(attrCommit, int64(f.Head.Commit)))
	if len(packs) == 0 {
		return []storage.Write{check(feedKey(f.Name), f.live(headStands)...)}, f.Head
	}
	writes = []storage.Write{f.update(headStands, storage.AtMost(attrEpoch, int64(epoch)))}
	packs, head = f.Place(packs, now)
	for _, p := range packs {
		writes = append(writes, p.put(f.ID))
	}
	writes[0].Set = []storage.Attr{encode(attrHead, head), storage.Int(attrCommit, int64(head.Commit)), storage.Text(attrError, "")}
	return f.schedulePushes(writes, head.Commit), head
}

// Place returns a stream's new packs as they are if they follow the feed's head now, and the head after them.
func (f *Feed) Place(packs []Pack, now time.Time) (placed []Pack, head record.CommitBoundary) {
	base, head := f.Head, f.Head
	base.Time = max(record.MicrosOf(now), f.Head.Time+1)
	for _, p := range packs {
		p.Base, p.End, p.Lo, p.Hi = base, p.End.Plus(base), p.Lo+base.Offset, p.Hi+base.Offset
		placed, head = append(placed, p), p.End
	}
	return placed, head
}

// DeleteStreamTasks deletes a finished stream's tasks, once all that follows from it is done.
func (c *Catalog) DeleteStreamTasks(ctx context.Context, s *Stream) error {
	if s.Light {
		return nil
	}
	var err error
	if !s.Auto && s.Deadline != 0 {
		err = c.DeleteTask(ctx, s.TaskAt(s.Deadline))
	}
	return errors.Join(err, c.DeleteTask(ctx, s.Task()))
}
