package merge

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// revertTries is how often a revert with no if_head starts again when another commit comes first.
const revertTries = 5

// Revert adds one commit that undoes earlier ones. It is a merge of a feed with its own past: the left
// is the head, the base is the last commit to undo, and the right is the commit before the first.
func (m *Merger) Revert(ctx context.Context, feed string, request api.RevertRequest) (result api.MergeResult, err error) {
	if (request.To == "") == (request.Commit == "") {
		return result, api.ErrInvalidRequest.Withf(`give either "to", the position to go back to, or "commit", the one commit to undo`)
	}
	if err := ingest.CheckSealRequest(api.SealRequest{Message: request.Message, IfHead: request.IfHead}); err != nil {
		return result, err
	}
	if !request.DryRun {
		if err := m.sealPending(ctx, feed); err != nil {
			return result, err
		}
	}
	r := revert{Merger: m, feed: catalog.Identity{Name: feed}, request: request}
	for range revertTries {
		var stream *catalog.Stream
		err = m.Store.ReadByID(ctx, r.feed, func(v *view.View) error {
			result, stream, err = r.begin(ctx, v)
			return err
		})
		if err != nil || stream == nil {
			return result, err
		}
		if result, err = m.publish(ctx, stream, result); !errors.Is(err, api.ErrHeadMoved) || request.IfHead != nil {
			break
		}
	}
	return result, err
}

// revert is one request, whose feed and positions are fixed by its first look at the feed.
type revert struct {
	*Merger
	feed    catalog.Identity
	request api.RevertRequest
}

// begin checks the revert and opens its stream, unless there is nothing to write.
func (r *revert) begin(ctx context.Context, v *view.View) (api.MergeResult, *catalog.Stream, error) {
	r.feed = v.Identity
	if err := v.RequireKeyed("a revert"); err != nil {
		return api.MergeResult{}, nil, err
	}
	if err := v.Source.CheckOverride(v.Name, r.request.Force); err != nil {
		return api.MergeResult{}, nil, err
	}
	if wanted := r.request.IfHead; wanted != nil && *wanted != v.Head.Commit {
		return api.MergeResult{}, nil, api.ErrHeadMoved.Withf("the head of feed %q is commit %d, not %d", v.Name, v.Head.Commit, *wanted)
	}
	c, message, err := r.sides(ctx, v)
	if err != nil {
		return api.MergeResult{}, nil, err
	}
	if err := cmp.Or(c.checkNotErasing(), r.checkNothingTrimmed(ctx, c)); err != nil {
		return api.MergeResult{}, nil, err
	}
	plan := c.plan(api.ConflictFail)
	plan.Revert, plan.Message = true, message
	taken, err := r.recordsToMerge(ctx, c, &plan)
	if err != nil {
		return api.MergeResult{}, nil, err
	}
	plan.Records = int64(len(taken))
	result := api.MergeResult{Applied: plan.Records, Trimmed: c.trimmed()}
	if plan.Schema, err = r.schemaToTakeBack(ctx, c, taken); err != nil {
		return api.MergeResult{}, nil, err
	}
	if (plan.Records == 0 && plan.Schema == nil) || r.request.DryRun {
		return result, nil, nil
	}
	stream, err := r.writer.OpenIn(ctx, v.Feed, streamTTL, "", catalog.Opening{Merge: &plan})
	return result, stream, err
}

// sides returns the merge that the revert is, and its commit's message.
func (r *revert) sides(ctx context.Context, v *view.View) (c *comparison, message string, err error) {
	at := func(position api.Position) (side, error) { return r.resolve(ctx, v, v.Name+"@"+string(position)) }
	c = &comparison{}
	if c.left, err = at(api.Head); err != nil {
		return nil, "", err
	}
	if r.request.To != "" {
		if c.right, err = at(r.request.To); err != nil {
			return nil, "", err
		}
		c.base, r.request.To = c.left, api.AtCommit(c.right.at.Commit)
		message = fmt.Sprint("revert to commit ", c.right.at.Commit)
	} else {
		if c.base, err = at(r.request.Commit); err != nil {
			return nil, "", err
		}
		if c.base.at.Commit == 0 {
			return nil, "", api.ErrInvalidRequest.Withf("commit 0 is the start of the feed, so there is nothing to undo: commits count from 1")
		}
		if c.base.at.Commit <= v.Floor.Trimmed.Commit {
			return nil, "", errTrimmed(v, "commit %d has been trimmed, so what it changed is no longer known", c.base.at.Commit)
		}
		if c.right, err = at(api.AtCommit(c.base.at.Commit - 1)); err != nil {
			return nil, "", err
		}
		r.request.Commit = api.AtCommit(c.base.at.Commit)
		message = fmt.Sprint("revert commit ", c.base.at.Commit)
	}
	if r.request.Message != "" {
		message = r.request.Message
	}
	return c, message, r.relateBase(ctx, c)
}

// checkNothingTrimmed refuses a revert of a key that has no record left from before the commits to
// undo. If the first of its records there is a tombstone, it had a value, which is gone. Otherwise it
// may have been new, and force says to assume so.
func (r *revert) checkNothingTrimmed(ctx context.Context, c *comparison) error {
	if !c.right.trimmed() {
		return nil
	}
	v, lo, hi := c.right.View, c.right.at.Offset, c.base.at.Offset
	touched, err := v.Touched(ctx, pack.ByKey, v.Floor.Trimmed.Offset, lo, hi)
	if err != nil {
		return err
	}
	iter, err := v.NewIter(ctx, pack.ByKey, v.Floor.Trimmed.Offset, hi, view.After(nil, touched))
	if err != nil {
		return err
	}
	var refusal error
	for iter.Next() {
		first := pack.Entry{}
		first.Offset = hi
		for e := range iter.Entries {
			if e.Offset < first.Offset {
				first = *e
			}
			if first.Offset < lo {
				break
			}
		}
		switch {
		case first.Offset < lo || first.Offset == hi || iter.Err() != nil:
		case first.Tombstone:
			return errTrimmed(v, "key %.200q was deleted after commit %d, and the value to bring back has been trimmed", iter.Key, c.right.at.Commit)
		case refusal == nil && !r.request.Force:
			refusal = errTrimmed(v, "key %.200q has no record as of commit %d, but may have had one that was trimmed: "+
				"with force, such keys are deleted",
				iter.Key, c.right.at.Commit)
		}
	}
	if iter.Err() != nil {
		return iter.Err()
	}
	return refusal
}

func errTrimmed(v *view.View, format string, args ...any) error {
	err := api.ErrCommitTruncated.Withf(format, args...)
	err.Floor = v.Floor.Log.Commit
	return err
}
