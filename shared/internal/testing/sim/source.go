package sim

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
)

// mirror is two runs of a connector that have read the same source of a feed, and race to store the next.
func (a *actor) mirror() {
	feed := a.someFeed()
	if f := a.model.current(feed); f != nil {
		revision := f.Source.Revision + 1
		a.spawn(0, func(rival *actor) { rival.commitWithSource(feed, revision) })
		a.commitWithSource(feed, revision)
	}
	last, err := a.model.eye.Catalog.SourceState(always, sharedSource)
	a.model.require(err == nil, "the source cannot be read: %v", err)
	a.spawn(0, func(rival *actor) { rival.reportPoint(last, time.Second) })
	a.reportPoint(last, time.Minute)
}

const sharedSource = "simulated"

// reportPoint reports the point that comes a while after the last. Of all the runs that try, only one may be told that it is stored.
func (a *actor) reportPoint(last api.SourceState, later time.Duration) {
	at, _ := cmp.Or(last.Point, "2025-03-03T00:00:00Z").Time() // The server has checked it.
	next := api.SourceState{Revision: last.Revision + 1, Name: "simulated", Activity: api.SourceRunning, Point: api.Instant(at.Add(later))}
	_, err := insist(a, "report a point", func(ctx context.Context, e *engine.Engine) (api.SourceState, error) {
		return e.Sources.Report(ctx, sharedSource, next, func(...string) error { return nil })
	})
	if err != nil {
		return
	}
	other := cmp.Or(a.model.points[next.Revision], next.Point)
	a.model.require(other == next.Point, "revision %d of the source is both the point %s and %s", next.Revision, other, next.Point)
	a.model.points[next.Revision] = next.Point
}

// commitWithSource seals a stream with a source whose position is that stream's number.
func (a *actor) commitWithSource(feed string, revision int64) {
	stream, err := insist(a, "open a connector's stream of "+feed, func(ctx context.Context, e *engine.Engine) (api.Stream, error) {
		return e.Writer.Open(ctx, feed, api.OpenRequest{}, fmt.Sprint("mirror ", a.id))
	})
	if err != nil {
		return
	}
	name := streamName{feed, stream.Stream}
	a.model.abortable[name] = true
	if a.chance(0.7) {
		b := a.newBatch(feed, name.number)
		_, _ = a.send(b, ingest.Batch{Key: a.maybeKey(b)})
	}
	a.seal(name, api.SealRequest{Source: api.Source{Name: "simulated", Position: fmt.Sprint(name.number), Revision: revision}})
}

// observeSource checks that a source moves by one revision, and in the same write as its stream's commit.
func (m *model) observeSource(f *feed, was *catalog.Feed) {
	if f.Source == was.Source {
		return
	}
	m.count("a source is stored")
	m.require(f.Source.Revision == was.Source.Revision+1, "the source of feed %s went from %+v to %+v", f.Name, was.Source, f.Source)
	var number api.StreamNum
	_, _ = fmt.Sscan(f.Source.Position, &number) // No stream has the number 0.
	s, err := m.eye.Catalog.Stream(always, f.Identity, number)
	together := err == nil && s.State == api.StreamSealed && f.Head.Offset == was.Head.Offset+api.Offset(s.Records)
	m.require(together, "feed %s has the source %+v, but not the commit of its stream %+v: %v", f.Name, f.Source, s, err)
}

func (a *actor) isMirrored(feed string) bool {
	f := a.model.current(feed)
	return f != nil && f.Source != api.Source{}
}
