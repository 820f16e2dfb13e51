package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"github.com/sealfeed/sealfeed/shared/internal/connector/mirror"
)

// targetTable is a feed's table, in one transaction.
type targetTable struct {
	tx       pgx.Tx
	name     tableName
	feed     string
	exists   bool
	bookmark mirror.Bookmark

	// Once it is prepared:
	layout       *mirror.Layout
	columns, key []string // quoted
	isEmpty      bool
	emptied      int64 // rows
	lacksKey     bool  // only if it is empty
}

func (t *targetTable) Name() string              { return t.name.String() }
func (t *targetTable) Bookmark() mirror.Bookmark { return t.bookmark }
func (t *targetTable) sqlName() string           { return quote(t.name.Schema, t.name.Name) }

// exec runs a statement whose arguments are quoted names and other SQL, and never values.
func (t *targetTable) exec(ctx context.Context, format string, args ...any) error {
	_, err := t.count(ctx, format, args...)
	return err
}

// count is exec, and returns how many rows the statement changed. With no parameters, it is not kept as a prepared statement.
func (t *targetTable) count(ctx context.Context, format string, args ...any) (int64, error) {
	tag, err := t.tx.Exec(ctx, fmt.Sprintf(format, args...))
	return tag.RowsAffected(), err
}

// Apply implements [mirror.Table].
func (t *targetTable) Apply(ctx context.Context, rows mirror.Rows) (mirror.Counts, error) {
	return t.merge(ctx, rows, "DELETE FROM %s t USING "+staged+" s WHERE s.deleted AND %s")
}

// Replace implements [mirror.Table].
func (t *targetTable) Replace(ctx context.Context, rows mirror.Rows) (counts mirror.Counts, err error) {
	if !t.isEmpty {
		return t.merge(ctx, rows, "DELETE FROM %s t WHERE NOT EXISTS (SELECT FROM "+staged+" s WHERE %s)")
	}
	counts.Deleted = t.emptied
	counts.Written, err = t.copyIn(ctx, fmt.Sprintf("%s (%s)", t.sqlName(), commas(t.columns)), rows, false)
	if err == nil && t.lacksKey {
		err = t.exec(ctx, "ALTER TABLE %s ADD PRIMARY KEY (%s)", t.sqlName(), commas(t.key))
	}
	return counts, err
}

// staged is where rows wait to be compared with a table's. Its columns are c0, c1 and so on, and then deleted.
const staged = "pg_temp.sealfeed_rows"

// merge stages rows, deletes by a statement that takes the table and the test for equal keys, and writes the rows that differ.
func (t *targetTable) merge(ctx context.Context, rows mirror.Rows, deletion string) (counts mirror.Counts, err error) {
	var definitions, own, theirs, assignments, sameKey []string
	for i, name := range t.columns {
		definitions = append(definitions, fmt.Sprint("c", i, " ", sqlType(t.layout.Columns[i].Type)))
		own, theirs = append(own, "t."+name), append(theirs, fmt.Sprint("s.c", i))
		assignments = append(assignments, name+" = excluded."+name)
	}
	for _, i := range t.layout.Key {
		sameKey = append(sameKey, own[i]+" = "+theirs[i])
	}
	join := strings.Join(sameKey, " AND ")
	if err := t.exec(ctx, "CREATE TABLE %s (%s, deleted bool)", staged, commas(definitions)); err != nil {
		return counts, err
	}
	if _, err := t.copyIn(ctx, staged, rows, true); err != nil {
		return counts, err
	}
	if err := t.exec(ctx, "ANALYZE %s (deleted)", staged); err != nil {
		return counts, err
	}
	if counts.Deleted, err = t.count(ctx, deletion, t.sqlName(), join); err != nil {
		return counts, err
	}
	// Rows are compared as text, in which 1.0 is not 1.00.
	counts.Written, err = t.count(ctx, `
		INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s s
		WHERE NOT s.deleted AND NOT EXISTS (SELECT FROM %[1]s t WHERE %[5]s AND ROW(%[6]s)::text = ROW(%[3]s)::text)
		ON CONFLICT (%[7]s) DO UPDATE SET %[8]s`,
		t.sqlName(), commas(t.columns), commas(theirs), staged, join, commas(own), commas(t.key), commas(assignments))
	if err != nil {
		return counts, err
	}
	return counts, t.exec(ctx, "DROP TABLE %s", staged)
}

// Save implements [mirror.Table].
func (t *targetTable) Save(ctx context.Context, bookmark mirror.Bookmark) error {
	text, err := json.Marshal(bookmark)
	if err == nil {
		_, err = t.tx.Exec(ctx, `
			INSERT INTO `+bookmarks+` VALUES ($1::text::regclass, $2, $3::text::jsonb)
			ON CONFLICT (relation) DO UPDATE SET feed = excluded.feed, position = excluded.position`, t.sqlName(), t.feed, string(text))
	}
	return err
}
