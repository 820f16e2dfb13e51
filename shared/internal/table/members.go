package table

import (
	"iter"

	"github.com/sealfeed/sealfeed/shared/internal/compactjson"
)

// Members yields the quoted names and the values of an object that is valid and compact, as a stored payload is.
// A decoder would check it all again, and take more time than all the rest of writing a table.
func Members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for at := len("{"); at < len(object)-len("}"); {
			colon := compactjson.ValueEnd(object, at)
			end := compactjson.ValueEnd(object, colon+1)
			if !yield(object[at:colon], object[colon+1:end]) {
				return
			}
			at = end + len(",")
		}
	}
}
