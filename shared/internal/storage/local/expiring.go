package local

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
	"strings"

	"go.etcd.io/bbolt"

	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/rules"
)

// sweepExtra is how many more chunks a commit looks at for expired items than it may rewrite.
const sweepExtra = 64

// expiring holds the items that have a time to live, in chunks. Each commit to a feed leaves one or two
// such items for a day, so they are most of a busy table, and they are much alike.
type expiring struct {
	bucket *bbolt.Bucket
	now    int64 // Unix seconds; a chunk that is written leaves out what has expired
	effort frame.Effort
}

func partitionPrefix(partition string) []byte { return encodeKey(storage.Key{Partition: partition}) }

// seek returns the first chunk of key's partition that ends at key or later, or nil.
func (x expiring) seek(key storage.Key) (*chunk, error) {
	stored := encodeKey(key)
	if err := checkSeek(x.bucket, stored); err != nil {
		return nil, err
	}
	found, value := x.bucket.Cursor().Seek(stored)
	if !bytes.HasPrefix(found, partitionPrefix(key.Partition)) {
		return nil, nil
	}
	return decodeChunk(found, value)
}

func (x expiring) load(key storage.Key) (*storage.Item, error) {
	c, err := x.seek(key)
	if err != nil || c == nil {
		return nil, err
	}
	i, found := c.find(key.Sort)
	if !found {
		return nil, nil
	}
	item, err := c.item(i)
	return &item, err
}

// scan yields the items of start's partition, from start on.
func (x expiring) scan(start storage.Key) iter.Seq2[storage.Item, error] {
	return func(yield func(storage.Item, error) bool) {
		for next := start; ; {
			c, err := x.seek(next)
			if err != nil {
				yield(storage.Item{}, err)
			}
			if c == nil {
				return
			}
			for i, _ := c.find(next.Sort); i < len(c.entries); i++ {
				if !yield(c.item(i)) {
					return
				}
			}
			next.Sort = c.last() + "\x00"
		}
	}
}

// chunkFor returns the chunk in which key belongs, and whether that is for want of any that reaches it. It is a new one if the
// partition has none.
func (x expiring) chunkFor(key storage.Key) (_ *chunk, isBeyond bool, _ error) {
	c, err := x.seek(key)
	if err != nil || c != nil {
		return c, false, err
	}
	cursor := x.bucket.Cursor()
	cursor.Seek(encodeKey(key))
	if last, value := cursor.Prev(); bytes.HasPrefix(last, partitionPrefix(key.Partition)) {
		c, err = decodeChunk(last, value)
		return c, true, err
	}
	return &chunk{partition: key.Partition}, true, nil
}

// put stores some items, and writes each chunk that they go into once.
func (x expiring) put(items []*storage.Item) error {
	slices.SortFunc(items, func(a, b *storage.Item) int {
		return cmp.Or(strings.Compare(a.Partition, b.Partition), strings.Compare(a.Sort, b.Sort))
	})
	for len(items) > 0 {
		c, isBeyond, err := x.chunkFor(items[0].Key)
		if err != nil {
			return err
		}
		for ; len(items) > 0 && items[0].Partition == c.partition && (isBeyond || items[0].Sort <= c.last()); items = items[1:] {
			c.put(entry{sort: items[0].Sort, expires: rules.Expiry(items[0]), attrs: appendAttrs(nil, items[0].Attrs)})
		}
		if isBeyond {
			err = x.extend(c)
		} else {
			err = x.replace(c)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// extend is replace for a partition's last chunk. Keys that come in order leave full chunks behind them, and only those are worth
// compressing well.
func (x expiring) extend(c *chunk) error {
	entries, err := x.take(c)
	for err == nil && !fitsChunk(entries) {
		full := min(len(entries)-1, chunkEntries)
		for !fitsChunk(entries[:full]) {
			full--
		}
		entries, err = entries[full:], x.write(c.partition, entries[:full])
	}
	if x.effort = frame.Quick; err != nil {
		return err
	}
	return x.write(c.partition, entries)
}

func (x expiring) delete(key storage.Key) error {
	c, err := x.seek(key)
	if err != nil || c == nil {
		return err
	}
	c.entries = slices.DeleteFunc(c.entries, func(e entry) bool { return e.sort == key.Sort })
	return x.replace(c)
}

// replace stores a chunk whose entries have changed.
func (x expiring) replace(c *chunk) error {
	entries, err := x.take(c)
	if err != nil {
		return err
	}
	return x.write(c.partition, entries)
}

// take deletes a chunk, and returns its entries that have not expired.
func (x expiring) take(c *chunk) (_ []entry, err error) {
	if c.key != nil {
		err = x.bucket.Delete(c.key)
	}
	return slices.DeleteFunc(c.entries, func(e entry) bool { return e.expires <= x.now }), err
}

// write stores entries in as many chunks as they need.
func (x expiring) write(partition string, entries []entry) error {
	if len(entries) == 0 {
		return nil
	}
	if fitsChunk(entries) {
		key := encodeKey(storage.Key{Partition: partition, Sort: entries[len(entries)-1].sort})
		return x.bucket.Put(key, encodeChunk(key, entries, x.effort))
	}
	half := len(entries) / 2
	if err := x.write(partition, entries[:half]); err != nil {
		return err
	}
	return x.write(partition, entries[half:])
}

// sweep deletes the expired items of up to most chunks, starting at the key from. It returns where the
// next sweep should start, which is nil once it has reached the end.
func (x expiring) sweep(from []byte, most int) (next []byte, err error) {
	var due []*chunk
	cursor := x.bucket.Cursor()
	key, value := cursor.Seek(from)
	for seen := 0; key != nil && len(due) < most && seen < most+sweepExtra; seen++ {
		if earliestExpiry(value) <= x.now {
			// A damaged chunk is left for its readers to report, so that it does not fail every write.
			if c, err := decodeChunk(key, value); err == nil {
				due = append(due, c)
			}
		}
		key, value = cursor.Next()
	}
	next = bytes.Clone(key)
	for _, c := range due {
		if err := x.replace(c); err != nil {
			return nil, err
		}
	}
	return next, nil
}
