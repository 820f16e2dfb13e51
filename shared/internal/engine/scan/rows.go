package scan

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine/query"
	"github.com/sealfeed/sealfeed/shared/internal/format/cursor"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// isTable reports whether the rows are those of the present keys, and not the records of a read mode.
func (j *job) isTable() bool { return j.Mode == "" }

// start checks the request, and finds its place and its schema.
func (j *job) start(ctx context.Context) (err error) {
	switch {
	case j.isTable() && (j.From != "" || j.Since != ""):
		return api.ErrInvalidRequest.Withf("a table has no from or since: give a mode to scan the records after a position")
	case j.isTable():
		err = query.CheckPrefix(j.view, "a table", j.Prefix)
	case j.Prefix != "" || j.History:
		return api.ErrInvalidRequest.Withf("a prefix and a history go with a table, and not with a mode")
	}
	if err != nil {
		return err
	}
	if j.After == "" {
		err = j.begin(ctx)
	} else {
		err = j.resume()
	}
	if err != nil {
		return err
	}
	if j.History {
		return j.startHistory(ctx)
	}
	j.schema, err = j.view.SchemaOfState(ctx, cursor.Cursor{Commit: j.place.span.HiCommit, Offset: j.place.span.Hi})
	return err
}

func (j *job) queryDigest() int64 { return digest(fmt.Sprint(j.Mode, " ", j.History, " ", j.Prefix)) }

func (j *job) begin(ctx context.Context) error {
	span, err := j.resolve(ctx)
	j.place = place{span: span, gen: j.view.Floor.Gen, query: j.queryDigest(), next: span.Lo, stop: span.Hi}
	return err
}

func (j *job) resolve(ctx context.Context) (cursor.Range, error) {
	if !j.isTable() {
		return j.reader.Range(ctx, j.view, api.PageQuery{From: j.From, To: j.At, Since: j.Since, Mode: j.Mode})
	}
	end, err := j.view.StateAt(ctx, j.At)
	start := j.view.Floor.Trimmed.Offset
	return cursor.Range{Since: start, Lo: start, Hi: end.Offset, HiCommit: end.Commit}, err
}

// resume refuses to go on if a trim or a compaction has changed the rows since the scan began.
func (j *job) resume() (err error) {
	if j.place, err = parsePlace(j.view, j.After, j.Mode); err != nil {
		return err
	}
	span := j.place.span
	if j.place.query != j.queryDigest() {
		return api.ErrInvalidCursor.Withf("after continues a scan with another mode, prefix or history: repeat those, or leave after out")
	}
	if j.isTable() {
		if err := cursor.CheckFixed("at", j.At, span.HiCommit); err != nil {
			return err
		}
		if j.History && j.place.gen != j.view.Floor.Gen {
			return j.view.Truncated()
		}
		return query.CheckWinnersKept(j.view, span.Lo, span.Hi, j.After)
	}
	at := cursor.Cursor{Offset: j.place.next, Gen: j.place.gen}
	if j.Mode != api.Raw {
		at.Range = span
	}
	if !query.CanRead(j.view, at, j.Mode) {
		return j.view.Truncated()
	}
	return nil
}

// rowsName names the saved set of rows. The names of all else that a scan saves start with it.
func (j *job) rowsName() string {
	if !j.isTable() {
		return j.view.FilterName(0, j.place.span, j.place.gen)
	}
	name := j.view.TableFilterName(j.Prefix, j.place.span.Lo, j.place.span.Hi)
	if j.History {
		return fmt.Sprintf("%s-history-%d-%d", name, j.place.gen, j.options.EndsSpan)
	}
	return name
}

// pickRows sets j.rows, or goes a step towards that.
func (j *job) pickRows(ctx context.Context) (done bool, err error) {
	switch span := j.place.span; {
	case j.Mode == api.Raw || span.Lo == span.Hi:
		j.rows = view.AllOffsets(span.Lo, span.Hi)
	case j.History:
		return j.pickHistory(ctx)
	case !j.isTable():
		j.rows, err = j.reader.Kept(ctx, j.view, span, j.place.gen)
	default:
		if j.rows, err = j.store.LoadFilter(ctx, j.rowsName()); j.rows == nil && err == nil {
			return j.pickPresent(ctx)
		}
	}
	j.place.lastKey = nil
	return true, err
}

// pickPresent goes on through the keys, and keeps the winner of each that is present.
func (j *job) pickPresent(ctx context.Context) (done bool, err error) {
	span := j.place.span
	if j.view.Held(span.Lo, span.Hi) < int64(j.options.StepKeys) { // One step will do.
		keep := func(iter *view.MergingIter, picked *view.Picked) {
			if winner := iter.Winner(span.Hi); view.Present(winner) {
				picked.Add(winner.Offset)
			}
		}
		j.place.lastKey = nil
		j.rows, err = j.view.Pick(ctx, pack.ByKey, span.Lo, span.Hi, view.After(nil, nil).WithPrefix(j.Prefix), keep)
		return true, err
	}
	rows, err := j.pickedSoFar(ctx)
	if err != nil {
		return false, err
	}
	iter, err := j.view.NewIter(ctx, pack.ByKey, span.Lo, span.Hi, view.After(j.place.lastKey, nil).WithPrefix(j.Prefix))
	if err != nil {
		return false, err
	}
	for keys := 1; iter.Next(); keys++ {
		if winner := iter.Winner(span.Hi); view.Present(winner) {
			rows.Add(winner.Offset)
		}
		if keys == j.options.StepKeys && iter.Err() == nil {
			j.place.lastKey = bytes.Clone(iter.Key)
			j.store.SaveFilter(ctx, j.pickedName(), rows)
			return false, nil
		}
	}
	j.rows, j.place.lastKey = rows, nil
	return true, iter.Err()
}

// pickedSoFar returns the rows of the keys through lastKey. If they are lost, it goes back to the first key.
func (j *job) pickedSoFar(ctx context.Context) (*view.OffsetSet, error) {
	if len(j.place.lastKey) > 0 {
		saved, err := j.store.LoadFilter(ctx, j.pickedName())
		if err != nil {
			return nil, err
		}
		if saved != nil {
			return saved.Clone(), nil
		}
	}
	j.place.lastKey = nil
	return view.NewOffsetSet(), nil
}

func (j *job) pickedName() string {
	return fmt.Sprintf("%s-through-%x", j.rowsName(), sha256.Sum256(j.place.lastKey))
}
