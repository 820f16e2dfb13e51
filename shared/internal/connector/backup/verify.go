package backup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/format/segment"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// Verified is the outcome of checking a place.
type Verified struct {
	Backups int
	Bytes   int64
	Damage  []Damage
}

// Verify reads every byte of a place's backups, or with names only those feeds' files. It needs no server.
func Verify(ctx context.Context, place Place, names []string, progress func(bytes int64)) (result Verified, err error) {
	segments, users, found := map[string]Segment{}, map[string][]string{}, map[string]bool{}
	heritages := map[string]bool{}
	entries := map[string]bool{}
	for b, err := range List(ctx, place) {
		if damage, ok := errors.AsType[*Damage](err); ok {
			result.Damage = append(result.Damage, *damage)
			continue
		} else if err != nil {
			return result, err
		}
		result.Backups++
		for _, feed := range b.Feeds {
			if found[feed.Name] = true; len(names) > 0 && !slices.Contains(names, feed.Name) {
				continue
			}
			for _, id := range feed.Ledger {
				entries[entryName(feed.Heritage, id)] = true
			}
			for _, heritage := range feed.Heritages() {
				heritages[heritage] = true
			}
			for _, s := range feed.Segments {
				segments[s.SHA256], users[s.SHA256] = s, append(users[s.SHA256], fmt.Sprintf("%s in backup %d", feed.Name, b.Number))
			}
		}
	}
	if i := slices.IndexFunc(names, func(name string) bool { return !found[name] }); i >= 0 {
		return result, fmt.Errorf("no backup has a feed %q", names[i])
	}
	damage, err := verifyLedgers(ctx, place, heritages, entries)
	if err != nil {
		return result, err
	}
	result.Damage = append(result.Damage, damage...)
	var mu sync.Mutex
	err = workgroup.Each(ctx, slices.Collect(maps.Values(segments)), parallel, func(ctx context.Context, _ int, s Segment) error {
		err := s.verify(ctx, place)
		progress(s.Size)
		mu.Lock()
		defer mu.Unlock()
		result.Bytes += s.Size
		if damage, ok := errors.AsType[*Damage](err); ok {
			damage.Detail += fmt.Sprintf("; it is needed by %s, and by %d older", users[s.SHA256][0], len(users[s.SHA256])-1)
			result.Damage, err = append(result.Damage, *damage), nil
		}
		return err
	})
	slices.SortFunc(result.Damage, func(a, b Damage) int { return strings.Compare(a.File, b.File) })
	return result, err
}

// verifyLedgers reads the entries that the place has for some heritages, and those with some names, which it must have.
func verifyLedgers(ctx context.Context, place Place, heritages, names map[string]bool) (found []Damage, err error) {
	for heritage := range heritages {
		listed, err := listEntries(ctx, place, heritage)
		if err != nil {
			return nil, err
		}
		for _, name := range listed {
			names[name] = true
		}
	}
	for name := range names {
		_, err := readEntry(ctx, place, name)
		if damage, ok := errors.AsType[*Damage](err); ok {
			found = append(found, *damage)
		} else if err != nil {
			return nil, err
		}
	}
	return found, nil
}

func (s Segment) verify(ctx context.Context, place Place) error {
	data, err := s.read(ctx, place)
	if err != nil {
		return err
	}
	opened, err := segment.Open(data)
	if err == nil && (opened.Lo != s.Lo || opened.Hi != s.Hi) {
		err = fmt.Errorf("it has the offsets %d to %d, not %d to %d", opened.Lo, opened.Hi, s.Lo, s.Hi)
	}
	if err == nil {
		err = opened.Records(func(*api.Record, *record.Commit) error { return nil })
	}
	if err != nil {
		return &Damage{place.Path(s.name()), err.Error()}
	}
	return nil
}
