package local

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"go.etcd.io/bbolt"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/rules"
)

const (
	inlineBytes = 4 << 10
	timeBytes   = 8
)

// inlineBlobs keeps small, short-lived objects in the table's database, and the rest in files. A
// file costs an inode and a sync of its own, while any number of these share the table's next sync.
//
// An inline object's key is its name. Its value is the time of its Put, in Unix microseconds
// (8 bytes, big-endian), and then its bytes. A file of the same name hides it.
type inlineBlobs struct {
	files      *blobs
	table      *table
	shortLived func(name string) bool
}

func isWAL(name string) bool { return strings.Contains(name, "/wal/") }

// objectChange stores an inline object, or deletes it if value is nil.
type objectChange struct {
	name, value []byte
}

func (c objectChange) apply(objects *bbolt.Bucket) (changed bool, err error) {
	if c.value != nil {
		return true, objects.Put(c.name, c.value)
	}
	return objects.Get(c.name) != nil, objects.Delete(c.name)
}

func (b inlineBlobs) Put(ctx context.Context, name string, data []byte) error {
	if isWAL(name) {
		if err := b.table.reserve.admitAppend(); err != nil {
			return err
		}
	}
	if len(data) > inlineBytes || !b.shortLived(name) {
		err := b.files.Put(ctx, name, data)
		if isWAL(name) { // A large pack may fail to fit while appends still do.
			b.table.reserve.note(err)
		}
		return err
	}
	if err := cmp.Or(rules.CheckObjectName(name), ctx.Err()); err != nil {
		return err
	}
	value := append(binary.BigEndian.AppendUint64(nil, uint64(b.table.clock.Now().UnixMicro())), data...)
	if err := b.table.submit(&request{objects: []objectChange{{[]byte(name), value}}}); err != nil {
		return fmt.Errorf("put object %s: %w", name, err)
	}
	if _, err := os.Lstat(b.files.path(name)); isAbsent(err) {
		return nil
	}
	return b.files.Delete(ctx, []string{name})
}

func (b inlineBlobs) Get(ctx context.Context, name string, offset, length int64) ([]byte, error) {
	data, missing := b.files.Get(ctx, name, offset, length)
	if !errors.Is(missing, storage.ErrNotFound) || !b.shortLived(name) {
		return data, missing
	}
	err := b.table.view(func(db buckets) error {
		value := db.objects.Get([]byte(name))
		if len(value) < timeBytes {
			return missing
		}
		start, end := rules.Clip(int64(len(value)-timeBytes), offset, length)
		data = bytes.Clone(value[timeBytes:][start:end])
		return nil
	})
	return data, err
}

func (b inlineBlobs) List(ctx context.Context, prefix, after string) ([]storage.Object, error) {
	listed, err := b.files.List(ctx, prefix, after)
	if err != nil {
		return nil, err
	}
	err = b.table.view(func(db buckets) error {
		cursor, most := db.objects.Cursor(), len(listed)+storage.MaxListObjects
		name, value := cursor.Seek([]byte(max(prefix, after+"\x00")))
		for ; bytes.HasPrefix(name, []byte(prefix)) && len(listed) < most; name, value = cursor.Next() {
			modified := time.UnixMicro(int64(binary.BigEndian.Uint64(value)))
			listed = append(listed, storage.Object{Name: string(name), Size: int64(len(value) - timeBytes), Modified: modified})
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("list objects under %s: %w", prefix, err)
	}
	slices.SortStableFunc(listed, func(a, b storage.Object) int { return strings.Compare(a.Name, b.Name) })
	listed = slices.CompactFunc(listed, func(a, b storage.Object) bool { return a.Name == b.Name })
	return listed[:min(len(listed), storage.MaxListObjects)], nil
}

// Delete takes the files last, so that it never uncovers an older object.
func (b inlineBlobs) Delete(ctx context.Context, names []string) error {
	if err := cmp.Or(rules.CheckObjectNames(names), ctx.Err()); err != nil {
		return err
	}
	var r request
	for _, name := range names {
		if b.shortLived(name) {
			r.objects = append(r.objects, objectChange{name: []byte(name)})
		}
	}
	if len(r.objects) > 0 {
		if err := b.table.submit(&r); err != nil {
			return fmt.Errorf("delete objects: %w", err)
		}
	}
	return b.files.Delete(ctx, names)
}
