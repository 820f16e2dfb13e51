package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/zeebo/xxh3"

	"github.com/sealfeed/sealfeed/shared/api"
)

// An update leaves out each large ("TOASTed") column that it did not change. Its value is then taken from the connector's
// own record of the row's previous change. To tell that from what anyone else has written, a large record is signed: a
// header has a hash of its key, version and value, which no longer matches if the record is appended again with a change.
const (
	largeRow        = 1024 // PostgreSQL moves columns out of a row at about 2,000 bytes.
	signatureHeader = "sealfeed-postgres"
	signatureBytes  = len(signatureHeader) + 16
)

func signature(r *api.Record) string {
	return fmt.Sprintf("%016x", xxh3.HashSeed(r.Value, xxh3.HashStringSeed(r.Key, uint64(r.Version))))
}

func sign(r *api.Record) { r.Headers = map[string]string{signatureHeader: signature(r)} }

// fill sets the columns that an update left out. It returns false if they cannot be known, because the connector has
// no record of the row and PostgreSQL no longer has it under this key.
func (a *applier) fill(ctx context.Context, f *follower, t *tuple, unchanged []int, previousKey string) (exists bool, err error) {
	previous, err := a.ownValue(ctx, f, previousKey)
	if err != nil {
		return false, err
	}
	members := (&api.KeyValue{Form: api.JSON, Value: previous}).Members()
	if slices.ContainsFunc(unchanged, func(i int) bool { return members[f.layout.columns[i].Name] == nil }) {
		if members, err = a.readRow(ctx, f, t.texts); isLasting(err) {
			return false, errUnfit
		} else if err != nil {
			return false, err
		}
		t.approximate = true
	}
	if members == nil {
		a.noticef("The row of %s with the key %.200q is deleted from the feed a little early: it has left the table, "+
			"and its large columns are no longer known.", f.name, f.layout.keyOf(t.texts))
		return false, nil
	}
	t.filled = map[int]jsontext.Value{}
	for _, i := range unchanged {
		t.filled[i] = members[f.layout.columns[i].Name]
	}
	return true, nil
}

// ownValue returns the value that the connector last wrote for a key, or nil if that is not known for certain.
func (a *applier) ownValue(ctx context.Context, f *follower, key string) ([]byte, error) {
	if i, ok := f.buffer.index[key]; ok {
		if r := f.buffer.rows[i]; !r.approximate && f.next.version(a.commit.LSN) >= f.next.FillFrom {
			return r.value, nil
		}
		return nil, nil
	}
	var record api.Record
	if f.keyHashes.Contains(keyHash(key)) {
		record = f.large[key]
	} else if storableKey(key) {
		var err error
		if record, err = f.feed.Latest(ctx, key, api.Head); err != nil && !errors.Is(err, api.ErrKeyNotFound) {
			return nil, err
		}
	}
	if record.Headers[signatureHeader] != signature(&record) || record.Version < f.next.FillFrom {
		return nil, nil
	}
	return record.Value, nil
}

// readRow returns the JSON of each column of a row as PostgreSQL has it now, or nil if there is no such row.
func (a *applier) readRow(ctx context.Context, f *follower, texts [][]byte) (map[string]jsontext.Value, error) {
	if f.outdated || f.table == nil { // What it has now may not fit the feed.
		return nil, errUnfit
	}
	if err := a.awaitVisible(ctx); err != nil {
		return nil, err
	}
	var conditions []string
	var values [][]byte
	var types []uint32
	for n, i := range f.layout.key {
		c := f.layout.columns[i]
		conditions = append(conditions, fmt.Sprintf("%s = $%d", quote(c.Name), n+1))
		values, types = append(values, texts[i]), append(types, c.TypeOID)
	}
	query := "SELECT * FROM " + f.table.only() + " WHERE " + strings.Join(conditions, " AND ")
	result := a.db.PgConn().ExecParams(ctx, query, values, types, nil, nil).Read()
	if result.Err != nil {
		return nil, fmt.Errorf("read a row of %s: %w", f.name, result.Err)
	}
	if len(result.Rows) == 0 {
		return nil, nil
	}
	return a.rowMembers(ctx, f.layout, result.FieldDescriptions, result.Rows[0])
}

// rowMembers refuses a row that no longer has the layout's columns.
func (a *applier) rowMembers(
	ctx context.Context, l *layout, fields []pgconn.FieldDescription, texts [][]byte,
) (map[string]jsontext.Value, error) {
	members := map[string]jsontext.Value{}
	for _, c := range l.columns {
		i := slices.IndexFunc(fields, func(field pgconn.FieldDescription) bool { return field.Name == c.Name })
		if i < 0 {
			return nil, errUnfit
		}
		kind, err := a.types.get(ctx, fields[i].DataTypeOID)
		if err != nil {
			return nil, err
		}
		if kind.oid != c.kind.oid { // A query gives a domain's base type.
			return nil, errUnfit
		}
		members[c.Name] = kind.appendJSON(nil, texts[i])
	}
	return members, nil
}

// awaitVisible waits until queries see the transaction that is arriving. It is streamed as soon as its commit is in the
// WAL, but is visible only once it has released its locks, which may wait for a synchronous standby.
func (a *applier) awaitVisible(ctx context.Context) error {
	for tries := 0; !a.visible; tries++ {
		if tries == 3000 {
			return fmt.Errorf("the transaction at %s has committed, but is not visible yet", a.commit.LSN)
		}
		if tries > 0 {
			time.Sleep(10 * time.Millisecond)
		}
		err := a.db.QueryRow(ctx, `SELECT NOT EXISTS (SELECT FROM pg_locks WHERE transactionid::text = $1 AND mode = 'ExclusiveLock')`,
			fmt.Sprint(a.xids[len(a.xids)-1])).Scan(&a.visible)
		if err != nil {
			return err
		}
	}
	return nil
}
