package ingest

import (
	"context"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
)

// checkExclusive is the [Check] of a feed's exclusive source. An explicit stream is judged when it is sealed.
func checkExclusive(_ context.Context, f *catalog.Feed, b *Batch) error {
	if f.Source.Exclusive && b.Stream == 0 {
		return f.Source.CheckOverride(f.Name, false)
	}
	return nil
}

// checkClaim refuses to make a source exclusive where that would let a mere writer take over what others have put in the feed.
func checkClaim(f *catalog.Feed, source api.Source, mayAdmin bool) error {
	isClaim := source.Exclusive && !f.Source.Exclusive
	isOthers := f.RecordCount() > 0 && (f.Source == api.Source{} || f.Schema.Columns > 0)
	if isClaim && isOthers && !mayAdmin {
		return api.ErrForbidden.Withf("feed %q already has records, so giving it an exclusive source needs the admin scope", f.Name)
	}
	return nil
}
