package mirror

import (
	"context"
	"crypto/sha256"
	"maps"
	"slices"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
)

// Problem is how a feed differs from its table.
type Problem string

// The problems.
const (
	Missing   Problem = "missing"   // the feed lacks the row
	Extra     Problem = "extra"     // the table lacks the row
	Different Problem = "different" // they have other values
)

// Differ hears of a key on which a table and its feed disagree, with the table's value if it has one. It may keep both.
type Differ func(key string, value []byte, problem Problem) error

// digest tells a row's content from any other.
type digest [16]byte

// keyOverhead is about what a key takes in a map, beside its own bytes.
const keyOverhead = 80

// DefaultCompareBytes is the memory in which a [Comparison] holds a feed's keys.
const DefaultCompareBytes = 48 << 20

// Comparison finds the rows in which a table differs from a feed. If the feed's keys do not fit in memory, they and the table's
// rows are spread over parts of a temporary file by their hashes, and the parts are compared one by one.
type Comparison struct {
	// Highest is the highest version among the feed's winners, tombstones included.
	Highest int64

	present    map[string]digest
	keys, rows *spill // nil while all is in memory
}

// Compare reads the feed's keys, and holds about so many bytes of them at once. Close the result.
func (f *Feed) Compare(ctx context.Context, memory int) (*Comparison, error) {
	c := &Comparison{present: map[string]digest{}}
	if err := c.read(ctx, f, memory); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Comparison) read(ctx context.Context, f *Feed, memory int) error {
	held := 0
	for winner, err := range f.Winners(ctx) {
		if err != nil {
			return err
		}
		c.Highest = max(c.Highest, winner.Version)
		switch {
		case winner.Form == api.Tombstone:
		case c.keys != nil:
			err = c.keys.add(winner.Key, winner.SHA256[:len(digest{})])
		default:
			c.present[strings.Clone(winner.Key)] = digest(winner.SHA256)
			if held += len(winner.Key) + keyOverhead; held > memory {
				err = c.moveToDisk(ctx, f)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// moveToDisk makes parts that each have at most as many keys as have filled the memory.
func (c *Comparison) moveToDisk(ctx context.Context, f *Feed) error {
	info, err := f.Describe(ctx)
	if err != nil {
		return err
	}
	parts := int(info.Records)/len(c.present) + 1
	c.keys, c.rows = newSpill(parts), newSpill(parts)
	for key, sum := range c.present {
		if err := c.keys.add(key, sum[:]); err != nil {
			return err
		}
	}
	clear(c.present)
	return nil
}

// Add takes one of the table's rows. A nil value stands for one that no record can hold. Differ may hear of the row now, or at the end.
func (c *Comparison) Add(key string, value []byte, differ Differ) error {
	if c.rows != nil {
		return c.rows.add(key, value)
	}
	return c.compare(key, value, differ)
}

func (c *Comparison) compare(key string, value []byte, differ Differ) error {
	stored, isPresent := c.present[key]
	if !isPresent {
		return differ(key, value, Missing)
	}
	delete(c.present, key)
	if sum := sha256.Sum256(value); value == nil || stored != digest(sum[:]) {
		return differ(key, value, Different)
	}
	return nil
}

// Finish tells differ of all that it has not heard of yet.
func (c *Comparison) Finish(differ Differ) error {
	if c.keys == nil {
		return c.reportExtra(differ)
	}
	for part := range c.keys.parts {
		err := c.keys.each(part, func(key string, sum []byte) error {
			c.present[key] = digest(sum)
			return nil
		})
		if err != nil {
			return err
		}
		if err := c.rows.each(part, func(key string, value []byte) error { return c.compare(key, value, differ) }); err != nil {
			return err
		}
		if err := c.reportExtra(differ); err != nil {
			return err
		}
	}
	return nil
}

func (c *Comparison) reportExtra(differ Differ) error {
	for _, key := range slices.Sorted(maps.Keys(c.present)) {
		if err := differ(key, nil, Extra); err != nil {
			return err
		}
	}
	clear(c.present)
	return nil
}

// Close removes the temporary files.
func (c *Comparison) Close() {
	if c.keys != nil {
		c.keys.close()
		c.rows.close()
	}
}
