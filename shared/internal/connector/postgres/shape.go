package postgres

import (
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"
)

// shape is all in the catalog that the text of a table's rows depends on, mostly as digests. A migration can change every row and
// stream nothing, but it cannot leave the shape as it was.
type shape struct {
	Layout      string `json:"layout"`      // the columns as the stream describes them
	Origins     string `json:"origins"`     // their numbers, which tell a column from an earlier one of its name
	Spelling    string `json:"spelling"`    // the types that they use
	Publication string `json:"publication"` // under other settings, changes may have been left out
	KeyOrigin   uint32 `json:"key_origin"`  // while the key was dropped, two rows may have shared it

	// ALTER COLUMN … USING changes both of these. TRUNCATE and VACUUM FULL change only the first, and a new default only the second.
	File        uint32 `json:"file"`
	Definitions string `json:"definitions"`

	// Rows come and go with no trace in the stream when a partition is attached, detached, dropped or truncated by its own name.
	Partitions      string `json:"partitions,omitzero"`
	NewestPartition uint32 `json:"newest_partition,omitzero"` // the highest OID among them
}

func digest[T any](value T) string {
	return fmt.Sprintf("%016x", xxh3.HashString(fmt.Sprintf("%#v", value)))
}

func layoutDigest(columns []tableColumn) string {
	var fields []string
	for _, c := range columns {
		fields = append(fields, fmt.Sprint(c.TypeOID, c.Modifier, " ", c.Name))
	}
	return digest(fields)
}

func (t *table) shape(p *publication) shape {
	var numbers []int16
	var versions []string
	for _, c := range t.Columns {
		if !c.Generated && !slices.Contains(t.ignored, c.Name) {
			numbers, versions = append(numbers, c.Number), append(versions, c.Version)
		}
	}
	now := shape{
		Layout: layoutDigest(t.stored()), Origins: digest(numbers), Spelling: digest(t.Spelling), Publication: p.Version,
		KeyOrigin: t.keyIndex().Origin, File: t.File, Definitions: digest(versions),
		Partitions: t.partitionDigest(func(*relation) bool { return true }),
	}
	for _, partition := range t.partitions() {
		now.NewestPartition = max(now.NewestPartition, partition.OID)
	}
	return now
}

func (t *table) partitionDigest(counts func(*relation) bool) string {
	if t.Kind != "p" {
		return ""
	}
	var partitions []string
	for _, partition := range t.partitions() {
		if counts(partition) {
			partitions = append(partitions, fmt.Sprint(partition.OID, partition.File, " ", partition.Attachment))
		}
	}
	slices.Sort(partitions)
	return digest(partitions)
}

// changeSince says how a table may have come to differ from a feed with that position, or returns "".
func (t *table) changeSince(p position, now shape) string {
	was := p.Shape
	// A partition that was created since does not count: it began empty, and all that it has had was streamed.
	mayHaveHadRows := func(r *relation) bool {
		return r.OID <= was.NewestPartition || !r.BornAttached || (r.File != r.OID && r.Kind != "p")
	}
	switch {
	case was == shape{}:
		return "was copied by a release that did not watch its catalog"
	case p.Table != t.OID:
		return "has been replaced by another table"
	case !slices.Equal(p.Key, t.key):
		return "has another key"
	case was.Layout != now.Layout || was.Origins != now.Origins:
		return "has other columns"
	case was.KeyOrigin != now.KeyOrigin:
		return "has had its key dropped and made again"
	case was.Spelling != now.Spelling:
		return "uses a type that has been altered"
	case was.File != now.File && was.Definitions != now.Definitions:
		return "has been rewritten"
	case was.Partitions != t.partitionDigest(mayHaveHadRows):
		return "has had a partition attached, detached, truncated or rewritten"
	case was.Publication != now.Publication:
		return "is in a publication that has been altered"
	}
	return ""
}
