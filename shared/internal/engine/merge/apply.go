package merge

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

const (
	streamTTL  = 24 * time.Hour // a backstop for a merge that can never finish
	batchBytes = 8 << 20
)

// mergedRecord is one record that a merge writes.
type mergedRecord struct {
	offset  api.Offset   // on the right; -1 for a key that has no record there
	version int64        // high enough to win on the left
	key     string       // only without an offset
	cells   *cellSources // if it has cells of both sides
}

// cellSources is all that is needed to merge a key's rows again.
type cellSources struct {
	rowOffsets
	prefer api.Side
}

// order puts what has no record on the right first, and then what has cells of both sides, so that a batch has few kinds.
func (t mergedRecord) order() int {
	switch {
	case t.offset < 0:
		return 0
	case t.cells != nil:
		return 1
	}
	return 2
}

// recordsToMerge returns what a merge writes, always in the same order, so that any worker can go on where another stopped.
func (m *Merger) recordsToMerge(ctx context.Context, c *comparison, plan *catalog.MergePlan) ([]mergedRecord, error) {
	policy := plan.OnConflict
	var atLargest error
	var taken []mergedRecord
	var conflicts int
	var firstConflict string
	err := m.changesByCell(ctx, c, nil, policy, func(ch *change) bool {
		if ch.conflict {
			if conflicts++; conflicts == 1 {
				firstConflict = ch.name()
			}
		}
		if ch.take != api.Left {
			t := mergedRecord{offset: -1, version: max(version(ch.left), version(ch.right), 0)}
			if ch.right != nil {
				t.offset = ch.right.Offset
			} else {
				t.key = string(ch.key)
			}
			if ch.take == api.Both {
				t.cells = &cellSources{ch.offsets(), ch.prefer}
			}
			// On a tie, a source could send the replaced version again and win.
			if c.left.Settings.RequireVersion && (plan.Revert || ch.right == nil || ch.take == api.Both) {
				if t.version < math.MaxInt64 {
					t.version++
				} else if plan.Revert {
					atLargest = api.ErrInvalidRequest.Withf("key %.200q is at the largest version, so no revert can outrank it", ch.key)
				}
			}
			taken = append(taken, t)
		}
		return true
	})
	switch {
	case err != nil:
		return nil, err
	case conflicts > 0 && plan.Revert:
		return nil, api.ErrMergeConflict.Withf("%d keys of commit %d have changed again since, the first being %s, so nothing was written",
			conflicts, plan.Base.Commit, firstConflict)
	case atLargest != nil:
		return nil, atLargest
	case conflicts > 0 && policy == api.ConflictFail:
		return nil, api.ErrMergeConflict.Withf("both sides changed %d keys, the first being %s, so nothing was written: "+
			"preview the merge, or set on_conflict to left, right or version",
			conflicts, firstConflict)
	case len(taken) > api.MaxStreamRecords:
		return nil, api.ErrTooLarge.Withf("the merge takes %d keys, and a commit holds at most %d: merge an earlier commit of the right first",
			len(taken), api.MaxStreamRecords)
	}
	slices.SortStableFunc(taken, func(a, b mergedRecord) int {
		return cmp.Or(cmp.Compare(a.order(), b.order()), cmp.Compare(a.offset, b.offset))
	})
	return taken, nil
}

// Apply publishes what is taken from the right as one commit on the left. If that takes too long
// the result names the stream, and the janitor goes on.
func (m *Merger) Apply(ctx context.Context, request api.MergeRequest) (result api.MergeResult, err error) {
	policy := cmp.Or(request.OnConflict, api.ConflictFail)
	if !slices.Contains([]api.ConflictPolicy{api.ConflictFail, api.ConflictLeft, api.ConflictRight, api.ConflictVersion}, policy) {
		return result, api.ErrInvalidRequest.Withf("unknown on_conflict %.40q: use fail, left, right or version", policy)
	}
	if request.Left != "" && request.Right != "" {
		for _, name := range Feeds(request)[:2] {
			if err := m.sealPending(ctx, name); err != nil {
				return result, err
			}
		}
	}
	var stream *catalog.Stream
	err = m.compare(ctx, request, func(c *comparison) error {
		if err := cmp.Or(c.left.Source.CheckOverride(c.left.Name, request.Force), c.checkNotErasing()); err != nil {
			return err
		}
		if c.left.at.Commit != c.left.Head.Commit {
			return api.ErrHeadMoved.Withf("%s is not the head of its feed, which is commit %d: preview the merge again",
				label(c.left.tip()), c.left.Head.Commit)
		}
		result.Trimmed = c.trimmed()
		plan := c.plan(policy)
		taken, err := m.recordsToMerge(ctx, c, &plan)
		if err != nil || (len(taken) == 0 && c.baseTip == c.right.tip()) {
			return err
		}
		plan.Records = int64(len(taken))
		stream, err = m.writer.OpenIn(ctx, c.left.Feed, streamTTL, "", catalog.Opening{Merge: &plan})
		return err
	})
	if err != nil || stream == nil {
		return result, err
	}
	return m.publish(ctx, stream, result)
}

// sealPending commits what a feed has acknowledged, so that a merge or a revert sees that, and takes effect after it.
func (m *Merger) sealPending(ctx context.Context, feed string) error {
	done, err := m.writer.SealPending(ctx, catalog.Identity{Name: feed})
	if err == nil && !done {
		return api.ErrUnavailable.Withf("earlier writes to feed %q are still being sealed, so nothing was written: try again", feed)
	}
	return err
}

