package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
)

// A place keeps the entries of ledgers apart from the manifests, and no prune deletes them.
// So an erasure holds for every backup there, also for the older ones.
const (
	ledgerFolder = "ledgers"
	ledgerMagic  = "sealfeed-ledger"
)

func entryName(heritage, id string) string { return path.Join(ledgerFolder, heritage, id) }

// readEntry reads one entry. If it is missing or wrong, the error is a [*Damage].
func readEntry(ctx context.Context, place Place, name string) (entry api.LedgerEntry, err error) {
	data, err := place.Get(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return entry, &Damage{place.Path(name), "it is missing"}
	} else if err != nil {
		return entry, err
	}
	if err := decodeFile(ledgerMagic, data, &entry); err != nil {
		return entry, &Damage{place.Path(name), err.Error()}
	}
	return entry, nil
}

func putEntry(ctx context.Context, place Place, heritage string, entry api.LedgerEntry) error {
	if err := errors.Join(api.CheckName("heritage", heritage), api.CheckName("erasure", entry.ID)); err != nil {
		return err // They are about to name a file.
	}
	data, err := encodeFile(ledgerMagic, entry)
	if err != nil {
		return err
	}
	return place.Put(ctx, entryName(heritage, entry.ID), data)
}

// listEntries passes over what an interrupted write has left, and the hidden files that a desktop puts in a folder.
func listEntries(ctx context.Context, place Place, heritage string) (names []string, err error) {
	files, err := place.List(ctx, path.Join(ledgerFolder, heritage))
	for _, file := range files {
		if !strings.Contains(path.Base(file.Name), ".") {
			names = append(names, file.Name)
		}
	}
	return names, err
}

// entryNames returns the files of all the entries that a place has, or should have, for a feed.
func entryNames(ctx context.Context, place Place, feed *Feed) (names []string, err error) {
	for _, id := range feed.Ledger {
		names = append(names, entryName(feed.Heritage, id))
	}
	for _, heritage := range feed.Heritages() {
		listed, err := listEntries(ctx, place, heritage)
		if err != nil {
			return nil, err
		}
		names = append(names, listed...)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// readLedger returns all that a place knows of a feed's erasures and allowances.
func readLedger(ctx context.Context, place Place, feed *Feed) (entries []api.LedgerEntry, err error) {
	names, err := entryNames(ctx, place, feed)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		entry, err := readEntry(ctx, place, name)
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// copyLedger stores the entries that a restore of the feed will read, and that the place lacks or has damaged.
func (c *copier) copyLedger(ctx context.Context, from *capture, feed *Feed) error {
	names, err := entryNames(ctx, c.place, feed)
	if err != nil {
		return err
	}
	lacking := map[string]error{}
	for _, name := range names {
		if _, err := readEntry(ctx, c.place, name); isDamage(err) {
			lacking[name] = err
		} else if err != nil {
			return err
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	for entry, err := range from.feed.Ledger(ctx) {
		if err != nil {
			return err
		}
		if name := entryName(feed.Heritage, entry.ID); lacking[name] != nil {
			if err := putEntry(ctx, c.place, feed.Heritage, entry); err != nil {
				return err
			}
			delete(lacking, name)
		}
	}
	for _, damage := range lacking {
		return fmt.Errorf("%w; the server does not have that erasure, so put a sound copy back, or delete the file", damage)
	}
	return nil
}

// sendLedger tells a restore of the erasures that the place knows: the feed's own, and those whose dead letters it has.
func (r *restoring) sendLedger(ctx context.Context, f *feedRestore) error {
	entries, err := readLedger(ctx, r.place, &f.Feed)
	if err != nil {
		return err
	}
	for _, source := range r.feeds {
		if source.Heritage == f.Heritage || !source.setsAsideIn(f.Name) {
			continue
		}
		erasures, err := readLedger(ctx, r.place, &source.Feed)
		if err != nil {
			return err
		}
		for _, entry := range erasures {
			isOwn := slices.ContainsFunc(entries, func(own api.LedgerEntry) bool { return own.ID == entry.ID })
			if !isOwn && !entry.Allow && len(entry.LettersOf) == 0 {
				entry.LettersOf = []api.ErasedFeed{{Name: source.Name, ID: source.ID, Restored: entry.Time}}
				entries = append(entries, entry)
			}
		}
	}
	for _, entry := range entries {
		if err := f.handle.AddLedgerEntry(ctx, entry); err != nil {
			return err
		}
	}
	return nil
}

// setsAsideIn reports whether one of the feed's subscriptions has dead letters in the feed of that name.
func (f *Feed) setsAsideIn(name string) bool {
	return slices.ContainsFunc(f.Subscriptions, func(s api.SubscriptionImage) bool {
		return s.DeadLetters != nil && s.DeadLetters.Feed == name
	})
}
