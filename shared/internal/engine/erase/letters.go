package erase

import (
	"context"
	"errors"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ledger"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage/retry"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// takes returns the test of whether an erasure takes a record.
func takes(e *catalog.Erasure, keys keySet) func(*api.Record) bool {
	return func(r *api.Record) bool {
		return keys.has(r.Key) && (len(e.LettersOf) == 0 || ledger.IsLetterOf(r, e.LettersOf))
	}
}

// anyFeed stands for the token's scope where an erasure needs none.
func anyFeed(string) bool { return true }

// follow removes an erasure's dead letters, and notes its outputs.
func (x *Eraser) follow(ctx context.Context, e *catalog.Erasure, keys keySet) error {
	sources, families, err := x.letterFamilies(ctx, e)
	if err != nil {
		return err
	}
	if len(families) > 0 {
		if err := x.Catalog.ReopenFamily(ctx, e); err != nil {
			return err
		}
	}
	for _, family := range families {
		n, err := x.eraseLetters(ctx, x.forLetters(e, sources, family), family.member, keys)
		if errors.Is(err, api.ErrFeedNotFound) || errors.Is(err, api.ErrErasureNotFound) {
			return retry.ErrRetry // It has just been deleted, and its forks may not have been.
		} else if err != nil {
			return err
		}
		e.DeadLetters += n
	}
	e.Outputs, err = x.findOutputs(ctx, e)
	return err
}

// letterFamily is a family that may have dead letters from an erasure's feeds.
type letterFamily struct {
	ledger catalog.LedgerID
	member catalog.Identity // zero if all its feeds have been deleted
}

// letterFamilies finds where the dead letters of an erasure's feeds may be.
func (x *Eraser) letterFamilies(ctx context.Context, e *catalog.Erasure) (sources []api.ErasedFeed, families []letterFamily, err error) {
	add := func(id catalog.LedgerID, member catalog.Identity) {
		isKnown := slices.ContainsFunc(families, func(known letterFamily) bool { return known.ledger == id })
		if !isKnown && id.Family != e.Family {
			families = append(families, letterFamily{id, member})
		}
	}
	for _, feed := range e.Feeds {
		source, err := x.letterSource(ctx, feed)
		if err != nil {
			return nil, nil, err
		}
		sources = append(sources, source)
		noted, err := x.Catalog.LetterFeeds(ctx, feed.Name)
		if err != nil {
			return nil, nil, err
		}
		named, err := x.namedLetterFeeds(ctx, feed, noted)
		if err != nil {
			return nil, nil, err
		}
		for _, f := range named {
			add(f.Ledger(), f.Identity)
		}
		for _, note := range noted {
			if slices.ContainsFunc(families, func(known letterFamily) bool { return known.ledger == note.Ledger }) {
				continue
			}
			member, err := x.anyMember(ctx, note.Ledger.Family)
			if err != nil {
				return nil, nil, err
			}
			add(note.Ledger, member)
		}
	}
	return sources, families, nil
}

func (x *Eraser) letterSource(ctx context.Context, feed catalog.Identity) (api.ErasedFeed, error) {
	source := api.ErasedFeed{Name: feed.Name, ID: string(feed.ID)}
	f, err := x.Catalog.FeedByID(ctx, feed)
	if errors.Is(err, api.ErrFeedNotFound) {
		return source, nil
	} else if err != nil {
		return source, err
	}
	if f.Restored.At != 0 {
		source.Restored = f.Restored.At.Time()
	}
	return source, nil
}

// namedLetterFeeds returns the feeds that have the names in some notes, or in a feed's subscriptions.
// Only the subscriptions tell of the letters that an earlier release wrote.
func (x *Eraser) namedLetterFeeds(ctx context.Context, feed catalog.Identity, noted []catalog.Derived) (found []*catalog.Feed, err error) {
	var names []string
	for _, note := range noted {
		names = append(names, note.Name)
	}
	entries, err := x.Catalog.Subscriptions(ctx, feed.ID, "", 0)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		s, err := x.Catalog.SubscriptionSummary(ctx, entry.Name)
		if errors.Is(err, api.ErrSubscriptionNotFound) {
			continue
		} else if err != nil {
			return nil, err
		}
		names = append(names, s.DeadLetters.Feed, s.Redrive.Feed.Name)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if name == "" {
			continue
		}
		f, err := x.Catalog.Feed(ctx, name)
		if err == nil {
			found = append(found, f)
		} else if !errors.Is(err, api.ErrFeedNotFound) {
			return nil, err
		}
	}
	return found, nil
}

