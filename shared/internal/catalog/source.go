package catalog

import (
	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

const (
	attrSource    = "source"
	attrSourceRev = "source_rev"
	attrHasSource = "has_source" // a list, since only a test of a list holds where the attribute is missing

	hasSource          = "yes"
	hasExclusiveSource = "exclusive"
)

// IsOutsider reports whether a feed whose source is exclusive must refuse the closed stream. Plain appends are refused as they arrive.
func (s *Stream) IsOutsider() bool {
	return !s.Auto && !s.Erasure && !s.OfSchema && s.Source == api.Source{}
}

// SourceIsStale reports whether the stream has a source that is not the revision after f's.
func (s *Stream) SourceIsStale(f *Feed) bool {
	return s.Source != api.Source{} && s.Source.Revision != f.Source.Revision+1
}

// withSource makes a commit's write to the feed's item also store a source, if the feed has the revision before it.
// So of two runs of a connector that read one position, only one can commit what follows it.
func withSource(w storage.Write, source api.Source) storage.Write {
	if source == (api.Source{}) {
		return w
	}
	source.Point, source.Reached = "", ""
	follows := storage.Is(storage.Int(attrSourceRev, source.Revision-1))
	if source.Revision == 1 {
		follows = storage.Lacks(attrHasSource, hasSource)
	}
	w.Op, w.If = storage.Update, append(w.If, follows)
	return setSource(w, source)
}

// setSource makes a write to a feed's item store a source, if there is one.
func setSource(w storage.Write, source api.Source) storage.Write {
	if source == (api.Source{}) {
		return w
	}
	marks := []string{hasSource}
	if source.Exclusive {
		marks = append(marks, hasExclusiveSource)
	}
	w.Set = append(w.Set, encode(attrSource, source), storage.Int(attrSourceRev, source.Revision), storage.List(attrHasSource, marks...))
	return w
}
