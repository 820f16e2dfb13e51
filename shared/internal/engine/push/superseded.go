package push

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// letterState is what it takes to compare a dead letter's record with its key's winner.
type letterState struct {
	key         string
	rank        record.Rank
	tombstone   bool
	fingerprint []byte
}

func stateOf(r *api.Record) letterState {
	return letterState{
		key:         strings.Clone(r.Key),
		rank:        record.Rank{Version: r.Version, Offset: r.Offset},
		tombstone:   r.Form == api.Tombstone,
		fingerprint: record.AppendFingerprint(nil, r),
	}
}

// supersededBy reports whether the receiver has had, or will have, the winner in place of the letter.
func (l letterState) supersededBy(winner *pack.Entry, mode api.Mode) bool {
	if winner == nil || l.rank.Compare(winner.Rank) <= 0 { // The higher rank sorts first.
		return false
	}
	same := winner.Tombstone == l.tombstone && (l.tombstone || winner.HasFingerprint(l.fingerprint))
	return mode == api.Latest || !same // CHANGES sends no winner that repeats the content before it.
}

// findSuperseded calls found with the index of each letter that a push in that mode must leave out. In LATEST and CHANGES
// a receiver keeps one value for each key, which an old letter would overwrite.
func findSuperseded(ctx context.Context, v *view.View, mode api.Mode, letters []letterState, found func(i int)) error {
	if mode != api.Latest && mode != api.Changes {
		return nil
	}
	byKey := map[string][]int{}
	var keys [][]byte
	for i, l := range letters {
		if l.key != "" && byKey[l.key] == nil {
			keys = append(keys, []byte(l.key))
		}
		byKey[l.key] = append(byKey[l.key], i)
	}
	if len(keys) == 0 {
		return nil
	}
	slices.SortFunc(keys, bytes.Compare)
	iter, err := v.NewIter(ctx, pack.ByKey, v.Floor.Trimmed.Offset, v.Head.Offset, view.Keys{Only: keys})
	if err != nil {
		return err
	}
	for iter.Next() {
		ofKey := byKey[string(iter.Key)]
		winner := iter.Winner(v.Head.Offset)
		for _, i := range ofKey {
			if letters[i].supersededBy(winner, mode) {
				found(i)
			}
		}
	}
	return iter.Err()
}

// countRedrive returns how many of a subscription's letters are to be sent, and how many left out.
func (d *Dispatcher) countRedrive(ctx context.Context, s *catalog.Subscription, letters []letterState) (api.Redrive, error) {
	return view.QueryByID(ctx, d.Store, s.Feed, func(v *view.View) (api.Redrive, error) {
		count := api.Redrive{Records: int64(len(letters))}
		err := findSuperseded(ctx, v, s.Push.Settings.Mode, letters, func(int) {
			count.Records--
			count.Superseded++
		})
		return count, err
	})
}

func withoutSuperseded(ctx context.Context, v *view.View, mode api.Mode, records []api.Record) ([]api.Record, error) {
	letters := make([]letterState, len(records))
	for i := range records {
		letters[i] = stateOf(&records[i])
	}
	superseded := make([]bool, len(records))
	if err := findSuperseded(ctx, v, mode, letters, func(i int) { superseded[i] = true }); err != nil {
		return nil, err
	}
	var kept []api.Record
	for i := range records {
		if !superseded[i] {
			kept = append(kept, records[i])
		}
	}
	return kept, nil
}
