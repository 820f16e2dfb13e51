package backup

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

// takeTries is how often a backup starts again because an erasure, a deletion or retention has overtaken it.
const takeTries = 4

// Taken is the outcome of a backup for one feed.
type Taken struct {
	Backup        int           `json:"backup"`
	Feed          string        `json:"feed"`
	Commit        api.CommitNum `json:"commit"`
	Subscriptions int           `json:"subscriptions"`
	Bytes         int64         `json:"bytes"`          // that its segments take
	Copied        int64         `json:"copied"`         // of those, by this backup
	OpenStreams   int           `json:"open_streams"`   // that are not included
	Point         api.Date      `json:"point,omitzero"` // the newest that all the feeds of its source have in this backup
}

// Take backs up some feeds, or with no names all that the token may see. Progress is told the size of each segment
// that is copied. A feed that the server cannot give does not stop the others: then there is a result beside the error.
func Take(ctx context.Context, server *client.Client, place Place, names []string, progress func(bytes int64)) ([]Taken, error) {
	return take(ctx, server, copier{place: place, progress: progress}, names)
}

func take(ctx context.Context, server *client.Client, c copier, names []string) ([]Taken, error) {
	if err := awaitPrune(ctx, c.place); err != nil {
		return nil, err
	}
	t := taking{server: server, copier: c, names: slices.Compact(slices.Sorted(slices.Values(names)))}
	for try := 1; ; try++ {
		taken, err := t.try(ctx, try == takeTries)
		if !errors.Is(err, errOvertaken) {
			return taken, err
		}
	}
}

var errOvertaken = errors.New("the backup was overtaken")

type taking struct {
	copier
	server *client.Client
	names  []string
}

func (t *taking) try(ctx context.Context, last bool) (taken []Taken, err error) {
	b := &Backup{ID: rand.Text(), Time: time.Now().UTC().Truncate(time.Second), AllFeeds: len(t.names) == 0}
	captures, err := t.choose(ctx)
	if err != nil {
		return nil, err
	}
	if t.present, err = listSegments(ctx, t.place); err != nil {
		return nil, err
	}
	b.Captured = captureAll(ctx, t.server, captures)
	if t.past != nil {
		b.Captured = t.past.Time
	}
	defer releaseAll(ctx, captures)
	if !last && slices.ContainsFunc(captures, (*capture).overtaken) {
		return nil, errOvertaken
	}
	var failures []error
	for _, c := range captures {
		var feed Feed
		var copied int64
		if c.err == nil {
			feed, copied, c.err = t.copyFeed(ctx, c)
		}
		switch _, fromServer := errors.AsType[*api.Error](c.err); {
		case c.err == nil:
			b.Feeds = append(b.Feeds, feed)
			taken = append(taken, Taken{
				Feed: feed.Name, Commit: feed.Head.Commit, Subscriptions: len(feed.Subscriptions), Bytes: feed.Size(), Copied: copied,
				OpenStreams: c.snapshot.OpenStreams, Point: feed.Source.Point,
			})
		case errors.Is(c.err, api.ErrSnapshotNotFound) && !last:
			return nil, errOvertaken
		case errors.Is(c.err, api.ErrFeedNotFound) && len(t.names) == 0 && !last:
			return nil, errOvertaken // It has just been deleted, and another may have its name.
		case errors.Is(c.err, api.ErrFeedNotFound) && len(t.names) == 0:
		case (fromServer || isDamage(c.err)) && ctx.Err() == nil:
			b.AllFeeds, failures = false, append(failures, fmt.Errorf("%s is not backed up: %w", c.feed.Name(), c.err))
		default:
			return nil, c.err
		}
	}
	if len(b.Feeds) == 0 {
		return nil, cmp.Or(errors.Join(failures...), errors.New("there is no feed to back up"))
	}
	if err := publish(ctx, t.place, b); err != nil {
		return nil, err
	}
	for i := range taken {
		taken[i].Backup = b.Number
	}
	return taken, errors.Join(failures...)
}

// choose finds the feeds, and the last backup of each.
func (t *taking) choose(ctx context.Context) (captures []*capture, err error) {
	lacking := map[string]*capture{}
	add := func(f api.Feed) {
		lacking[f.Name] = &capture{feed: t.server.Feed(f.Name).WithID(f.ID), floor: f.Floor}
		captures = append(captures, lacking[f.Name])
	}
	for _, name := range t.names {
		f, err := t.server.Feed(name).Describe(ctx)
		if err != nil {
			return nil, err
		}
		add(f)
	}
	if len(t.names) == 0 {
		for f, err := range t.server.Feeds(ctx) {
			if err != nil {
				return nil, err
			}
			add(f)
		}
	}
	for b, err := range List(ctx, t.place) {
		if isDamage(err) || errors.Is(err, errNoBackups) {
			continue // At worst, more is copied.
		} else if err != nil {
			return nil, err
		}
		for i, feed := range b.Feeds {
			if c := lacking[feed.Name]; c != nil {
				c.previous = &b.Feeds[i]
				delete(lacking, feed.Name)
			}
		}
		if len(lacking) == 0 {
			break
		}
	}
	return captures, nil
}

// publish writes a backup's manifest under the next number. A prune that read the manifests before that may delete
// its segments, so it then waits for any prune to end, and takes the manifest back unless they are all there.
func publish(ctx context.Context, place Place, b *Backup) error {
	data, err := b.encode()
	if err != nil {
		return err
	}
	numbers, err := listNumbers(ctx, place)
	if err != nil {
		return err
	}
	b.Number, err = slices.Max(append(numbers, 0)), fs.ErrExist
	for tries := 0; errors.Is(err, fs.ErrExist) && tries < 1000; tries++ {
		b.Number++
		err = place.Create(ctx, manifestName(b.Number), data)
	}
	if err != nil {
		return err
	}
	var files segmentFiles
	if err = awaitPrune(ctx, place); err == nil {
		files, err = listSegments(ctx, place)
	}
	if err == nil && files.checkAll(place, b) != nil {
		err = errors.New("a prune has deleted files that this backup needs: run it again")
	}
	if err != nil {
		return errors.Join(err, place.Delete(context.WithoutCancel(ctx), manifestName(b.Number)))
	}
	return nil
}
