package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sealfeed/sealfeed/shared/internal/connector/mirror"
	spelling "github.com/sealfeed/sealfeed/shared/internal/table"
)

// sqlTypes has each type as PostgreSQL's format_type spells it.
var sqlTypes = map[spelling.Kind]string{
	spelling.KindUndecided: "text", spelling.KindText: "text", spelling.KindInteger: "bigint", spelling.KindDecimal: "numeric",
	spelling.KindDouble: "double precision", spelling.KindBoolean: "boolean", spelling.KindBinary: "bytea", spelling.KindJSON: "jsonb",
	spelling.KindDate: "date", spelling.KindTime: "time without time zone",
	spelling.KindTimestamp: "timestamp without time zone", spelling.KindTimestampTZ: "timestamp with time zone",
}

func sqlType(t spelling.Type) string {
	if t.Precision > 0 {
		return fmt.Sprintf("numeric(%d,%d)", t.Precision, t.Scale)
	}
	return sqlTypes[t.Kind]
}

// Prepare implements [mirror.Table]. A new table gets its primary key only once it has its rows, which is quicker.
func (t *targetTable) Prepare(ctx context.Context, layout *mirror.Layout) (altered bool, err error) {
	t.layout = layout
	var definitions []string
	for _, c := range layout.Columns {
		if err := checkName("column", c.Name); err != nil {
			return false, err
		}
		t.columns, definitions = append(t.columns, quote(c.Name)), append(definitions, quote(c.Name)+" "+sqlType(c.Type))
	}
	for _, i := range layout.Key {
		t.key = append(t.key, t.columns[i])
	}
	if t.exists {
		return t.alter(ctx)
	}
	if err := ensureSchema(ctx, t.tx, t.name.Schema); err != nil {
		return false, err
	}
	t.isEmpty, t.lacksKey = true, true
	return true, t.exec(ctx, "CREATE TABLE %s (%s)", t.sqlName(), commas(definitions))
}

// presentColumn is a column that the table has.
type presentColumn struct {
	Name, Type string
	Constraint string // the name of the primary key, if the column is in it
}

// alter adds the columns that the table lacks, and gives it the layout's types and key. It drops no column.
func (t *targetTable) alter(ctx context.Context) (altered bool, err error) {
	rows, _ := t.tx.Query(ctx, `
		SELECT a.attname::text, format_type(a.atttypid, a.atttypmod), coalesce(k.conname::text, '')
		FROM pg_attribute a LEFT JOIN pg_constraint k ON k.conrelid = a.attrelid AND k.contype = 'p' AND a.attnum = ANY (k.conkey)
		WHERE a.attrelid = $1::text::regclass AND a.attnum > 0 AND NOT a.attisdropped
		ORDER BY array_position(k.conkey, a.attnum)`, t.sqlName()) // The rows carry the error.
	present, err := pgx.CollectRows(rows, pgx.RowToStructByPos[presentColumn])
	if err != nil {
		return false, err
	}
	if err := t.dropOtherKey(ctx, present); err != nil {
		return false, err
	}
	altered = t.lacksKey
	for i, c := range t.layout.Columns {
		switch at := slices.IndexFunc(present, func(p presentColumn) bool { return p.Name == c.Name }); {
		case at < 0:
			err = t.exec(ctx, "ALTER TABLE %s ADD COLUMN %s %s", t.sqlName(), t.columns[i], sqlType(c.Type))
		case present[at].Type != sqlType(c.Type):
			err = t.retype(ctx, i)
		default:
			continue
		}
		if altered = true; err != nil {
			return false, err
		}
	}
	if t.lacksKey && !t.isEmpty { // Its rows keep their other columns if the new key tells them apart.
		if t.lacksKey, err = t.failsOnRows(ctx, "ALTER TABLE %s ADD PRIMARY KEY (%s)", t.sqlName(), commas(t.key)); t.lacksKey {
			err = t.empty(ctx)
		}
	}
	return altered, err
}

// dropOtherKey drops the table's primary key, unless that is the layout's.
func (t *targetTable) dropOtherKey(ctx context.Context, present []presentColumn) error {
	var key []string
	for _, c := range present {
		if c.Constraint != "" {
			key = append(key, quote(c.Name))
		}
	}
	if t.lacksKey = !slices.Equal(key, t.key); !t.lacksKey || len(key) == 0 {
		return nil
	}
	actions := []string{"DROP CONSTRAINT " + quote(present[0].Constraint)}
	for _, name := range key {
		actions = append(actions, "ALTER COLUMN "+name+" DROP NOT NULL")
	}
	return t.exec(ctx, "ALTER TABLE %s %s", t.sqlName(), commas(actions))
}

// retype gives a column the layout's type. If its values do not convert they are cleared, since the feed's replace them anyway.
func (t *targetTable) retype(ctx context.Context, column int) error {
	const convert = "ALTER TABLE %s ALTER COLUMN %s TYPE %s USING %[2]s::text::%[3]s"
	name, to := t.columns[column], sqlType(t.layout.Columns[column].Type)
	if failed, err := t.failsOnRows(ctx, convert, t.sqlName(), name, to); !failed {
		return err
	}
	if failed, err := t.failsOnRows(ctx, "ALTER TABLE %s ALTER COLUMN %s TYPE %s USING NULL", t.sqlName(), name, to); !failed {
		return err
	}
	if err := t.empty(ctx); err != nil {
		return err
	}
	return t.exec(ctx, convert, t.sqlName(), name, to)
}

// failsOnRows runs a statement, and takes it back if the table's present rows do not allow it.
func (t *targetTable) failsOnRows(ctx context.Context, format string, args ...any) (failed bool, err error) {
	err = pgx.BeginFunc(ctx, t.tx, func(savepoint pgx.Tx) error {
		_, err := savepoint.Exec(ctx, fmt.Sprintf(format, args...))
		return err
	})
	if isOfData(err) {
		return true, nil
	}
	return false, err
}

// empty deletes every row. After TRUNCATE, a reader with an older snapshot would see none either.
func (t *targetTable) empty(ctx context.Context) error {
	tag, err := t.tx.Exec(ctx, "DELETE FROM "+t.sqlName())
	t.isEmpty, t.emptied = true, t.emptied+tag.RowsAffected()
	return err
}