func (c *comparison) plan(policy api.ConflictPolicy) catalog.MergePlan {
	return catalog.MergePlan{
		Left: c.left.tip(), Right: c.right.tip(), Base: c.base.tip(), OnConflict: policy, Floors: c.floors(), Erased: c.erased(),
	}
}

// publish fills and seals a merge's new stream within the request, or else leaves that to the janitor.
func (m *Merger) publish(ctx context.Context, stream *catalog.Stream, result api.MergeResult) (api.MergeResult, error) {
	inline, cancel := storage.InlineTimeout(ctx)
	defer cancel()
	sealed, err := m.finish(inline, stream)
	result.Applied = stream.Merge.Records
	if isFinal(err) {
		return api.MergeResult{}, err
	}
	if result.Commit = sealed.Commit; err != nil || sealed.State != api.StreamSealed {
		result.Stream = stream.Number
		m.Scheduler.Enqueue(ctx, catalog.Task{Kind: catalog.TaskMerge, Feed: stream.Feed, Stream: stream.Number})
	}
	return result, nil
}

// isFinal reports whether an error would come again however often the merge were tried.
func isFinal(err error) bool {
	problem, ok := errors.AsType[*api.Error](err)
	return ok && problem.Status != http.StatusServiceUnavailable && problem.Code != api.ErrSeqMismatch && problem.Code != api.ErrStreamClosed
}

// Handle does a [catalog.TaskMerge].
func (m *Merger) Handle(ctx context.Context, task catalog.Task) error {
	stream, err := m.Catalog.Stream(ctx, task.Feed, task.Stream)
	if errors.Is(err, storage.ErrNotFound) || err == nil && (stream.State != api.StreamOpen || stream.Merge == nil) {
		return nil
	} else if err != nil {
		return err
	}
	switch _, err = m.finish(ctx, stream); {
	case errors.Is(err, api.ErrSeqMismatch) || errors.Is(err, api.ErrStreamClosed):
		return catalog.ErrUnfinished // Another worker is ahead.
	case isFinal(err):
		what := "the merge of "
		if stream.Merge.Revert {
			what = "the revert to "
		}
		return m.Catalog.SetLastError(ctx, task.Feed, what+label(stream.Merge.Right)+" was given up: "+err.Error())
	}
	return err
}

// finish fills the rest of a merge's stream and seals it. If that can never work, it aborts the stream.
func (m *Merger) finish(ctx context.Context, stream *catalog.Stream) (api.Stream, error) {
	plan := stream.Merge
	request := api.MergeRequest{Left: label(plan.Left), Right: label(plan.Right), Base: label(plan.Base)}
	next := api.Seq(stream.Records)
	var err error
	if int64(next) < plan.Records {
		err = m.compare(ctx, request, func(c *comparison) error {
			sameTips := c.left.tip() == plan.Left && c.right.tip() == plan.Right && c.base.tip() == plan.Base
			if !sameTips || c.floors() != plan.Floors || c.erased() != plan.Erased {
				return api.ErrHeadMoved.Withf("a feed of the merge was trimmed, erased from or replaced while it was being applied: try again")
			}
			taken, err := m.recordsToMerge(ctx, c, plan)
			if err != nil {
				return err
			}
			return m.fill(ctx, c, stream, taken, &next)
		})
	}
	if isFinal(err) {
		if failed := m.writer.AbortStream(ctx, stream, false); failed != nil && !errors.Is(failed, api.ErrStreamClosed) {
			err = failed // The merge is not over until its stream is, so its task must remain.
		}
	}
	if err != nil {
		return api.Stream{}, err
	}
	message := cmp.Or(plan.Message, "merge "+label(plan.Right))
	return m.writer.SealStream(ctx, stream, api.SealRequest{Message: message, IfHead: &plan.Left.Commit, Schema: plan.Schema})
}

// fill appends what is taken, from seq next on, and keeps that up to date.
func (m *Merger) fill(ctx context.Context, c *comparison, stream *catalog.Stream, taken []mergedRecord, next *api.Seq) error {
	for int(*next) < len(taken) {
		rest := taken[*next:min(int(*next)+api.MaxAppendRecords, len(taken))]
		read := c.rightRecords
		if rest[0].cells != nil {
			read = c.mergedRows
		}
		if end := slices.IndexFunc(rest, func(t mergedRecord) bool { return (t.cells != nil) != (rest[0].cells != nil) }); end >= 0 {
			rest = rest[:end]
		}
		records, err := read(ctx, rest)
		if err != nil {
			return err
		}
		_, err = m.writer.Append(ctx, ingest.Batch{
			Feed: stream.Feed.Name, FeedID: stream.Feed.ID, Stream: stream.Number, ExpectSeq: next, ByServer: true, Records: records,
		})
		if err != nil {
			return err
		}
		*next += api.Seq(len(records))
	}
	return nil
}

// rightRecords returns the records for the first of what is taken whole from the right, as many as fit in a batch.
func (c *comparison) rightRecords(ctx context.Context, taken []mergedRecord) (records []api.Record, err error) {
	var offsets []api.Offset
	for _, t := range taken {
		if t.offset < 0 {
			records = append(records, api.Record{Key: t.key, Version: t.version, HasVersion: true, Form: api.Tombstone})
		} else {
			offsets = append(offsets, t.offset)
		}
	}
	var size int64
	err = c.right.Records(ctx, offsets, func(r *api.Record, _ *record.Commit) bool {
		t := taken[len(records)]
		if r.Offset != t.offset {
			return false
		}
		r.Version = t.version
		records, size = append(records, *r), size+record.Bytes(r)
		return size < batchBytes
	})
	if err == nil && len(records) == 0 {
		err = c.right.ErrNoPackHas(taken[0].offset)
	}
	return records, err
}
