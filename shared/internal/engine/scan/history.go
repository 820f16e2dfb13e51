package scan

import (
	"bytes"
	"context"
	"math"
	"slices"
	"sort"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// startHistory fixes the calendar on the first request, and finds the columns.
func (j *job) startHistory(ctx context.Context) error {
	if j.After == "" {
		log, err := j.commits(ctx, j.view.Floor.Log.Offset)
		if err != nil {
			return err
		}
		if floor := j.view.Floor.Log; floor.AsOf.IsDay() && floor.AsOf != 0 && len(log) == 0 {
			log = append(log, floor)
		}
		j.place.calendar = calendarOf(log)
	}
	versions, err := j.view.SchemasThrough(ctx, j.place.span.HiCommit, j.place.span.Hi)
	if err != nil || len(versions) == 0 || !versions[len(versions)-1].Exists() {
		return err
	}
	var all api.Schema
	all, j.mixed = unite(versions)
	j.schema, err = table.NewSchema(all)
	return err
}

// unite returns the newest schema with the columns of all the others, each in a type that holds all its values if one of
// its types does. It also reports whether some rows may not fit that.
func unite(versions []api.Schema) (all api.Schema, mixed bool) {
	newest := versions[len(versions)-1]
	all, mixed = api.Schema{Version: newest.Version, Key: newest.Key}, versions[0].Commit > 1
	places := make(map[string]int)
	for _, version := range slices.Backward(versions) {
		mixed = mixed || !version.Exists()
		for _, c := range version.Columns {
			i, known := places[c.Name]
			if !known {
				places[c.Name], all.Columns = len(all.Columns), append(all.Columns, api.Column{Name: c.Name, Type: c.Type})
				continue
			}
			later, _ := table.ParseType(all.Columns[i].Type) // Both have been stored.
			earlier, _ := table.ParseType(c.Type)
			if later.WidensTo(earlier) {
				all.Columns[i].Type = c.Type
			} else if !earlier.WidensTo(later) {
				mixed = true
			}
		}
	}
	return all, mixed
}

// commits returns the ends of the commits that have records from an offset to the end of the scan.
func (j *job) commits(ctx context.Context, from api.Offset) (all []record.CommitBoundary, _ error) {
	packSlices, err := j.view.Between(ctx, from, j.place.span.Hi)
	if err != nil {
		return nil, err
	}
	packs, err := j.view.Open(ctx, packSlices)
	if err != nil {
		return nil, err
	}
	for i, p := range packs {
		for _, commit := range packSlices[i].Own(p) {
			if commit.End.Offset > from && commit.First() < j.place.span.Hi {
				all = append(all, commit.End)
			}
		}
	}
	return all, nil
}

// pickHistory sets j.rows, and the part of j.ends that the next page needs, or goes a step towards that.
func (j *job) pickHistory(ctx context.Context) (done bool, err error) {
	j.ends = newEnds(j.place.span, j.options.EndsSpan)
	rows, err := j.store.LoadFilter(ctx, j.rowsName())
	if rows != nil {
		done, err = j.ends.load(ctx, j.store, j.rowsName(), j.ends.partOf(j.place.next))
	}
	switch {
	case err != nil:
		return false, err
	case done:
		j.rows, j.place.lastKey = rows, nil
		return true, nil
	}
	return j.pickVersions(ctx)
}

// pickVersions goes on through the keys, and keeps the versions of each.
func (j *job) pickVersions(ctx context.Context) (done bool, err error) {
	span := j.place.span
	p := versionPicker{ends: j.ends, calendar: j.place.calendar, floor: j.view.Floor.Log.Offset}
	if p.rows, err = j.versionsSoFar(ctx); err != nil {
		return false, err
	}
	if p.commits, err = j.commits(ctx, span.Lo); err != nil {
		return false, err
	}
	iter, err := j.view.NewIter(ctx, pack.ByKey, span.Lo, span.Hi, view.After(j.place.lastKey, nil).WithPrefix(j.Prefix))
	if err != nil {
		return false, err
	}
	for iter.Next() {
		if p.addKey(iter); p.entries >= j.options.StepKeys && iter.Err() == nil {
			j.place.lastKey = bytes.Clone(iter.Key)
			j.store.SaveFilter(ctx, j.pickedName(), p.rows)
			j.ends.save(ctx, j.store, j.pickedName())
			return false, nil
		}
	}
	j.rows, j.place.lastKey = p.rows, nil
	return true, iter.Err()
}

// versionsSoFar is [job.pickedSoFar], and also gives j.ends all its parts.
func (j *job) versionsSoFar(ctx context.Context) (*view.OffsetSet, error) {
	for i := 0; i < len(j.ends.parts) && len(j.place.lastKey) > 0; i++ {
		if found, err := j.ends.load(ctx, j.store, j.pickedName(), i); err != nil {
			return nil, err
		} else if !found {
			j.place.lastKey = nil
		}
	}
	rows, err := j.pickedSoFar(ctx)
	for i, part := range j.ends.parts {
		if j.ends.parts[i] = view.NewOffsetSet(); len(j.place.lastKey) > 0 {
			j.ends.parts[i] = part.Clone()
		}
	}
	return rows, err
}

// versionPicker finds the records that are rows of the history, and where each ends.
type versionPicker struct {
	commits  []record.CommitBoundary
	calendar calendar
	floor    api.Offset

	rows    *view.OffsetSet
	ends    *ends
	entries int // that it has looked at
}

// addKey follows a key's winners back in time. Of those that share a time only the last was ever true, and one that
// says the same as the one before it only continues that.
func (p *versionPicker) addKey(iter *view.MergingIter) {
	var version pack.Entry // the earliest record so far of the version that is being followed
	var start, end api.CommitNum
	laterOffset, laterTime := api.Offset(math.MaxInt64), record.Micros(math.MaxInt64)
	for e := range iter.Entries {
		if p.entries++; e.Offset > laterOffset {
			continue // It came too late to win.
		}
		commit, time := p.commitOf(e.Offset)
		replaced := time == laterTime
		if laterOffset, laterTime = e.Offset, time; replaced {
			continue
		}
		if start != 0 && !view.SameContent(&version, e) {
			p.keep(&version, end)
			end = start
		}
		version, start = *e, commit
	}
	if start != 0 {
		p.keep(&version, end)
	}
}

func (p *versionPicker) keep(version *pack.Entry, end api.CommitNum) {
	if view.Present(version) {
		p.rows.Add(version.Offset)
		p.ends.set(version.Offset, end)
	}
}

func (p *versionPicker) commitOf(offset api.Offset) (api.CommitNum, record.Micros) {
	m := p.commits[sort.Search(len(p.commits)-1, func(i int) bool { return p.commits[i].Offset > offset })]
	if offset < p.floor && m.AsOf == 0 { // The calendar knows only the log.
		return m.Commit, math.MinInt64
	}
	return m.Commit, p.calendar.dateOf(m).Start()
}
