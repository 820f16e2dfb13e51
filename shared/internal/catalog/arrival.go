package catalog

import (
	"cmp"
	"context"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// Arrivals is what a feed's item says of the data that has come to it, or failed to.
type Arrivals struct {
	Last     record.Micros    // 0 if that is not known
	EndsLine bool             // the last file that was taken was text, with a final line end
	Refusal  *api.LoadRefusal // of the last load, if that was refused
}

const (
	attrArrived  = "arrived"
	attrEndsLine = "ends_line"
	attrRefused  = "refused"
)

func readArrivals(item storage.Item) (Arrivals, error) {
	a := Arrivals{Last: record.Micros(item.Attr(attrArrived).Int), EndsLine: item.Attr(attrEndsLine).Int != 0}
	return a, decode(item, attrRefused, &a.Refusal)
}

// LastArrival returns when data last came. A fork, a restore and an earlier release leave only the head's time.
func (f *Feed) LastArrival() time.Time { return cmp.Or(f.Arrivals.Last, f.Head.Time).Time() }

// Due returns the time after which the feed is late, if anything is expected of it.
func (f *Feed) Due() (_ time.Time, isExpected bool) {
	return f.LastArrival().Add(time.Duration(f.Settings.ExpectEveryS) * time.Second), f.Settings.ExpectEveryS > 0
}

func arrived(now time.Time) storage.Attr {
	return storage.Int(attrArrived, int64(record.MicrosOf(now)))
}

// loadArrived is what a load that is not refused sets in its feed's item.
func loadArrived(endsLine bool, now time.Time) []storage.Attr {
	return []storage.Attr{arrived(now), flag(attrEndsLine, endsLine), encode(attrRefused, (*api.LoadRefusal)(nil))}
}

// withArrival adds what a stream's commit says of arrivals to the write of its feed's item. A held load arrived when it
// was held, and what the server writes by itself is no arrival.
func withArrival(w storage.Write, s *Stream, now time.Time) storage.Write {
	switch {
	case s.Held != nil, s.Merge != nil, s.Erasure, s.OfSchema:
	case s.Load != nil:
		w.Op, w.Set = storage.Update, append(w.Set, loadArrived(s.Load.EndsLine, now)...)
	case s.Records > 0:
		w.Set = append(w.Set, arrived(now))
	}
	return w
}

// NoteUnchanged records a load that had nothing to write.
func (c *Catalog) NoteUnchanged(ctx context.Context, f *Feed, endsLine bool, now time.Time) error {
	return ignoreConditionFailure(c.apply(ctx, f.arrivalWithoutCommit(endsLine, now)))
}

// arrivalWithoutCommit is the write for a load that is held, or changes nothing.
func (f *Feed) arrivalWithoutCommit(endsLine bool, now time.Time) storage.Write {
	w := f.update()
	w.Set = loadArrived(endsLine, now)
	if f.Arrivals.Refusal != nil { // The inbox points to its report from there.
		w.Set = append(w.Set, storage.Text(attrError, ""))
	}
	return w
}

// NoteRefusal records a load that was refused, and stores the task that raises the alarm.
func (c *Catalog) NoteRefusal(ctx context.Context, f *Feed, refusal api.LoadRefusal, maintain Task) error {
	w := f.update()
	w.Set = []storage.Attr{encode(attrRefused, refusal)}
	return ignoreConditionFailure(c.transact(ctx, w, maintain.put()))
}
