package postgres

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
)

//go:embed survey.sql
var surveySQL string

// survey is the catalog at one moment, as far as the chosen tables go.
type survey struct {
	Time        time.Time     `json:"time"`
	Flushed     pglogrepl.LSN `json:"flushed"`
	Snapshot    string        `json:"snapshot"` // xmin:xmax:the transactions in progress
	Held        int64         `json:"held"`     // bytes of WAL, by the slot
	Publication *publication  `json:"publication"`
	Relations   []*relation   `json:"relations"`

	tables []*table // that are chosen, in the order of the flags and then by name
}

// moment is a place in the WAL, and a time at which nothing had committed after it.
type moment struct {
	lsn  pglogrepl.LSN
	time time.Time
}

// relation is a table, a partition, or whatever else has a chosen name.
type relation struct {
	tableName
	OID          uint32          `json:"oid"`
	SQLName      string          `json:"sql_name"`
	Kind         string          `json:"kind"` // r for a table, p for a partitioned one
	Logged       bool            `json:"logged"`
	File         uint32          `json:"file"`
	Estimate     int64           `json:"estimate"` // of its rows; 0 if unknown
	Readable     bool            `json:"readable"`
	Owned        bool            `json:"owned"`
	Filtered     bool            `json:"filtered"` // by row-level security
	IsPartition  bool            `json:"is_partition"`
	Parents      []uint32        `json:"parents"`
	Attachment   string          `json:"attachment"`    // changes if it leaves its parent and joins again
	BornAttached bool            `json:"born_attached"` // it was created as a partition, and so began empty
	Identity     string          `json:"identity"`      // d default, f full, i index, n nothing
	Indexes      []index         `json:"indexes"`
	Columns      []catalogColumn `json:"columns"`
	Spelling     string          `json:"spelling"` // changes with the types that its columns use

	parent   *relation // if it is a partition of one that was surveyed
	children []*relation
}

type index struct {
	Primary    bool     `json:"primary"`
	Identity   bool     `json:"identity"`
	Origin     uint32   `json:"origin"` // the OID of its constraint, which outlasts a REINDEX, or else its own
	Deferrable bool     `json:"deferrable"`
	Columns    []string `json:"columns"`
}

// tableColumn is what both the catalog and the stream say of a column.
type tableColumn struct {
	Name     string `json:"name"`
	TypeOID  uint32 `json:"type"`
	Modifier int32  `json:"modifier"`
}

type catalogColumn struct {
	tableColumn
	Number    int16  `json:"number"`
	Generated bool   `json:"generated"`
	Version   string `json:"version"` // of its row in the catalog
}

// publication is the set of tables that a slot streams.
type publication struct {
	Version string   `json:"version"` // changes with its settings
	Owned   bool     `json:"owned"`
	Whole   bool     `json:"whole"` // it has the settings that the connector needs
	Members []member `json:"members"`
}

type member struct {
	tableName
	OID      uint32 `json:"oid"` // of the membership itself, which is new if the table leaves and joins again
	Table    uint32 `json:"table"`
	SQLName  string `json:"sql_name"`
	Filtered bool   `json:"filtered"`
}

// membership returns the OID of a table's membership, or 0.
func (p *publication) membership(table uint32) uint32 {
	for _, m := range p.members() {
		if m.Table == table {
			return m.OID
		}
	}
	return 0
}

func (p *publication) members() []member {
	if p == nil {
		return nil
	}
	return p.Members
}

// takeSurvey reads the catalog through a connection. It uses only what never changes in the session, so any goroutine may call it.
func (s *session) takeSurvey(ctx context.Context, db *pgx.Conn) (*survey, error) {
	var schemas, names []string
	for _, t := range s.choice.Tables {
		schemas, names = append(schemas, t.Schema), append(names, t.Name)
	}
	var text []byte
	found := new(survey)
	err := db.QueryRow(ctx, surveySQL, s.choice.Schemas, schemas, names, s.Slot).Scan(&text)
	if err == nil {
		err = json.Unmarshal(text, found)
	}
	if err != nil {
		return nil, fmt.Errorf("read the catalog: %w", err)
	}
	if p := found.Publication; p != nil && (!p.Whole || slices.ContainsFunc(p.Members, func(m member) bool { return m.Filtered })) {
		return nil, refusef("the publication %s must list its tables, with all their rows, columns and operations, "+
			"and publish_via_partition_root: alter it, or choose another name with --slot", s.Slot)
	}
	found.link()
	found.tables = s.chooseTables(found)
	return found, nil
}

// link ties the relations to their partitions, and to the tables that inherit from them.
func (s *survey) link() {
	byOID := map[uint32]*relation{}
	for _, r := range s.Relations {
		byOID[r.OID] = r
	}
	for _, r := range s.Relations {
		for _, oid := range r.Parents {
			if parent := byOID[oid]; parent != nil {
				if parent.children = append(parent.children, r); r.IsPartition {
					r.parent = parent
				}
			}
		}
	}
}

// sees reports whether some transactions had all become visible. One is streamed as soon as its commit is in the WAL, but is
// visible only once it has released its locks, which may wait for a synchronous standby.
func (s *survey) sees(xids []uint32) bool {
	var numbers []uint32
	for field := range strings.FieldsFuncSeq(s.Snapshot, func(r rune) bool { return r == ':' || r == ',' }) {
		n, _ := strconv.ParseUint(field, 10, 64) // The stream has only the low half.
		numbers = append(numbers, uint32(n))
	}
	next, running := numbers[1], numbers[2:]
	return !slices.ContainsFunc(xids, func(xid uint32) bool { return int32(xid-next) >= 0 || slices.Contains(running, xid) })
}
