package table

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"math"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/api"
)

// MaxAuditValues bounds an audit's memory. Each of a commit's rows counts once, and again for each check that is unique or
// max-change. A present row counts only for a unique check that is new.
const MaxAuditValues = 20_000_000

// Audit holds a commit to the checks that are about the whole table. Give it each of the commit's records, then each
// of the table's winners before the commit, and then call [Audit.Finish].
//
// It keeps only hashes, of 64 bits and under a seed of its own. Two of a million values share one in one audit of 30 million.
type Audit struct {
	AuditOptions
	schema   *Schema
	splitter *Splitter
	seed     maphash.Seed
	scratch  []byte

	writes  []auditedWrite
	byKey   map[uint64]int32  // the place in writes of the commit's winner
	tuples  []uint64          // for each write, a hash for each unique check; 0 where a cell is empty
	numbers []float64         // for each write, the value for each check of change
	claimed []map[uint64]bool // for each unique check, the tuples that matter, and whether a row has that one
	rows    int64             // present ones that the commit leaves as they are
	values  int
}

// AuditOptions says what an [Audit] looks at, and whom it tells.
type AuditOptions struct {
	Whole       bool // the present rows are not known to pass the checks
	SkipChanges bool // values may move any distance
	Writes      int  // about how many records the commit has, if that is known
	// Breach is called for each row that fails. Its id is the one that it was given with, and isPresent says to which method.
	Breach func(id int64, isPresent bool, misfit *Misfit)
}

type auditedWrite struct {
	id, version int64
	isLive      bool // it is no tombstone, and no other record of its key beats it
}

var errDuplicate = errors.New("has the same value in another row")

// NewAudit makes an audit of one commit.
func (s *Schema) NewAudit(options AuditOptions) *Audit {
	writes := min(options.Writes, MaxAuditValues/(1+len(s.uniques)+len(s.changeChecks)))
	return &Audit{
		AuditOptions: options, schema: s, splitter: s.NewSplitter(), seed: maphash.MakeSeed(), byKey: make(map[uint64]int32, writes),
		writes: make([]auditedWrite, 0, writes), tuples: make([]uint64, 0, writes*len(s.uniques)),
		numbers: make([]float64, 0, writes*len(s.changeChecks)),
	}
}

// Write takes one of the commit's records.
func (a *Audit) Write(r *api.Record, id int64) error {
	cells, _ := a.splitter.Split(r) // A row that does not fit is refused for that.
	return a.WriteCells(r, cells, id)
}

// WriteCells is [Audit.Write] for a record whose cells the caller has.
func (a *Audit) WriteCells(r *api.Record, cells []jsontext.Value, id int64) error {
	key := maphash.String(a.seed, r.Key)
	if earlier, found := a.byKey[key]; found {
		if a.writes[earlier].version > r.Version {
			return nil
		}
		a.writes[earlier].isLive = false
	}
	a.byKey[key] = int32(len(a.writes))
	a.writes = append(a.writes, auditedWrite{id: id, version: r.Version, isLive: r.Form != api.Tombstone})
	for _, columns := range a.schema.uniques {
		a.tuples = append(a.tuples, a.hash(columns, cells))
	}
	for _, check := range a.schema.changeChecks {
		a.numbers = append(a.numbers, numberIn(cells[check.column]))
	}
	return a.count(1 + len(a.schema.uniques) + len(a.schema.changeChecks))
}

func (a *Audit) count(values int) error {
	if a.values += values; a.values > MaxAuditValues {
		return api.ErrTooLarge.Withf("the checks of the whole table would have to keep more than %d values at once: "+
			"write fewer rows in one commit, or have fewer checks that are unique or max-change", MaxAuditValues)
	}
	return nil
}

