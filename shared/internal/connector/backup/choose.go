package backup

import (
	"context"
	"fmt"
	"slices"
)

// Choice is one feed to restore.
type Choice struct {
	Feed
	Backup  int
	Rewound []string // the subscriptions that stand further back than in that backup, for the sake of feeds from older ones
	source  *Backup
	origin  string // the id of its restore
}

// Choose finds the feeds to restore: those named, or with no names all. With a number they come from that backup.
// Otherwise each comes from the newest that has it, and "all" ends with the newest backup of all feeds. The feeds
// that only older backups have, since they had been deleted by then, are returned as older.
func Choose(ctx context.Context, place Place, number int, names []string) (choices []Choice, older []string, err error) {
	backups := List(ctx, place)
	if number != 0 {
		backups = func(yield func(*Backup, error) bool) { yield(readManifest(ctx, place, number)) }
	}
	seen, complete := map[string]bool{}, false
	lacks := func(name string) bool { return !seen[name] }
	for b, err := range backups {
		if isDamage(err) && complete {
			continue
		} else if err != nil {
			return nil, nil, err
		}
		for _, feed := range b.Feeds {
			switch {
			case seen[feed.Name] || len(names) > 0 && !slices.Contains(names, feed.Name):
			case complete:
				older = append(older, feed.Name)
			default:
				choices = append(choices, Choice{Feed: feed, Backup: b.Number, source: b, origin: sha256Hex([]byte(b.ID + feed.ID))[:24]})
			}
			seen[feed.Name] = true
		}
		if len(names) > 0 && !slices.ContainsFunc(names, lacks) {
			break
		}
		complete = complete || b.AllFeeds && len(names) == 0
	}
	switch i := slices.IndexFunc(names, lacks); {
	case i >= 0 && number != 0:
		return nil, nil, fmt.Errorf("backup %d has no feed %q", number, names[i])
	case i >= 0:
		return nil, nil, fmt.Errorf("no backup in %s has a feed %q", place.Path(""), names[i])
	}
	return choices, older, rewind(ctx, place, choices)
}

// As returns the choice under another name. Its subscriptions are left out, since theirs would be taken.
func (c Choice) As(name string) Choice {
	c.Name, c.Subscriptions = name, nil
	return c
}
