package postgres

import (
	"slices"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sealfeed/sealfeed/shared/api"
	spelling "github.com/sealfeed/sealfeed/shared/internal/table"
)

// columnTypes has the types that are the same in a feed's schema. Any that is neither here, an array, nor numeric, is text.
var columnTypes = map[uint32]api.ColumnType{
	pgtype.BoolOID: api.TypeBoolean, pgtype.Int2OID: api.TypeInteger, pgtype.Int4OID: api.TypeInteger, pgtype.Int8OID: api.TypeInteger,
	pgtype.Float4OID: api.TypeDouble, pgtype.Float8OID: api.TypeDouble, pgtype.ByteaOID: api.TypeBinary,
	pgtype.JSONOID: api.TypeJSON, pgtype.JSONBOID: api.TypeJSON, pgtype.DateOID: api.TypeDate, pgtype.TimeOID: api.TypeTime,
	pgtype.TimestampOID: api.TypeTimestamp, pgtype.TimestamptzOID: api.TypeTimestampTZ,
}

// schema returns the schema of a feed with these rows.
func (l *layout) schema() (schema api.Schema) {
	for i, c := range l.columns {
		column := c.asColumn()
		if slices.Contains(l.key, i) {
			column = asKey(column)
		}
		schema.Columns = append(schema.Columns, column)
	}
	for _, i := range l.key {
		name := l.columns[i].Name
		if l.columns[i].kind.hasJSON() { // The key has PostgreSQL's spaces, and the cell does not.
			name += " (key)"
		}
		schema.Key = append(schema.Key, name)
	}
	return schema
}

func (c column) asColumn() api.Column {
	column := api.Column{Name: c.Name, Type: api.TypeText, Declared: true}
	switch same, ok := columnTypes[c.kind.oid]; {
	case c.kind.element != nil:
		column.Type = api.TypeJSON
	case ok:
		column.Type, column.NonFinite = same, same == api.TypeDate || same == api.TypeTimestamp || same == api.TypeTimestampTZ
	case c.kind.oid != pgtype.NumericOID:
	case max(c.Modifier, c.kind.modifier) < 0: // The rows will say how many digits it needs.
		column.Type, column.Declared, column.NonFinite = "decimal(1,0)", false, true
	default:
		if t := decimalOf(max(c.Modifier, c.kind.modifier)); t.Precision <= spelling.LongDecimal {
			column.Type, column.NonFinite = t.Name(), true
		}
	}
	return column
}

// decimalOf returns the decimal that holds a numeric with that modifier, whose scale may be negative or more than its precision.
func decimalOf(modifier int32) spelling.Type {
	const header, scaleBits = 4, 11
	precision, scale := int(modifier-header)>>16, int((modifier-header)<<(32-scaleBits)>>(32-scaleBits))
	return spelling.Type{Kind: spelling.KindDecimal, Precision: max(precision-scale, 0) + max(scale, 0), Scale: max(scale, 0)}
}

// asKey makes the schema spell a key as PostgreSQL does. Where it cannot, the column is text.
func asKey(column api.Column) api.Column {
	t, _ := spelling.ParseType(column.Type) // It was just made.
	if t.Kind == spelling.KindDouble || !column.Declared {
		return api.Column{Name: column.Name, Type: api.TypeText, Declared: true}
	}
	column.KeyFormat = spelling.Spelling{Digits: t.Scale}.KeyFormat(t)
	return column
}
