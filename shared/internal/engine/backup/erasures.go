package backup

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ledger"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
)

// AddEntry stores an entry of the feed's ledger that the backup's place has. Entries go before the segments.
func (m *Manager) AddEntry(ctx context.Context, ref Ref, entry api.LedgerEntry) error {
	if err := ledger.CheckEntry(entry); err != nil {
		return err
	}
	r, err := m.open(ctx, ref)
	if err != nil {
		return err
	}
	if err = m.Catalog.AddRestoredEntry(ctx, r, entry); errors.Is(err, catalog.ErrConditionFailed) {
		return catalog.ErrNoRestore(ref.Feed, ref.ID)
	}
	return err
}

// erasures is what the place and the server know of the erasures and allowances of a feed that is being restored.
type erasures struct {
	all     []api.LedgerEntry
	pending []api.LedgerEntry // the erasures that the feed had not had when it was backed up
}

func (m *Manager) erasuresOf(ctx context.Context, r *catalog.Restore) (known erasures, err error) {
	entries, err := m.Catalog.RestoredEntries(ctx, r)
	if err != nil {
		return known, err
	}
	for _, heritage := range r.Image.Heritages() {
		stored, err := m.Catalog.HeritageEntries(ctx, catalog.FeedID(heritage))
		if err != nil {
			return known, err
		}
		entries = append(entries, stored...)
	}
	known.all = ledger.Distinct(entries)
	known.pending = ledger.Pending(known.all, r.Image)
	return known, nil
}

// digest tells one set of pending erasures from another. It is empty for none.
func (e erasures) digest() string {
	if len(e.pending) == 0 {
		return ""
	}
	sum := sha256.New()
	for _, entry := range e.pending {
		fmt.Fprintln(sum, entry.ID)
	}
	return fmt.Sprintf("%.12x", sum.Sum(nil))
}

// appliedTo reports whether the packs were all made under these very erasures.
func (e erasures) appliedTo(packs []catalog.RestoredPack) bool {
	digest := e.digest()
	return !slices.ContainsFunc(packs, func(p catalog.RestoredPack) bool { return p.Erasures != digest })
}

// mark tells a restored feed of its erasures.
func (e erasures) mark(f *catalog.Feed, image api.FeedImage) {
	if image.Erased {
		f.Floor.Erased = catalog.Erased{Rev: 1, Before: image.ErasedBefore}
	}
	if count := image.ErasedCount; count != nil && count.Records > 0 {
		f.Floor.Erased.Records, f.Floor.Erased.Last, f.Floor.Erased.Counted = count.Records, record.MicrosOf(count.LastAt), !count.Uncounted
	}
	if len(e.pending) > 0 {
		f.Floor.Erased.Rev, f.Floor.Erased.Before, f.Floor.Erased.Counted = 1, image.Head.Offset, false
	}
	for _, entry := range e.all {
		if !entry.Allow && len(entry.LettersOf) == 0 {
			f.Floor.Erased.Count++
		}
	}
}

// matchedKeys is the keys of pending erasures that a restore has met.
type matchedKeys map[string]catalog.MatchedKey

func (k matchedKeys) add(next catalog.MatchedKey) {
	old := k[next.Key]
	k[next.Key] = catalog.MatchedKey{
		Key:     next.Key,
		Version: max(old.Version, next.Version),
		Erased:  old.Erased || next.Erased,
		Stays:   old.Stays || next.Stays,
	}
}

func (k matchedKeys) sorted() []catalog.MatchedKey {
	return slices.SortedFunc(maps.Values(k), func(a, b catalog.MatchedKey) int { return cmp.Compare(a.Key, b.Key) })
}

