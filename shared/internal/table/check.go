package table

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/api"
)

// cellCheck is a check that needs only one cell.
type cellCheck struct {
	kind    api.CheckKind
	passes  func(cell jsontext.Value, v *Value) bool // of a cell that is not empty; nil for required
	failure error                                    // ends the sentence that starts with the cell
}

// changeCheck limits how far a key's value moves in one commit.
type changeCheck struct {
	column  int
	limit   float64
	isShare bool
	text    string
}

// compileChecks makes the schema's checks ready for use.
func (s *Schema) compileChecks() error {
	s.cellChecks = make([][]cellCheck, len(s.Columns))
	seen := make(map[string]bool)
	for _, check := range s.Checks {
		err := s.addCheck(check)
		if err == nil && seen[check.Name()] {
			err = errors.New("it is there twice")
		}
		if err != nil {
			return api.ErrInvalidRequest.Withf("the check %.200q: %v", check.Name(), err)
		}
		seen[check.Name()] = true
	}
	return nil
}

func (s *Schema) addCheck(check api.Check) error {
	var columns []int
	for _, name := range check.Columns {
		if s.Index(name) < 0 {
			return fmt.Errorf("the schema has no column %.80q; if that is to go, first drop the check", name)
		}
		columns = append(columns, s.Index(name))
	}
	takesValue := !slices.Contains([]api.CheckKind{api.CheckRequired, api.CheckOneOf, api.CheckUnique}, check.Kind)
	switch {
	case takesValue != (check.Value != ""), (check.Kind == api.CheckOneOf) != (len(check.Values) > 0):
		return errors.New("one-of takes values, required and unique take none, and min, max, pattern, max-change and min-rows take one")
	case check.Kind == api.CheckMinRows:
		return s.addMinRows(check)
	case check.Kind == api.CheckUnique && len(columns) > 0:
		s.uniques = append(s.uniques, columns)
		return nil
	case len(columns) != 1:
		return errors.New("it needs one column")
	case check.Kind != api.CheckRequired && s.Types[columns[0]].Kind == KindUndecided:
		return errors.New("its column has had no value yet, so declare a type for that too")
	case check.Kind == api.CheckMaxChange:
		return s.addMaxChange(columns[0], check.Value)
	}
	compiled, err := newCellCheck(check, s.Types[columns[0]])
	s.cellChecks[columns[0]] = append(s.cellChecks[columns[0]], compiled)
	return err
}

func (s *Schema) addMinRows(check api.Check) (err error) {
	if s.MinRows, err = strconv.ParseInt(check.Value, 10, 64); err != nil || s.MinRows < 1 || len(check.Columns) > 0 {
		return errors.New("it takes no column, and a number of rows from 1")
	}
	return nil
}

func (s *Schema) addMaxChange(column int, text string) error {
	number, isShare := strings.CutSuffix(text, "%")
	limit, err := strconv.ParseFloat(number, 64)
	switch {
	case !s.Types[column].Kind.IsNumber():
		return fmt.Errorf("its column is %s, and not a number", s.Types[column])
	case err != nil || limit < 0 || math.IsNaN(limit) || math.IsInf(limit, 0):
		return fmt.Errorf("%.40q is neither an amount, such as 5, nor a share, such as 30%%", text)
	}
	s.changeChecks = append(s.changeChecks, changeCheck{column: column, limit: limit, isShare: isShare, text: text})
	return nil
}

func newCellCheck(check api.Check, t Type) (c cellCheck, err error) {
	c.kind = check.Kind
	switch check.Kind {
	case api.CheckRequired:
		c.failure = errors.New("is empty, but the column is required")
	case api.CheckMin, api.CheckMax:
		return newBoundCheck(check, t)
	case api.CheckOneOf:
		return newOneOfCheck(check.Values, t)
	case api.CheckPattern:
		if _, err := regexp.Compile(check.Value); err != nil { // By itself, so that no bracket of it can pair with ours.
			return c, err
		}
		whole, err := regexp.Compile(`^(?:` + check.Value + `)$`)
		c.failure = fmt.Errorf("does not match the pattern %.80q", check.Value)
		c.passes = func(cell jsontext.Value, _ *Value) bool { return whole.Match(Text(cell)) }
		return c, err
	default:
		return c, errors.New("there is no such kind: use required, min, max, one-of, pattern, unique, max-change or min-rows")
	}
	return c, nil
}

