package load

import (
	"context"
	"crypto/sha256"
	"fmt"
	"iter"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// Changes counts keys by what a file does to them.
type Changes struct {
	Added     int64 `json:"added"`
	Changed   int64 `json:"changed"`
	Deleted   int64 `json:"deleted"`
	Unchanged int64 `json:"unchanged"` // the same content
	Stale     int64 `json:"stale"`     // in a plain dry run: other content, at a version that loses
	Raised    int64 `json:"raised"`    // in a snapshot: written above their own version, so that they win; also in the counts above
}

// A comparison sets a file's rows against the feed.
type comparison interface {
	// row says whether to write a record, and may raise its version.
	row(r *api.Record, line int) (write bool, err error)
	// finish returns the counts, and the tombstones to write after the rows.
	finish() (Changes, iter.Seq[api.Record])
	// notes returns remarks beyond those on the counts, after finish.
	notes() []string
}

// winner is what is remembered of each key. There are millions, so it is small and has no pointers.
type winner struct {
	digest  [16]byte // the first half of the payload's SHA-256
	version int64
	line    uint32 // on which the file has the key; 0 until then
	live    bool   // not a tombstone
}

func winnerOf(r *api.Record) winner {
	w := winner{version: r.Version, live: r.Form != api.Tombstone}
	if r.Form == api.Omitted {
		copy(w.digest[:], r.SHA256)
	} else if w.live {
		sum := sha256.Sum256(r.Value)
		copy(w.digest[:], sum[:])
	}
	return w
}

// state is a feed's winners at one commit.
type state struct {
	winners        *keyTable
	fingerprints   map[string]string // of the winners whose producers gave one
	requireVersion bool
}

func readState(ctx context.Context, target Target, feed api.Feed) (*state, error) {
	s := &state{winners: newKeyTable(), fingerprints: make(map[string]string), requireVersion: feed.RequireVersion}
	query := api.PageQuery{To: api.AtCommit(feed.Head), Mode: api.Latest, Limit: api.MaxPageRecords, NoPayload: true}
	for more := feed.Head > 0; more; {
		page, err := target.Page(ctx, query)
		if err != nil {
			return nil, fmt.Errorf("reading the feed's keys: %w", err)
		}
		for i := range page.Records {
			if r := &page.Records[i]; r.Key != "" {
				if *s.winners.at(r.Key) = winnerOf(r); len(r.Fingerprint) > 0 {
					s.fingerprints[r.Key] = string(r.Fingerprint)
				}
			}
		}
		query.From, more = page.End, page.More
	}
	return s, nil
}

// checkVersion refuses what the feed would, for the rows that will not reach it.
func (s *state) checkVersion(r *api.Record, line int) error {
	if s.requireVersion && r.Key != "" && !r.HasVersion {
		return tablefile.Errorf(line, "the feed has require_version, and this row has no version: name a version column")
	}
	return nil
}

// snapshot makes the feed equal to the file.
type snapshot struct {
	*state
	changes   Changes
	atLargest int64 // deleted keys whose tombstones could not go above their winners
}

// tombstoneVersion is called once for each key that the snapshot deletes.
func (s *snapshot) tombstoneVersion(old winner) int64 {
	version := TombstoneVersion(old.version, s.requireVersion)
	if s.requireVersion && version == old.version {
		s.atLargest++
	}
	return version
}

func (s *snapshot) notes() []string {
	if s.atLargest == 0 {
		return nil
	}
	return []string{NoteAtLargestVersion(s.atLargest)}
}

func (s *snapshot) row(r *api.Record, line int) (bool, error) {
	if r.Key == "" {
		return false, tablefile.Errorf(line, "the record has no key, which every row of a snapshot needs")
	}
	if err := s.checkVersion(r, line); err != nil {
		return false, err
	}
	held := s.winners.at(r.Key)
	old, row := *held, winnerOf(r)
	if old.line != 0 {
		return false, tablefile.Errorf(line, "the key %.80q is also on line %d: a snapshot has each key once", r.Key, old.line)
	}
	held.line = uint32(line)
	switch {
	case !old.live && !row.live:
		return false, nil
	case !old.live:
		s.changes.Added++
	case !row.live:
		s.changes.Deleted++
	case row.digest != old.digest, len(r.Fingerprint) > 0 && string(r.Fingerprint) != s.fingerprints[r.Key]:
		s.changes.Changed++
	default:
		s.changes.Unchanged++
		return false, nil
	}
	if r.Version < old.version {
		s.changes.Raised++
	}
	least := old.version // An equal version is enough, since the later offset wins a tie.
	if !row.live {
		least = s.tombstoneVersion(old)
	}
	r.Version = max(r.Version, least)
	return true, nil
}

func (s *snapshot) finish() (Changes, iter.Seq[api.Record]) {
	var missing []string
	for key, w := range s.winners.all() {
		if w.live && w.line == 0 {
			missing = append(missing, string(key))
			w.version = s.tombstoneVersion(*w)
		}
	}
	slices.Sort(missing)
	s.changes.Deleted += int64(len(missing))
	return s.changes, func(yield func(api.Record) bool) {
		for _, key := range missing {
			if !yield(api.Record{Key: key, Version: s.winners.at(key).version, HasVersion: true, Form: api.Tombstone}) {
				return
			}
		}
	}
}

// forecast works out what writing every row as it is would do.
type forecast struct {
	*state
	written *keyTable // the file's own winners

	repeats     int64 // rows whose key an earlier row has
	firstRepeat string
}

func (f *forecast) row(r *api.Record, line int) (bool, error) {
	if r.Key == "" {
		return true, nil
	}
	earlier := f.written.at(r.Key)
	if earlier.line != 0 {
		if f.repeats++; f.repeats == 1 {
			f.firstRepeat = fmt.Sprintf("%.80q is on lines %d and %d", r.Key, earlier.line, line)
		}
	}
	if r.Version >= earlier.version {
		*earlier = winnerOf(r)
		earlier.line = uint32(line)
	}
	return true, f.checkVersion(r, line)
}

func (f *forecast) finish() (Changes, iter.Seq[api.Record]) {
	var changes Changes
	for key, row := range f.written.all() {
		switch old := f.winners.get(string(key)); {
		case row.live == old.live && row.digest == old.digest:
			changes.Unchanged++
		case row.version < old.version:
			changes.Stale++
		case !old.live:
			changes.Added++
		case !row.live:
			changes.Deleted++
		default:
			changes.Changed++
		}
	}
	return changes, slices.Values([]api.Record(nil))
}

func (f *forecast) notes() []string {
	if f.repeats == 0 {
		return nil
	}
	return []string{fmt.Sprintf("a key is repeated in %s (%s): the highest version wins, and among equals the last row",
		tablefile.Counted(f.repeats, "row"), f.firstRepeat)}
}
