package table

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/api"
)

// The reasons for which a row does not fit, beside those of its cells.
var (
	errNotARow  = errors.New("the value is not a JSON object")
	errUnknown  = errors.New("is not in the feed's schema")
	errTwice    = errors.New("is in the row twice")
	errNoKey    = errors.New("gives the row its key, but the record has none")
	errOtherKey = errors.New("gives the row another key than the record has")
	errEmptyKey = errors.New("is the key, and is empty")
)

// Misfit is a cell, or a whole row, that a schema does not take.
type Misfit struct {
	Column string        // empty if the fault is the whole row's
	Check  api.CheckKind // that it fails; empty if it is the type or the shape that is wrong

	cell   jsontext.Value // nil unless the fault is in its value
	was    jsontext.Value // the cell that it would replace, if that matters
	within Type
	cause  error
}

func (m *Misfit) Error() string {
	switch {
	case m.cell == nil, m.Check == api.CheckRequired:
		return m.Private()
	case m.was != nil:
		return fmt.Sprintf("in the column %.80q, %.40q %v, from %.40q", m.Column, Text(m.cell), m.cause, Text(m.was))
	case m.Check != "":
		return fmt.Sprintf("in the column %.80q, %.40q %v", m.Column, Text(m.cell), m.cause)
	}
	return fmt.Sprintf("in the column %.80q, %v", m.Column, m.within.explain(m.cell, m.cause))
}

// Private is the message without the cell's value, for where that must not be stored or shown.
func (m *Misfit) Private() string {
	switch {
	case m.Check != "" && m.Check != api.CheckUnique:
		return fmt.Sprintf("in the column %.80q, the cell %v", m.Column, m.cause)
	case m.cell != nil:
		return fmt.Sprintf("in the column %.80q, the cell %v %s", m.Column, m.cause, m.within)
	case errors.Is(m.cause, errNotARow):
		return m.cause.Error()
	}
	return fmt.Sprintf("the column %.80q %v", m.Column, m.cause)
}

// Cure names the options of a load that would settle the misfit. It is empty if there are none.
func (m *Misfit) Cure() string {
	declare := func(name string) string { return "--type " + ShellWord(m.Column+"="+name) }
	switch {
	case m.cell == nil, m.Check != "":
		return ""
	case errors.Is(m.cause, errComma):
		return "give --decimal-comma, or --thousands-comma"
	case errors.Is(m.cause, errMayBeThousands):
		return "give --decimal-comma if the point is between thousands, or else " + declare("decimal")
	case errors.Is(m.cause, errNotDecimalComma):
		return "give --decimal-comma=false if the file has decimal points"
	case errors.Is(m.cause, errDayOrMonth), errors.Is(m.cause, errOtherFormat):
		return "give --date-format " + ShellWord(m.Column+"="+guessDateFormat(string(Text(m.cell)))) + ", or the format that it has"
	case errors.Is(m.cause, errTooManyDigits):
		return "give " + declare("decimal(P,S)") + " or " + declare("double")
	case errors.Is(m.cause, errOtherType) && m.within.Kind.HasDate():
		return "give --null for text that means no value, --date-format for another way to write dates, or " + declare("text")
	case errors.Is(m.cause, errOtherType):
		return "give --null for text that means no value, or " + declare("text")
	}
	return "give " + declare("text")
}

var dateShape = regexp.MustCompile(`^\d\d?([./-])(\d\d?)[./-](\d+)(?: (\d\d?:\d\d)(:\d\d)?)?`)

// guessDateFormat suggests a format for a date of three numbers.
func guessDateFormat(text string) string {
	match := dateShape.FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return "DD.MM.YYYY"
	}
	parts := []string{"DD", "MM", strings.Repeat("Y", min(len(match[3]), 4))}
	if field([]byte(match[2])) > 12 {
		parts[0], parts[1] = "MM", "DD"
	}
	format := strings.Join(parts, match[1])
	if match[4] != "" {
		format += " hh:mm"
	}
	if match[5] != "" {
		format += ":ss"
	}
	return format
}