func newBoundCheck(check api.Check, t Type) (c cellCheck, err error) {
	if t.Kind == KindJSON || t.Kind == KindBinary || t.Kind == KindBoolean {
		return c, fmt.Errorf("its column is %s, which has no order", t)
	}
	bound, err := t.parseOperand(check.Value)
	side, words := 1, "is below the minimum of "
	if check.Kind == api.CheckMax {
		side, words = -1, "is above the maximum of "
	}
	passes := func(_ jsontext.Value, v *Value) bool {
		return side*t.Compare(v, &bound) >= 0 && !math.IsNaN(v.Float) && !v.NonFinite
	}
	return cellCheck{kind: check.Kind, passes: passes, failure: errors.New(words + check.Value)}, err
}

func newOneOfCheck(texts []string, t Type) (cellCheck, error) {
	allowed := make([]Value, len(texts))
	for i, text := range texts {
		var err error
		if allowed[i], err = t.parseOperand(text); err != nil {
			return cellCheck{}, err
		}
	}
	slices.SortFunc(allowed, func(a, b Value) int { return t.Compare(&a, &b) })
	passes := func(_ jsontext.Value, v *Value) bool {
		_, found := sort.Find(len(allowed), func(i int) int { return t.Compare(v, &allowed[i]) })
		return found && !v.NonFinite
	}
	return cellCheck{kind: api.CheckOneOf, passes: passes, failure: fmt.Errorf("is not one of %.200q", strings.Join(texts, ","))}, nil
}

// parseOperand reads a value of a check. A number may have more digits than the column, since that may widen.
func (t Type) parseOperand(text string) (v Value, err error) {
	if t.Kind == KindInteger {
		t = Type{Kind: KindDecimal, Precision: integerDigits}
	}
	cell := AppendQuoted(nil, text)
	switch err := t.parse(cell, &v); {
	case err != nil && !errors.Is(err, errTooManyDigits):
		return v, t.explain(cell, err)
	case v.Null:
		return v, errors.New("one of its values is empty; an empty cell passes it in any case")
	}
	return v, nil
}

// checkValue holds a cell that fits its column's type to the column's checks. Only required refuses one that is empty.
func (s *Schema) checkValue(column int, cell jsontext.Value, v *Value) *Misfit {
	for i := range s.cellChecks[column] {
		check := &s.cellChecks[column][i]
		isRequired := check.kind == api.CheckRequired
		if isEmpty := s.Types[column].isEmpty(v); (isEmpty && isRequired) || (!isEmpty && !isRequired && !check.passes(cell, v)) {
			return &Misfit{Column: s.Columns[column].Name, Check: check.kind, cell: cell.Clone(), cause: check.failure}
		}
	}
	return nil
}

// isEmpty reports whether a value is null, or text with nothing in it. CSV cannot tell the two apart.
func (t Type) isEmpty(v *Value) bool { return v.Null || (t.Kind == KindText && Blank(v.Bytes)) }

// HasTableChecks reports whether some check needs more than the row that is written.
func (s *Schema) HasTableChecks() bool {
	return slices.ContainsFunc(s.Checks, api.Check.IsOfTable)
}

// HasUnique reports whether the schema has a check that compares rows with one another.
func (s *Schema) HasUnique() bool { return len(s.uniques) > 0 }

// CheckChange holds a key's new cells to the limits on how far they may be from its old ones.
func (s *Schema) CheckChange(old, next []jsontext.Value) *Misfit {
	for _, check := range s.changeChecks {
		if check.refuses(numberIn(old[check.column]), numberIn(next[check.column])) {
			misfit := s.changeMisfit(check)
			misfit.cell, misfit.was = next[check.column].Clone(), old[check.column].Clone()
			return misfit
		}
	}
	return nil
}

func (s *Schema) changeMisfit(check changeCheck) *Misfit {
	return &Misfit{Column: s.Columns[check.column].Name, Check: api.CheckMaxChange, cause: errors.New("has moved by more than " + check.text)}
}

// numberIn returns NaN for a cell that has no number.
func numberIn(cell jsontext.Value) float64 {
	number, err := strconv.ParseFloat(string(bytes.TrimSpace(Text(cell))), 64)
	if err != nil {
		return math.NaN()
	}
	return number
}

func (c changeCheck) refuses(old, next float64) bool {
	limit := c.limit
	if c.isShare {
		limit *= math.Abs(old) / 100
	}
	// Floating point must not refuse a move of exactly the limit.
	const rounding = 1e-14
	return math.Abs(next-old) > limit+rounding*math.Abs(old)+rounding*limit
}

// KeepChecks returns a schema with the checks of another in place of its own, but for those whose columns it lacks.
func KeepChecks(schema api.Schema, checks []api.Check) api.Schema {
	names := schema.Names()
	lacks := func(name string) bool { return !slices.Contains(names, name) }
	schema.Checks = nil
	for _, check := range checks {
		if !slices.ContainsFunc(check.Columns, lacks) {
			schema.Checks = append(schema.Checks, check)
		}
	}
	return schema
}
