package aws

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// expression collects the placeholders of one request. Every name and value goes through one, so
// no text of a caller's is ever parsed. The SDK's builder does the same by reflection, at a cost
// in the size of each function.
type expression struct {
	// DynamoDB refuses these if they are present and empty.
	names  map[string]string
	values attributes
}

func (e *expression) name(name string) string {
	if e.names == nil {
		e.names = map[string]string{}
	}
	placeholder := "#n" + strconv.Itoa(len(e.names))
	e.names[placeholder] = name
	return placeholder
}

func (e *expression) value(attr storage.Attr) string {
	if e.values == nil {
		e.values = attributes{}
	}
	placeholder := ":v" + strconv.Itoa(len(e.values))
	e.values[placeholder] = encodeValue(attr)
	return placeholder
}

func (e *expression) compare(operator string, attr storage.Attr) string {
	return e.name(attr.Name) + " " + operator + " " + e.value(attr)
}

func (e *expression) condition(conds []storage.Cond) *string {
	terms := make([]string, len(conds))
	for i, cond := range conds {
		switch cond.Test {
		case storage.TestAbsent:
			terms[i] = "attribute_not_exists(" + e.name(partitionAttr) + ")"
		case storage.TestExists:
			terms[i] = "attribute_exists(" + e.name(partitionAttr) + ")"
		case storage.TestIs:
			terms[i] = e.compare("=", cond.Attr)
		case storage.TestAtMost:
			terms[i] = e.compare("<=", cond.Attr)
		case storage.TestLacks:
			terms[i] = fmt.Sprintf("NOT contains(%s, %s)", e.name(cond.Attr.Name), e.value(cond.Attr))
		}
	}
	return optional(strings.Join(terms, " AND "))
}

func (e *expression) update(w storage.Write) *string {
	var sets, adds, clauses []string
	for _, attr := range w.Set {
		sets = append(sets, e.compare("=", attr))
	}
	for _, attr := range w.Add {
		name, value := e.name(attr.Name), e.value(attr)
		if attr.Kind == storage.KindInt {
			adds = append(adds, name+" "+value)
		} else {
			sets = append(sets, fmt.Sprintf("%s = list_append(if_not_exists(%[1]s, %s), %s)", name, e.value(storage.List("")), value))
		}
	}
	if len(sets) > 0 {
		clauses = append(clauses, "SET "+strings.Join(sets, ", "))
	}
	if len(adds) > 0 {
		clauses = append(clauses, "ADD "+strings.Join(adds, ", "))
	}
	return optional(strings.Join(clauses, " "))
}

func (e *expression) keyRange(q storage.Query) *string {
	from, to := storage.Text(sortAttr, q.From), storage.Text(sortAttr, q.To)
	text := e.compare("=", storage.Text(partitionAttr, q.Partition))
	switch {
	case q.From != "" && q.To != "":
		text += fmt.Sprintf(" AND %s BETWEEN %s AND %s", e.name(sortAttr), e.value(from), e.value(to))
	case q.From != "":
		text += " AND " + e.compare(">=", from)
	case q.To != "":
		text += " AND " + e.compare("<=", to)
	}
	return &text
}