// anyMember returns a live feed of a family, or zero if it has none.
func (x *Eraser) anyMember(ctx context.Context, id catalog.FeedID) (catalog.Identity, error) {
	family, err := x.Catalog.Family(ctx, id)
	if err != nil || family.Rev == 0 { // It has had no fork.
		return catalog.Identity{}, err
	}
	live, err := x.findFeeds(ctx, family.Members)
	if len(live) == 0 {
		return catalog.Identity{}, err
	}
	return live[0].Identity, err
}

// forLetters returns the erasure that takes another's dead letters out of a family. It has the same id, so it is begun once.
// It leaves no tombstones, which would hide the letters that other feeds have under the same keys.
func (x *Eraser) forLetters(e *catalog.Erasure, sources []api.ErasedFeed, in letterFamily) *catalog.Erasure {
	return &catalog.Erasure{
		ID: e.ID, Family: in.ledger.Family, Heritage: in.ledger.Heritage, Keys: e.Keys, KeyToo: true, LettersOf: sources,
		Token: e.Token, Requested: record.MicrosOf(x.Clock.Now()),
	}
}

// countLetters counts what an erasure of dead letters would take.
func (x *Eraser) countLetters(ctx context.Context, e *catalog.Erasure, member catalog.Identity, keys keySet) (total int64, err error) {
	if member.ID == "" {
		return 0, nil
	}
	family, err := x.readFamily(ctx, member, anyFeed)
	if err != nil {
		return 0, err
	}
	for _, feed := range family.feeds {
		n, err := x.count(ctx, e, feed, keys)
		if err != nil {
			return 0, err
		}
		total += n
	}
	return total, nil
}

// eraseLetters sees an erasure of dead letters done, and returns how many it took. A family that has none is not
// disturbed: only its ledger is told, for the sake of its backups.
func (x *Eraser) eraseLetters(ctx context.Context, e *catalog.Erasure, member catalog.Identity, keys keySet) (int64, error) {
	_, err := x.Catalog.Erasure(ctx, e.Family, e.ID)
	if errors.Is(err, api.ErrErasureNotFound) {
		var found int64
		if found, err = x.countLetters(ctx, e, member, keys); err == nil && found == 0 {
			return 0, x.noteInLedger(ctx, e, keys)
		} else if err == nil {
			err = x.Retry.Do(ctx, func() error { return x.begin(ctx, ctx, e, member, keys, anyFeed) })
		}
	}
	if err != nil {
		return 0, err
	}
	if err := x.finish(ctx, e.Family, e.ID); err != nil {
		return 0, err
	}
	done, err := x.Catalog.Erasure(ctx, e.Family, e.ID)
	if err != nil {
		return 0, err
	}
	return done.Records, nil
}

// countByScan counts the committed records that a test accepts. A dead-letter feed may have no index of its keys.
func countByScan(ctx context.Context, v *view.View, accept func(*api.Record) bool) (total int64, err error) {
	err = v.Scan(ctx, view.Scan{Lo: v.Floor.Trimmed.Offset, Hi: v.Head.Offset}, func(r *api.Record, _ *record.Commit) bool {
		if accept(r) {
			total++
		}
		return true
	})
	return total, err
}

// findOutputs returns the names of the live feeds, outside the family, that transactions have written from an erasure's feeds.
func (x *Eraser) findOutputs(ctx context.Context, e *catalog.Erasure) (names []string, err error) {
	outputs, err := x.Catalog.Outputs(ctx, e.Heritage)
	if err != nil {
		return nil, err
	}
	for _, output := range outputs {
		f, err := x.Catalog.Feed(ctx, output.Name)
		if errors.Is(err, api.ErrFeedNotFound) {
			continue
		} else if err != nil {
			return nil, err
		}
		if f.Ledger().Heritage == output.Ledger.Heritage && f.Family != e.Family {
			names = append(names, f.Name)
		}
	}
	return names, nil
}
