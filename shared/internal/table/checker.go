package table

import (
	"errors"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/api"
)

// Checker holds rows to a schema, and works out how its inferred types must widen to take them. It is for one goroutine.
type Checker struct {
	schema   *Schema
	splitter *Splitter
	types    []Type    // as widened so far
	profiles []Profile // of the columns that are undecided
	fixed    bool

	savedTypes    []Type
	savedProfiles []Profile

	value Value
	parts [][]byte
}

// NewChecker makes a checker that lets inferred types widen.
func (s *Schema) NewChecker() *Checker {
	return &Checker{
		schema: s, splitter: s.NewSplitter(), types: slices.Clone(s.Types), profiles: make([]Profile, len(s.Types)),
		parts: make([][]byte, len(s.key)),
	}
}

// NewFixedChecker makes a checker that takes every type as it is.
func (s *Schema) NewFixedChecker() *Checker {
	c := s.NewChecker()
	c.fixed = true
	return c
}

// Record checks a record. If its key is another spelling of the right one, that is put in its place.
func (c *Checker) Record(r *api.Record) *Misfit {
	if r.Form == api.Tombstone {
		clear(c.splitter.cells)
		r.Key = c.respellKey(r.Key)
		return nil
	}
	cells, misfit := c.splitter.Split(r)
	for i := 0; i < len(cells) && misfit == nil; i++ {
		misfit = c.Cell(i, cells[i])
	}
	if misfit != nil {
		return misfit
	}
	return c.checkKey(r, cells)
}

// Stored checks a record that is already in a feed, and so cannot be given another key.
func (c *Checker) Stored(r api.Record) *Misfit {
	key := r.Key
	if misfit := c.Record(&r); misfit != nil || r.Key == key || r.Form == api.Tombstone {
		return misfit
	}
	return &Misfit{Column: c.schema.Key[0], cause: errOtherKey}
}

// Cell checks one cell. It is judged by the type that the column began with, so the order of the rows plays no part.
func (c *Checker) Cell(column int, cell jsontext.Value) *Misfit {
	hasChecks := c.schema.cellChecks[column] != nil
	if !hasChecks && c.schema.Types[column].usuallyFits(cell) {
		return nil
	}
	if misfit := c.fit(column, cell); misfit != nil || !hasChecks {
		return misfit
	}
	return c.schema.checkValue(column, cell, &c.value)
}

// Cells returns those of the last record that was checked.
func (c *Checker) Cells() []jsontext.Value { return c.splitter.cells }

func (c *Checker) fit(column int, cell jsontext.Value) *Misfit {
	t := c.schema.Types[column]
	err := t.parse(cell, &c.value)
	switch {
	case err == nil:
		return nil
	case c.schema.takesNonFinite(column, cell):
		c.value = Value{NonFinite: true}
		return nil
	case c.fixed || c.schema.Columns[column].Declared:
	case t.Kind == KindUndecided:
		c.profiles[column].Observe(cell)
		return nil
	case errors.Is(err, errTooManyDigits) && !c.schema.IsKey(column):
		if wider, ok := c.types[column].widenedFor(c.value.Number); ok {
			c.types[column] = wider
			return nil
		}
	}
	return &Misfit{Column: c.schema.Columns[column].Name, cell: slices.Clone(cell), within: t, cause: err}
}

// Checkpoint notes how far the types have widened, for [Checker.Undo].
func (c *Checker) Checkpoint() {
	c.savedTypes, c.savedProfiles = append(c.savedTypes[:0], c.types...), append(c.savedProfiles[:0], c.profiles...)
}

// Undo forgets the cells since the last checkpoint, if there was one, so that a row which is left out widens nothing.
func (c *Checker) Undo() {
	copy(c.types, c.savedTypes)
	copy(c.profiles, c.savedProfiles)
}

