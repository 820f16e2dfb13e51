package load

import (
	"context"
	"fmt"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
)

// numberedRow is a record, and its line in the file.
type numberedRow struct {
	record api.Record
	line   int
}

// suppressor reads a file without the rows whose keys have been erased from the feed.
type suppressor struct {
	reader *Reader
	target Target
	active bool   // the feed has had an erasure, and the job heeds that
	held   *state // the feed's winners, for a snapshot

	ahead   []numberedRow
	readErr error // that follows the rows ahead
	count   int64
}

// next is [Reader.Next]. It reads ahead, to ask about many keys at once.
func (s *suppressor) next(ctx context.Context) (api.Record, int, error) {
	if !s.active {
		return s.reader.Next()
	}
	for len(s.ahead) == 0 {
		if s.readErr != nil {
			return api.Record{}, 0, s.readErr
		}
		if err := s.readAhead(ctx); err != nil {
			return api.Record{}, 0, err
		}
	}
	row := s.ahead[0]
	s.ahead = s.ahead[1:]
	return row.record, row.line, nil
}

func (s *suppressor) readAhead(ctx context.Context) error {
	var keys []string
	for size := int64(0); len(s.ahead) < api.MaxEraseKeys && size < batchBytes; {
		var row numberedRow
		if row.record, row.line, s.readErr = s.reader.Next(); s.readErr != nil {
			break
		}
		if row.record.Key != "" {
			keys = append(keys, row.record.Key)
		}
		s.ahead = append(s.ahead, row)
		size += record.Bytes(&row.record)
	}
	suppressed, err := s.ask(ctx, keys)
	read := len(s.ahead)
	s.ahead = slices.DeleteFunc(s.ahead, func(row numberedRow) bool { return suppressed[row.record.Key] })
	s.count += int64(read - len(s.ahead))
	return err
}

// spareMissing keeps a snapshot from deleting the erased keys that the file lacks, and that a plain append has written.
func (s *suppressor) spareMissing(ctx context.Context) error {
	if !s.active || s.held == nil {
		return nil
	}
	var missing []string
	for key, w := range s.held.winners.all() {
		if w.live && w.line == 0 {
			missing = append(missing, string(key))
		}
	}
	suppressed, err := s.ask(ctx, missing)
	s.count += int64(len(suppressed))
	return err
}

// ask returns the keys that are suppressed, and hides their rows in the feed from a snapshot.
func (s *suppressor) ask(ctx context.Context, keys []string) (map[string]bool, error) {
	found, err := s.target.Suppressed(ctx, keys)
	if err != nil {
		return nil, fmt.Errorf("asking which keys have been erased: %w", err)
	}
	suppressed := map[string]bool{}
	for _, key := range found {
		suppressed[key] = true
		if s.held != nil {
			s.held.winners.at(key).live = false
		}
	}
	return suppressed, nil
}
