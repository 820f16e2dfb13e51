package gate

import (
	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
)

// CheckDate refuses a commit whose business date, which may be empty, cannot follow the feed's head.
func CheckDate(f *catalog.Feed, date api.Date, isLoad bool) error {
	newest := f.Head.AsOf
	switch {
	case date == "" && isLoad && newest != 0:
		return api.ErrInvalidRequest.Withf("feed %q has business dates, up to %s, so a load needs one too", f.Name, newest.API())
	case date != "" && record.DateOf(date) < newest:
		return api.ErrInvalidRequest.Withf("feed %q has reached %s, and dates never go back: to add or change %s, make a new feed",
			f.Name, newest.API(), date)
	}
	return nil
}

// needsDate reports whether the verdict on a stream depends on its feed's date.
func needsDate(s *catalog.Stream) bool { return s.AsOf != "" || s.Load != nil }

// NeedsCommit reports whether the stream makes a commit even if it has no records.
func (i *Inspection) NeedsCommit() bool {
	return i.NewSchema() != nil || record.DateOf(i.stream.AsOf) > i.date
}
