package odcs

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/sealfeed/sealfeed/shared/api"
)

func (q rule) metric() string { return cmp.Or(q.Metric, q.Rule) }

// title names the rule in an error.
func (q rule) title() string {
	kind := "the " + cmp.Or(q.metric(), q.Engine, q.Type, "quality") + " rule"
	if name := cmp.Or(q.ID, q.Name); name != "" {
		return kind + " " + name
	}
	return kind
}

func (q rule) isFromLibrary() bool {
	return (q.Type == "" || q.Type == "library") && len(rulesAmong(q.Others))+len(rulesAmong(q.Arguments.Others)) == 0
}

// allowsNone reports whether the rule is that its metric counts no row. A check has no tolerance.
func (q rule) allowsNone() bool {
	isZero := func(limit *float64) bool { return limit != nil && *limit == 0 }
	belowOneRow := q.LessThan != nil && *q.LessThan == 1 && q.Unit != "percent"
	return q.isFromLibrary() && (isZero(q.MustBe) || isZero(q.AtMost) || belowOneRow)
}

// columnCheck returns the check, without its column, that enforces a rule of a property.
func (q rule) columnCheck() (_ api.Check, ok bool) {
	if q.Type == "custom" && q.Engine == engine {
		var custom customRule
		err := q.Implementation.Decode(&custom)
		return api.Check{Kind: api.CheckKind(custom.Check), Value: custom.Value}, err == nil
	}
	switch given := q.Arguments; q.metric() {
	case "nullValues", "nullCount":
		return api.Check{Kind: api.CheckRequired}, q.allowsNone()
	case "missingValues":
		onlyEmpty := !slices.ContainsFunc(given.MissingValues, func(value string) bool { return value != "" })
		return api.Check{Kind: api.CheckRequired}, q.allowsNone() && onlyEmpty
	case "duplicateValues", "duplicateCount":
		return api.Check{Kind: api.CheckUnique}, q.allowsNone()
	case "validValues":
		return api.Check{Kind: api.CheckOneOf, Values: q.ValidValues}, q.isFromLibrary() && len(q.ValidValues) > 0
	case "invalidValues":
		if given.Pattern != "" {
			return api.Check{Kind: api.CheckPattern, Value: patternOfCheck(given.Pattern)}, q.allowsNone() && len(given.ValidValues) == 0
		}
		return api.Check{Kind: api.CheckOneOf, Values: given.ValidValues}, q.allowsNone() && len(given.ValidValues) > 0
	}
	return api.Check{}, false
}

// tableCheck returns the check that enforces a rule of a whole table.
func (q rule) tableCheck() (_ api.Check, ok bool) {
	if q.metric() == "duplicateValues" {
		return api.Check{Kind: api.CheckUnique, Columns: q.Arguments.Properties}, q.allowsNone() && len(q.Arguments.Properties) > 0
	}
	var least int64
	if q.AtLeast != nil {
		least = *q.AtLeast
	}
	if q.MoreThan != nil {
		least = max(least, *q.MoreThan+1)
	}
	hasMost := q.MustBe != nil || q.AtMost != nil || q.LessThan != nil
	check := api.Check{Kind: api.CheckMinRows, Value: strconv.FormatInt(least, 10)}
	return check, q.metric() == "rowCount" && q.isFromLibrary() && least > 0 && !hasMost
}
