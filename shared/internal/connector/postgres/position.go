package postgres

import (
	"strings"

	"github.com/jackc/pglogrepl"
)

// positionFormat is the version of a stored [position]. Version 1 has no Name, Table, Shape or Hidden.
const positionFormat = 2

// position is what a feed remembers of its table. It is stored, as JSON, in the feed's source.
type position struct {
	Format   int       `json:"postgres"`
	Database string    `json:"database"`
	Slot     string    `json:"slot"`
	Name     tableName `json:"name,omitzero"`
	Table    uint32    `json:"table,omitzero"` // the OID of the table that was last copied
	Ignored  []string  `json:"ignored,omitempty"`
	Hidden   []int16   `json:"hidden,omitempty"` // the numbers of those columns

	// Copying says that the feed is out of the stream until its table has been copied, so nothing below counts.
	Copying bool `json:"copying,omitzero"`

	// The feed has every transaction whose commit is before LSN, and the first Changes of the table's
	// changes in the one that commits at LSN.
	LSN     pglogrepl.LSN `json:"lsn,omitzero"`
	Changes int64         `json:"changes,omitzero"`

	Copied      pglogrepl.LSN `json:"copied,omitzero"`       // the snapshot of the last copy
	Last        commitID      `json:"last,omitzero"`         // the last transaction since then that changed the table
	VersionBase int64         `json:"version_base,omitzero"` // added to each LSN, if the feed had higher versions before the copy
	FillFrom    int64         `json:"fill_from,omitzero"`    // a lower version may predate a dead letter

	Membership uint32   `json:"membership,omitzero"`
	Key        []string `json:"key,omitempty"`
	Shape      shape    `json:"shape,omitzero"`
}

// commitID identifies a transaction. After a restore, its LSN alone may be another's.
type commitID struct {
	LSN    pglogrepl.LSN `json:"lsn"`
	Micros int64         `json:"micros"`
}

func (p position) version(commit pglogrepl.LSN) int64 { return p.VersionBase + int64(commit) }

// advancedTo returns the position after all the transactions before an LSN, unless it is already past those.
func (p position) advancedTo(lsn pglogrepl.LSN) position {
	if lsn > p.LSN {
		p.LSN, p.Changes = lsn, 0
	}
	return p
}

// awaitingCopy returns the position of the feed once it has left the stream.
func (p position) awaitingCopy() position {
	return position{Database: p.Database, Slot: p.Slot, Table: p.Table, Ignored: p.Ignored, Hidden: p.Hidden, Copying: true}
}

func commas(names []string) string { return strings.Join(names, ", ") }