// apply replaces a record by a placeholder if an erasure takes it, and notes what the key's tombstone depends on.
func (k matchedKeys) apply(pending *ledger.Matcher, image *api.FeedImage, r *api.Record) {
	switch pending.Fate(r, image.Head.Time) {
	case ledger.Untouched:
		return
	case ledger.Rewritten:
		k.add(catalog.MatchedKey{Key: r.Key, Stays: true})
		return
	case ledger.Erased:
		version := r.Version
		if r.Form != api.Tombstone || !record.IsErasureFingerprint(r.Fingerprint) {
			version = record.Outranking(version, image.Settings.RequireVersion)
		}
		k.add(catalog.MatchedKey{Key: r.Key, Version: version, Erased: true})
	case ledger.ErasedWithKey:
	}
	record.Erase(r)
}

// addTombstones commits a tombstone for each key that the restore has erased, after the backup's head, so that the
// restored subscriptions tell their mirrors. It returns their pack, or nil if there are none.
func (m *Manager) addTombstones(ctx context.Context, r *catalog.Restore, known erasures) (*catalog.Pack, error) {
	found, err := m.Catalog.MatchedKeys(ctx, r)
	if err != nil {
		return nil, err
	}
	matched := matchedKeys{}
	for _, key := range found {
		matched.add(key)
	}
	keys := slices.DeleteFunc(matched.sorted(), func(key catalog.MatchedKey) bool { return !key.Erased || key.Stays })
	if len(keys) == 0 {
		return nil, nil
	}
	head, now := record.BoundaryOf(r.Image.Head), m.Clock.Now()
	commit := record.Commit{Stream: r.Image.Streams + 1, Records: int64(len(keys)), Message: "erasures since the backup"}
	for _, key := range keys {
		commit.Bytes += int64(len(key.Key))
	}
	commit.End = head.Plus(record.CommitBoundary{Commit: 1, Offset: api.Offset(len(keys)), Bytes: commit.Bytes})
	commit.End.Time = max(record.MicrosOf(now), head.Time+1)
	writer := pack.NewWriter(true)
	for n, key := range keys {
		tombstone := record.ErasureTombstone(string(r.ID), n, key.Key, key.Version)
		tombstone.Commit, tombstone.Offset, tombstone.Time = commit.End.Commit, head.Offset+api.Offset(n), now
		writer.Add(&tombstone, &commit)
	}
	p := catalog.RestoredPack{FirstCommit: commit, Erasures: known.digest()}
	if p.Pack, err = m.Store.PutPack(ctx, r.ID, catalog.EpochAt(now), writer.Finish(), head.Offset, commit.End.Offset); err != nil {
		return nil, err
	}
	return &p.Pack, m.Catalog.AddRestoredPack(ctx, r, p)
}

// inherit gives a feed that is about to appear its ledger and its outputs. If it never does, they do no harm.
func (m *Manager) inherit(ctx context.Context, f *catalog.Feed, image api.FeedImage, known erasures) error {
	for _, entry := range known.all {
		if err := m.Catalog.AddLedgerEntry(ctx, f.Ledger(), entry); err != nil {
			return err
		}
	}
	for _, output := range image.Outputs {
		derived := catalog.Derived{Name: output.Name, Ledger: catalog.LedgerID{Heritage: catalog.FeedID(output.Heritage)}}
		if err := m.Catalog.AddOutput(ctx, f.Ledger().Heritage, derived); err != nil {
			return err
		}
	}
	return nil
}

// describeErasures adds to an image the erasures that its feed has had, and the outputs that the token may know of.
func (m *Manager) describeErasures(ctx context.Context, f *catalog.Feed, image *api.FeedImage, allow func(string) bool) error {
	image.Heritage = string(f.Ledger().Heritage)
	entries, err := m.Catalog.LedgerEntries(ctx, f.Ledger(), "", 0)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		image.Ledger = append(image.Ledger, entry.ID)
	}
	outputs, err := m.Catalog.Outputs(ctx, f.Ledger().Heritage)
	for _, output := range outputs {
		if allow == nil || allow(output.Name) {
			image.Outputs = append(image.Outputs, api.Output{Name: output.Name, Heritage: string(output.Ledger.Heritage)})
		}
	}
	return err
}
