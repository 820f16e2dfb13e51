package api

import "strings"

// CheckKind is a kind of [Check].
type CheckKind string

// The kinds of check. The last three are about the whole table, so a feed that has one of them takes no plain appends.
const (
	CheckRequired  CheckKind = "required"   // refuses null or blank text
	CheckMin       CheckKind = "min"        // refuses what is less than Value, by the column's type
	CheckMax       CheckKind = "max"        // refuses what is more
	CheckOneOf     CheckKind = "one-of"     // refuses what is none of Values
	CheckPattern   CheckKind = "pattern"    // refuses text that the regular expression in Value does not match as a whole
	CheckUnique    CheckKind = "unique"     // refuses two present rows that are equal in all of Columns
	CheckMaxChange CheckKind = "max-change" // refuses a commit that moves a key's value further than Value, such as "5" or "30%"
	CheckMinRows   CheckKind = "min-rows"   // refuses a table of fewer rows than Value
)

// Check is a rule of a [Schema]. A null cell passes every one but [CheckRequired].
type Check struct {
	Kind    CheckKind `json:"kind"`
	Columns []string  `json:"columns,omitempty"` // one, but any number for unique and none for min-rows
	Value   string    `json:"value,omitzero"`
	Values  []string  `json:"values,omitempty"`
}

// Name tells a check from the others of its schema, as in "min:price" and "min-rows".
func (c Check) Name() string {
	if len(c.Columns) == 0 {
		return string(c.Kind)
	}
	return string(c.Kind) + ":" + strings.Join(c.Columns, ",")
}

// IsOfTable reports whether the check needs more than the row that is written.
func (c Check) IsOfTable() bool {
	return c.Kind == CheckUnique || c.Kind == CheckMaxChange || c.Kind == CheckMinRows
}