// hash is the same for cells that are equal by type.
func (a *Audit) hash(columns []int, cells []jsontext.Value) uint64 {
	b := a.scratch[:0]
	for _, column := range columns {
		var v Value
		t, start := a.schema.Types[column], len(b)
		switch err := t.parse(cells[column], &v); {
		case err != nil && !errors.Is(err, errTooManyDigits): // The column is undecided, or the cell will be refused.
			b = append(b, Text(cells[column])...)
		case t.isEmpty(&v):
			return 0
		case t.Kind == KindInteger || t.Kind == KindDecimal:
			b = v.Number.Append(b, len(v.Number.Fraction))
		case t.Kind == KindJSON:
			cell, _ := JSONCell(v.Bytes) // It fails only for a repeated name, and then leaves the value as it was.
			b = append(b, cell.Data...)
		default: // Adding 0 turns -0 into 0.
			b = binary.AppendUvarint(binary.AppendVarint(append(b, v.Bytes...), v.Int), math.Float64bits(v.Float+0))
		}
		b = binary.LittleEndian.AppendUint32(b, uint32(len(b)-start))
	}
	a.scratch = b
	return max(maphash.Bytes(a.seed, b), 1)
}

// Present takes the winner that a key has before the commit.
func (a *Audit) Present(r *api.Record, id int64) error {
	place, isWritten := a.byKey[maphash.String(a.seed, r.Key)]
	isReplaced := isWritten && a.writes[place].version >= r.Version
	if isWritten && !isReplaced {
		a.writes[place].isLive = false
	}
	if r.Form == api.Tombstone || (isReplaced && !a.writes[place].isLive) {
		return nil
	}
	if !isReplaced {
		a.rows++
		if len(a.schema.uniques) == 0 {
			return nil
		}
	}
	cells, _ := a.splitter.Split(r)
	if isReplaced {
		a.checkChanges(int(place), cells)
	}
	a.noteTuples()
	for i, columns := range a.schema.uniques {
		tuple := a.hash(columns, cells)
		if isReplaced {
			own := &a.tuples[int(place)*len(a.schema.uniques)+i]
			if *own != tuple {
				continue
			}
			*own = 0 // The key keeps its value, so it is any other row with that which fails.
		}
		if err := a.claim(i, tuple, id); err != nil {
			return err
		}
	}
	return nil
}

// noteTuples lists the commit's tuples, once. Only those need watching among the present rows.
func (a *Audit) noteTuples() {
	for i := len(a.claimed); i < len(a.schema.uniques); i++ {
		tuples := make(map[uint64]bool, len(a.writes))
		for place := range a.writes {
			tuples[a.tuples[place*len(a.schema.uniques)+i]] = false
		}
		a.claimed = append(a.claimed, tuples)
	}
}

func (a *Audit) claim(check int, tuple uint64, id int64) error {
	isClaimed, matters := a.claimed[check][tuple]
	if tuple == 0 || (!matters && !a.Whole) {
		return nil
	}
	if isClaimed {
		a.Breach(id, true, a.duplicate(check))
	}
	a.claimed[check][tuple] = true
	if matters {
		return nil
	}
	return a.count(1)
}

func (a *Audit) duplicate(check int) *Misfit {
	var names []string
	for _, column := range a.schema.uniques[check] {
		names = append(names, a.schema.Columns[column].Name)
	}
	return &Misfit{Column: strings.Join(names, ","), Check: api.CheckUnique, cause: errDuplicate}
}

func (a *Audit) checkChanges(place int, old []jsontext.Value) {
	for i, check := range a.schema.changeChecks {
		if !a.SkipChanges && check.refuses(numberIn(old[check.column]), a.numbers[place*len(a.schema.changeChecks)+i]) {
			a.Breach(a.writes[place].id, false, a.schema.changeMisfit(check))
		}
	}
}

// Finish reports the commit's rows that are not unique, and returns how many rows the table has after the commit.
func (a *Audit) Finish() (rows int64) {
	for len(a.claimed) < len(a.schema.uniques) {
		a.claimed = append(a.claimed, make(map[uint64]bool, len(a.writes)))
	}
	for place, write := range a.writes {
		if !write.isLive {
			continue
		}
		a.rows++
		for i, claimed := range a.claimed {
			tuple := a.tuples[place*len(a.claimed)+i]
			if tuple != 0 && claimed[tuple] {
				a.Breach(write.id, false, a.duplicate(i))
			}
			claimed[tuple] = true
		}
	}
	return a.rows
}

// CheckRows refuses a table that is too small.
func (s *Schema) CheckRows(rows int64) error {
	if rows < s.MinRows {
		return fmt.Errorf("the table would have %d rows, which is fewer than the %d of the check min-rows", rows, s.MinRows)
	}
	return nil
}
