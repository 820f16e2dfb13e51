package odcs

import (
	"slices"
	"strings"

	"github.com/sealfeed/sealfeed/shared/internal/table"
)

func logicalType(kind table.Kind) string {
	switch kind {
	case table.KindText, table.KindBinary:
		return "string"
	case table.KindDecimal, table.KindDouble:
		return "number"
	case table.KindTimestampTZ:
		return "timestamp"
	case table.KindJSON:
		return "object"
	default:
		return table.Type{Kind: kind}.String()
	}
}

// columnType returns a property's type, and whether the contract settles all of it. The physical type is that of the
// contract's own database, so it only refines the logical one. The type is undecided if the contract has none that is known.
func (p property) columnType() (t table.Type, isExact bool) {
	physical, err := table.ParseType(strings.Replace(strings.ToLower(p.PhysicalType), "numeric", "decimal", 1))
	// Version 3.0 has only date, for times as well.
	refines := p.LogicalType == "" || p.LogicalType == logicalType(physical.Kind) || (p.LogicalType == "date" && physical.Kind.HasDate())
	if err == nil && refines && (physical.Kind != table.KindTimestamp || !p.Options.Timezone) {
		return physical, physical.Kind != table.KindDecimal || physical.Precision > 0
	}
	switch format := p.Options.Format; {
	case p.LogicalType == "number" && (format == "f32" || format == "f64"):
		return table.Type{Kind: table.KindDouble}, true
	case p.LogicalType == "number":
		return table.Type{Kind: table.KindDecimal}, false
	case slices.Contains([]string{"object", "array", "map"}, p.LogicalType):
		return table.Type{Kind: table.KindJSON}, true
	case p.LogicalType == "timestamp", p.LogicalType == "date" && strings.ContainsAny(format, "Hh"):
		if p.Options.Timezone || strings.ContainsAny(format, "XxZ") {
			return table.Type{Kind: table.KindTimestampTZ}, true
		}
		return table.Type{Kind: table.KindTimestamp}, true
	}
	t, _ = table.ParseType(p.LogicalType)
	return t, true
}

// formatIsCovered reports whether the type says all that the format does. Times are equal by type, however they are spelt.
func formatIsCovered(format string, t table.Type) bool {
	return format == "" || t.Kind.HasDate() || t.Kind == table.KindTime || slices.Contains([]string{"i64", "f32", "f64"}, format)
}
