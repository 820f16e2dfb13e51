package query

import (
	"bytes"
	"context"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// HeldDiff returns a page of the diff that approving a held load would make. Each page is in key order, but the pages
// are in the order of the load's records, which have no index yet.
func (r *Reader) HeldDiff(ctx context.Context, feed string, q api.DiffQuery, list api.ListQuery) (api.ValueDiff, error) {
	if q.From != "" || q.To != "" {
		return api.ValueDiff{}, api.ErrInvalidRequest.Withf("a held load is compared with the head, so stream does not go with from or to")
	}
	return view.Query(ctx, r.store, feed, func(v *view.View) (api.ValueDiff, error) {
		if err := CheckPrefix(v, "a diff", q.Prefix); err != nil {
			return api.ValueDiff{}, err
		}
		s, schema, err := heldStream(ctx, v, q.Stream)
		if err != nil {
			return api.ValueDiff{}, err
		}
		query := api.PageQuery{
			From: api.Position(list.After), Limit: wire.PageLimit(list.Limit), MaxBytes: api.MaxPageBytes / 4, Mode: api.Latest,
		}
		if s.Held.Compared { // It has each key once.
			query.Mode = api.Raw
		}
		for {
			page, err := r.streamPage(ctx, v, s.Number, query)
			if err != nil {
				return api.ValueDiff{}, err
			}
			query.Limit = len(page.Records) / 2
			changes, fits, err := heldChanges(ctx, v, schema, page.Records, q.Prefix)
			if err != nil {
				return api.ValueDiff{}, err
			}
			if fits || query.Limit == 0 {
				return heldPage(v, changes, page), nil
			}
		}
	})
}

// heldStream returns a load that could be approved, and the schema that the feed would then have.
func heldStream(ctx context.Context, v *view.View, n api.StreamNum) (*catalog.Stream, *table.Schema, error) {
	s, err := v.Stream(ctx, n)
	switch {
	case err != nil:
		return nil, nil, err
	case s.Held == nil || s.State != api.StreamOpen:
		return nil, nil, api.ErrStreamNotFound.Withf("stream %d of feed %q is not a load that waits for a review", n, v.Name)
	case *s.Held.Seal.IfHead != v.Head.Commit:
		return nil, nil, api.ErrHeadMoved.Withf("the load in stream %d follows commit %d, but the head of feed %q is commit %d: "+
			"reject it, and load its file again", n, *s.Held.Seal.IfHead, v.Name, v.Head.Commit)
	case s.Held.Seal.Schema != nil:
		schema, err := table.NewSchema(*s.Held.Seal.Schema)
		return s, schema, err
	}
	schema, err := v.Schema(ctx)
	return s, schema, err
}

func heldPage(v *view.View, changes []api.Change, page api.StreamPage) api.ValueDiff {
	diff := api.ValueDiff{From: v.Head.Commit, To: v.Head.Commit + 1, Trimmed: v.Floor.Trimmed.Offset > 0}
	if page.More {
		diff.Next = string(page.End)
	}
	diff.Added, diff.Updated, diff.Deleted = byKind(changes, func(c api.Change) (bool, bool) { return c.Before != nil, c.After != nil })
	return diff
}

// heldChanges sets some of a held load's records against the table, and reports whether the outcome fits on a page.
func heldChanges(
	ctx context.Context, v *view.View, schema *table.Schema, records []api.Record, prefix string,
) (changes []api.Change, fits bool, err error) {
	records = slices.DeleteFunc(records, func(r api.Record) bool { return r.Key == "" || !strings.HasPrefix(r.Key, prefix) })
	slices.SortStableFunc(records, func(a, b api.Record) int { return strings.Compare(a.Key, b.Key) })
	if changes, err = againstWinners(ctx, v, records); err != nil {
		return nil, false, err
	}
	var offsets []api.Offset
	before := make(map[api.Offset]*api.KeyValue)
	for i, change := range changes {
		if change.Before == nil {
			continue
		}
		if before[change.Before.Offset] == nil {
			offsets, before[change.Before.Offset] = append(offsets, change.Before.Offset), change.Before
		}
		changes[i].Before = before[change.Before.Offset]
	}
	size := 0
	err = v.RecordsInOrder(ctx, offsets, func(r *api.Record) bool {
		before[r.Offset].Form, before[r.Offset].Value = r.Form, r.Value
		view.SetFingerprint(&before[r.Offset].KeyState, r)
		size += len(r.Value)
		return size <= api.MaxPageBytes
	})
	if err != nil || size > api.MaxPageBytes {
		return nil, false, err
	}
	size = wire.ListEnvelope
	for i := range changes {
		size += fitOnPage(&changes[i], schema)
	}
	isSame := func(c api.Change) bool {
		return (schema != nil && isRespelt(c)) || (c.Before != nil && c.After != nil && c.Before.Fingerprint == c.After.Fingerprint)
	}
	return slices.DeleteFunc(changes, isSame), size <= api.MaxPageBytes, nil
}

// againstWinners returns a change for each of some records, in key order, that would win. Its Before has no payload yet.
func againstWinners(ctx context.Context, v *view.View, records []api.Record) (changes []api.Change, err error) {
	keys := make([][]byte, len(records))
	for i := range records {
		keys[i] = []byte(records[i].Key)
	}
	keys = slices.CompactFunc(keys, bytes.Equal)
	iter, err := v.NewIter(ctx, pack.ByKey, v.Floor.Trimmed.Offset, v.Head.Offset, view.Keys{Only: keys})
	if err != nil {
		return nil, err
	}
	winners := make(map[string]pack.Entry)
	for iter.Next() {
		if winner := iter.Winner(v.Head.Offset); winner != nil {
			winners[string(iter.Key)] = *winner
		}
	}
	for i := range records {
		r, change := &records[i], api.Change{Key: records[i].Key}
		winner, found := winners[r.Key]
		if found && !winner.Tombstone {
			change.Before = &api.KeyValue{KeyState: *view.State(&winner)}
		}
		if r.Form != api.Tombstone {
			fingerprint := hex.EncodeToString(record.AppendFingerprint(nil, r))
			state := api.KeyState{Version: r.Version, Offset: v.Head.Offset + api.Offset(r.Seq), Fingerprint: fingerprint}
			change.After = &api.KeyValue{KeyState: state, Form: r.Form, Value: r.Value}
		}
		if r.Version >= winner.Version && (change.Before != nil || change.After != nil) {
			changes = append(changes, change)
		}
	}
	return changes, iter.Err()
}
