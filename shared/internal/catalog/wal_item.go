package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/rules"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// MaxTableWAL is the largest WAL object that costs less as an item, written and deleted, than in a bucket.
const MaxTableWAL = 4000

const (
	tableSuffix     = ".t" // ends the name of a WAL object that is an item
	attrData        = "data"
	attrPutAt       = "at" // Unix microseconds
	parallelDeletes = 64
)

// TableBaseName returns the last part of the name of a WAL object that is kept in the table.
func TableBaseName(epoch Epoch, nonce string) string {
	return fmt.Sprintf("%d-%s%s", epoch, nonce, tableSuffix)
}

// Objects returns blobs in which a WAL object with a [TableBaseName] is an item of the table. So whoever
// reads, lists or deletes WAL objects need not know where each is.
func (c *Catalog) Objects(bucket storage.Blobs, clock storage.Clock) storage.Blobs {
	return objects{catalog: c, bucket: bucket, clock: clock}
}

type objects struct {
	catalog *Catalog
	bucket  storage.Blobs
	clock   storage.Clock
}

// cutWALPrefix returns the partition for the items under a feed's WALPrefix, and what follows that prefix.
func cutWALPrefix(name string) (key storage.Key, ok bool) {
	id, baseName, isWAL := strings.Cut(strings.TrimPrefix(name, "feeds/"), "/wal/")
	return storage.Key{Partition: "wal/" + id, Sort: baseName}, isWAL
}

func walKey(name string) (key storage.Key, inTable bool) {
	key, isWAL := cutWALPrefix(name)
	return key, isWAL && strings.HasSuffix(name, tableSuffix)
}

func (o objects) Put(ctx context.Context, name string, data []byte) error {
	key, inTable := walKey(name)
	if !inTable {
		return o.bucket.Put(ctx, name, data)
	}
	return o.catalog.apply(ctx, putObject(key, data, o.clock.Now()))
}

func putObject(key storage.Key, data []byte, now time.Time) storage.Write {
	attrs := []storage.Attr{storage.Bytes(attrData, data), storage.Int(attrPutAt, now.UnixMicro())}
	return storage.Write{Op: storage.Put, Key: key, Set: attrs}
}

// AttachWithAll is [Catalog.AttachBatch] in one transaction with the batch's idempotency records, and with its WAL object
// if that is an item.
func (c *Catalog) AttachWithAll(ctx context.Context, l AttachRequest, object []byte, ties []IdempotencyChange, now time.Time) error {
	writes := []storage.Write{l.write()}
	if key, inTable := walKey(l.Feed.ID.WALPrefix() + l.Batch.BaseName); inTable {
		writes = append(writes, putObject(key, object, now))
	}
	for _, tie := range ties {
		writes = append(writes, tie.New.put(l.Feed.ID, tie.Key, tie.Old))
	}
	return c.applyAll(ctx, writes)
}

func (o objects) Get(ctx context.Context, name string, offset, length int64) ([]byte, error) {
	key, inTable := walKey(name)
	if !inTable {
		return o.bucket.Get(ctx, name, offset, length)
	}
	item, err := o.catalog.get(ctx, key)
	if err != nil {
		return nil, err
	}
	if err := checkLevel(item); err != nil {
		return nil, err
	}
	data := item.Attr(attrData).Bytes
	start, end := rules.Clip(int64(len(data)), offset, length)
	return data[start:end], nil
}

func (o objects) List(ctx context.Context, prefix, after string) ([]storage.Object, error) {
	listed, err := o.bucket.List(ctx, prefix, after)
	key, isWAL := cutWALPrefix(prefix)
	if err != nil || !isWAL {
		return listed, err
	}
	q := storage.Query{Partition: key.Partition, After: strings.TrimPrefix(after, prefix), Limit: storage.MaxListObjects}
	items, err := o.catalog.query(ctx, q)
	if err != nil {
		return nil, err
	}
	var last string // of the bucket's page, beyond which it may have more
	if len(listed) > 0 {
		last = listed[len(listed)-1].Name
	}
	for _, item := range items {
		if name := prefix + item.Sort; last == "" || name < last {
			listed = append(listed, storage.Object{
				Name: name, Size: int64(len(item.Attr(attrData).Bytes)), Modified: time.UnixMicro(item.Attr(attrPutAt).Int),
			})
		}
	}
	slices.SortFunc(listed, func(a, b storage.Object) int { return strings.Compare(a.Name, b.Name) })
	return listed[:min(len(listed), storage.MaxListObjects)], nil
}

func (o objects) Delete(ctx context.Context, names []string) (err error) {
	var inBucket []string
	group := workgroup.New()
	group.SetLimit(parallelDeletes)
	for _, name := range names {
		if key, inTable := walKey(name); inTable {
			group.Go(func() error { return o.catalog.apply(ctx, remove(key)) })
		} else {
			inBucket = append(inBucket, name)
		}
	}
	if len(inBucket) > 0 {
		err = o.bucket.Delete(ctx, inBucket)
	}
	return errors.Join(err, group.Wait())
}