// Widened returns the schema that takes every row so far, and whether that is not the checker's own.
func (c *Checker) Widened() (widened api.Schema, changed bool) {
	widened = c.schema.Schema
	widened.Columns = slices.Clone(widened.Columns)
	for i, t := range c.types {
		switch profile := &c.profiles[i]; {
		case t.Kind != KindUndecided:
		case c.schema.IsKey(i):
			var spelling Spelling
			t, spelling = profile.KeyType()
			widened.Columns[i].KeyFormat = spelling.KeyFormat(t)
		case profile.MayHaveTwins():
			t = Type{Kind: KindText}
		default:
			t = profile.Type()
		}
		widened.Columns[i].Type, changed = t.Name(), changed || t != c.schema.Types[i]
	}
	return widened, changed
}

// AppendKeyPart appends the text that a cell has as that part of a key.
func (c *Checker) AppendKeyPart(b []byte, part int, cell jsontext.Value) ([]byte, *Misfit) {
	key := c.schema.key[part]
	if key.column < 0 || c.schema.Types[key.column].Kind == KindUndecided || c.schema.takesNonFinite(key.column, cell) {
		return append(b, Text(cell)...), nil
	}
	t := c.schema.Types[key.column]
	if (t.Kind == KindInteger || t.Kind == KindDate) && t.usuallyFits(cell) { // They have only that spelling.
		return append(b, unquoted(cell)...), nil
	}
	if err := t.parse(cell, &c.value); err != nil {
		return b, &Misfit{Column: c.schema.Key[part], cell: slices.Clone(cell), within: t, cause: err}
	}
	return key.spelling.Append(b, t, &c.value), nil
}

// givenParts splits a record's key. It returns nil if that does not have a part for each key column.
func (c *Checker) givenParts(key string) []string {
	if len(c.parts) == 1 {
		return []string{key}
	}
	if parts := KeyParts(key); len(parts) == len(c.parts) {
		return parts
	}
	return nil
}

// respellKey returns a key as the schema spells it. One that no row could have stays as it is.
func (c *Checker) respellKey(key string) string {
	given := c.givenParts(key)
	for part, text := range given {
		var misfit *Misfit
		if c.parts[part], misfit = c.AppendKeyPart(c.parts[part][:0], part, AppendQuoted(nil, text)); misfit != nil {
			return key
		}
	}
	if given == nil || (len(given) == 1 && len(c.parts[0]) == 0) {
		return key
	}
	return Key(c.parts)
}

func (c *Checker) checkKey(r *api.Record, cells []jsontext.Value) *Misfit {
	if r.Key == "" {
		return &Misfit{Column: c.schema.Key[0], cause: errNoKey}
	}
	filled := false
	for part, key := range c.schema.key {
		if key.column >= 0 {
			c.parts[part], _ = c.AppendKeyPart(c.parts[part][:0], part, cells[key.column]) // The cell has been checked.
		} else if given := c.givenParts(r.Key); given != nil {
			c.parts[part] = append(c.parts[part][:0], given[part]...)
		} else {
			return &Misfit{Column: c.schema.Key[part], cause: errOtherKey}
		}
		filled = filled || !Blank(c.parts[part])
	}
	switch {
	case !filled:
		return &Misfit{Column: c.schema.Key[0], cause: errEmptyKey}
	case len(c.parts) == 1 && string(c.parts[0]) == r.Key:
		return nil
	}
	key := Key(c.parts)
	if key != r.Key && key != c.respellKey(r.Key) {
		return &Misfit{Column: c.differingPart(key, r.Key), cause: errOtherKey}
	}
	r.Key = key
	return nil
}

// differingPart returns the first key column in which two keys differ.
func (c *Checker) differingPart(a, b string) string {
	partsA, partsB := c.givenParts(a), c.givenParts(c.respellKey(b))
	for part := range min(len(partsA), len(partsB)) {
		if partsA[part] != partsB[part] {
			return c.schema.Key[part]
		}
	}
	return c.schema.Key[0]
}
