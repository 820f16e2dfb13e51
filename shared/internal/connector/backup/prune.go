package backup

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// While a prune runs, it has a marker in the place, and renews that. One that is older is of a prune that was killed.
const (
	markerFolder  = "pruning"
	markerRenewal = 10 * time.Second
	markerLife    = 5 * time.Minute
)

// awaitPrune waits until no prune is running.
func awaitPrune(ctx context.Context, place Place) error {
	const pause = 250 * time.Millisecond
	for range 2 * markerLife / pause {
		markers, err := place.List(ctx, markerFolder)
		if err != nil || !slices.ContainsFunc(markers, func(f File) bool { return time.Since(f.Modified) < markerLife }) {
			return err
		}
		if err := (storage.SystemClock{}).Sleep(ctx, pause); err != nil {
			return err
		}
	}
	return fmt.Errorf("a prune is still running in %s: try again later", place.Path(""))
}

// Pruned is the outcome of a prune.
type Pruned struct {
	Dropped []int    `json:"dropped"` // the backups that are gone
	Spared  []string `json:"spared"`  // the feeds whose last backup is kept though it is older
	Removed []string `json:"removed"` // the feeds that have no backup any more
	Files   int      `json:"files"`   // deleted
	Bytes   int64    `json:"bytes"`
}

// Prune drops all but the newest backups, and deletes the segments that no backup lists. It never drops a feed's last
// backup unless the feed is named, even if another feed has taken its name. With names, it drops only the backups of
// the feeds that have had those.
func Prune(ctx context.Context, place Place, keep int, names []string) (result Pruned, err error) {
	if keep < 1 && len(names) == 0 {
		return result, errors.New("keep at least 1 backup, or name the feeds whose backups are all to go")
	}
	if numbers, err := listNumbers(ctx, place); err != nil || len(numbers) == 0 {
		return result, cmp.Or(err, fmt.Errorf("%w in %s", errNoBackups, place.Path("")))
	}
	p := pruning{place: place, marker: markerFolder + "/" + rand.Text()}
	if err := p.renew(ctx); err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, place.Delete(context.WithoutCancel(ctx), p.marker)) }()
	files, err := listSegments(ctx, place)
	if err != nil {
		return result, err
	}
	var before []*Backup
	for b, err := range List(ctx, place) {
		if err != nil {
			return result, fmt.Errorf("nothing was pruned: %w", err)
		}
		before = append(before, b)
	}
	after, spared, err := thin(before, keep, names)
	if err != nil {
		return result, err
	}
	result.Spared = spared
	keepPositions(before, after)
	staying := newestOfEach(after)
	for _, name := range names {
		if !slices.ContainsFunc(staying, func(f Feed) bool { return f.Name == name }) {
			result.Removed = append(result.Removed, name)
		}
	}
	if err := p.checkNewest(ctx, staying); err != nil {
		return result, fmt.Errorf("nothing was pruned, since a backup that would stay is damaged: %w", err)
	}
	if result.Dropped, err = p.rewrite(ctx, before, after); err != nil {
		return result, err
	}
	return result, p.deleteUnlisted(ctx, files, after, &result)
}

// thin returns the backups, newest first, each with the feeds that it is to keep.
func thin(backups []*Backup, keep int, names []string) (after []*Backup, spared []string, err error) {
	seenIDs, seen := map[string]bool{}, map[string]bool{}
	for i, b := range backups {
		thinned := *b
		thinned.Feeds = slices.DeleteFunc(slices.Clone(b.Feeds), func(f Feed) bool {
			isLast, isReplaced := !seenIDs[f.ID], seen[f.Name]
			seenIDs[f.ID], seen[f.Name] = true, true
			switch {
			case i < keep:
				return false
			case len(names) > 0:
				return slices.Contains(names, f.Name)
			case isLast && isReplaced:
				spared = append(spared, fmt.Sprintf("an earlier %s (backup %d)", f.Name, b.Number))
			case isLast:
				spared = append(spared, f.Name)
			}
			return !isLast
		})
		after = append(after, &thinned)
	}
	if i := slices.IndexFunc(names, func(name string) bool { return !seen[name] }); i >= 0 {
		return nil, nil, fmt.Errorf("no backup has a feed %q, so nothing was pruned", names[i])
	}
	return after, spared, nil
}

type pruning struct {
	place   Place
	marker  string
	renewed time.Time
}

// renew is called while files are checked, and before each deletion.
// If the marker has lapsed, a backup may have been published in the belief
// that no prune is running.
func (p *pruning) renew(ctx context.Context) error {
	switch age := time.Now().Round(0).Sub(p.renewed); {
	case age < markerRenewal:
		return nil
	case age > markerLife/2 && !p.renewed.IsZero():
		return errors.New("the prune has stalled for too long: run it again")
	}
	p.renewed = time.Now().Round(0)
	return p.place.Put(ctx, p.marker, nil)
}

// checkNewest makes sure that the newest backup of each feed can be restored, before older ones are dropped in its favour.
func (p *pruning) checkNewest(ctx context.Context, feeds []Feed) error {
	for i := range feeds {
		if _, err := readLedger(ctx, p.place, &feeds[i]); err != nil {
			return err
		}
		for segments := range slices.Chunk(feeds[i].Segments, 4*parallel) {
			damaged, err := findDamage(ctx, p.place, segments)
			if err != nil {
				return err
			}
			for _, damage := range damaged {
				return damage
			}
			if err := p.renew(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func newestOfEach(backups []*Backup) (feeds []Feed) {
	seen := map[string]bool{}
	for _, b := range backups {
		for _, f := range b.Feeds {
			if !seen[f.ID] {
				feeds, seen[f.ID] = append(feeds, f), true
			}
		}
	}
	return feeds
}

// rewrite deletes or replaces the manifests that change, oldest first. If it is interrupted, some positions may be lost,
// and a restore then moves those subscriptions further back.
func (p *pruning) rewrite(ctx context.Context, before, after []*Backup) (dropped []int, err error) {
	for i, b := range slices.Backward(after) {
		if len(b.Feeds) == len(before[i].Feeds) && maps.EqualFunc(b.Pruned, before[i].Pruned, isUnchanged) {
			continue
		}
		if err := p.renew(ctx); err != nil {
			return dropped, err
		}
		var data []byte
		if len(b.Feeds) == 0 {
			dropped, err = append(dropped, b.Number), p.place.Delete(ctx, manifestName(b.Number))
		} else if data, err = b.encode(); err == nil {
			err = p.place.Put(ctx, manifestName(b.Number), data)
		}
		if err != nil {
			return dropped, err
		}
	}
	return dropped, nil
}

func isUnchanged(a, b []api.SubscriptionImage) bool { return reflect.DeepEqual(a, b) }

func (p *pruning) deleteUnlisted(ctx context.Context, files segmentFiles, backups []*Backup, result *Pruned) error {
	for _, b := range backups {
		for _, feed := range b.Feeds {
			for _, s := range feed.Segments {
				delete(files, s.name())
			}
		}
	}
	for name, size := range files {
		if err := p.renew(ctx); err != nil {
			return err
		}
		if err := p.place.Delete(ctx, name); err != nil {
			return err
		}
		result.Files, result.Bytes = result.Files+1, result.Bytes+size
	}
	return nil
}
