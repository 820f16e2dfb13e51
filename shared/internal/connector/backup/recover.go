package backup

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ledger"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/format/segment"
)

// Past is a server as it was at an earlier time.
type Past struct {
	Server *client.Client
	Time   time.Time
	// Ledger returns what the server knows now of the erasures and allowances of a heritage.
	Ledger func(ctx context.Context, heritage string) ([]api.LedgerEntry, error)
}

// Recover is [Take] for a server's past. It leaves out what has been erased since.
func Recover(ctx context.Context, past Past, place Place, names []string, progress func(bytes int64)) ([]Taken, error) {
	taken, err := take(ctx, past.Server, copier{place: place, progress: progress, past: &past}, names)
	if errors.Is(err, api.ErrCorrupt) {
		err = fmt.Errorf("%w; the restored table may hold only part of a change that was being made then, so try another time, such as %s",
			err, past.Time.Add(-time.Minute).UTC().Format(time.RFC3339))
	}
	return taken, err
}

// verifyPast reads a whole feed. DynamoDB does not promise that a restored table has all of a transaction or none.
func verifyPast(ctx context.Context, feed *client.Feed) error {
	for step, err := range feed.Verify(ctx) {
		if err != nil {
			return err
		}
		if len(step.Problems) > 0 {
			return api.ErrCorrupt.Withf("%s: %s", step.Problems[0].Object, step.Problems[0].Detail)
		}
	}
	return nil
}

// laterErasures stores a feed's present ledger, and returns the erasures that it or the place has, and the feed has not had.
func (c *copier) laterErasures(ctx context.Context, feed *Feed) ([]api.LedgerEntry, error) {
	present, err := c.past.Ledger(ctx, feed.Heritage)
	if err != nil {
		return nil, err
	}
	for _, entry := range ledger.Distinct(present) {
		if err := putEntry(ctx, c.place, feed.Heritage, entry); err != nil {
			return nil, err
		}
	}
	entries, err := readLedger(ctx, c.place, feed)
	return ledger.Pending(entries, feed.FeedImage), err
}

// redact returns a segment without what some erasures take. A record whose key is to have a tombstone keeps its key and
// its version, from which the restore makes that.
func redact(data []byte, erasures *ledger.Index, head time.Time) ([]byte, error) {
	s, err := segment.Open(data)
	if err != nil {
		return nil, err
	}
	writer, matcher := segment.NewWriter(s.Lo), erasures.Matcher()
	err = s.Records(func(r *api.Record, commit *record.Commit) error {
		switch matcher.Fate(r, head) {
		case ledger.Erased:
			if r.Form != api.Tombstone || !record.IsErasureFingerprint(r.Fingerprint) {
				r.Form, r.Value, r.Headers, r.Fingerprint = api.Tombstone, nil, nil, nil
			}
		case ledger.ErasedWithKey:
			record.Erase(r)
		case ledger.Untouched, ledger.Rewritten:
		}
		writer.Add(r, commit)
		return nil
	})
	return writer.Finish(s.Hi), err
}
