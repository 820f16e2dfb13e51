package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// Floor says what has left a feed's log. Everything through Trimmed is gone. Of the commits from
// there through Log, only what compaction kept is left, in packs of their own.
type Floor struct {
	Gen     int64                 `json:"gen,omitzero"` // moves whenever records leave
	Trimmed record.CommitBoundary `json:"trimmed,omitzero"`
	Log     record.CommitBoundary `json:"log,omitzero"`
	Kept    Kept                  `json:"kept,omitzero"`

	Wanted api.CommitNum `json:"wanted,omitzero"` // a user asked for compaction through here
	Plan   Plan          `json:"plan,omitzero"`

	Erased Erased `json:"erased,omitzero"`
}

// Kept is what one compaction kept.
type Kept struct {
	ID      int64         `json:"id"` // the Compaction of its packs; 0 for none
	Records int64         `json:"records"`
	Bytes   int64         `json:"bytes"`
	At      record.Micros `json:"at"` // when it began
}

// Plan is a compaction under way, whose packs are in the manifest but not yet read.
type Plan struct {
	Kept    Kept                  `json:"kept"`
	Through record.CommitBoundary `json:"through"`
	Next    api.Offset            `json:"next"` // where its packs end so far
}

// Blob names an object in the pack format.
type Blob struct {
	Object string `json:"object"`
	Size   int64  `json:"size"`
	Tail   int64  `json:"tail"` // the length of its directory and footer

	// Inline is the bytes of a pack that is kept in its own item. No object then has the name.
	Inline string `json:"-"`
}

// Pack is a feed's reference to a pack. The object may hold more than [Lo, Hi), if the feed is a fork.
type Pack struct {
	Blob
	Lo         api.Offset            `json:"lo"`
	Hi         api.Offset            `json:"hi"`
	Compaction int64                 `json:"compaction,omitzero"` // 0 for a pack of the log
	Base       record.CommitBoundary `json:"base,omitzero"`       // what the object's commit boundaries are relative to
	End        record.CommitBoundary `json:"end"`                 // of the last commit that has records here
	Erased     int64                 `json:"erased,omitzero"`     // the feed's Erased.Rev when records here were last erased

	// Of the whole object.
	Commits     int           `json:"commits"`
	Records     int64         `json:"records"`
	Bytes       int64         `json:"bytes"`
	FirstStream api.StreamNum `json:"first_stream"` // the lowest
	LastStream  api.StreamNum `json:"last_stream"`  // the highest
}

// Run is the sorted runs of several packs of the log, merged, so that a lookup has fewer to ask.
// It adds nothing to what the packs say, and stays true whatever becomes of them.
type Run struct {
	Lo      api.Offset `json:"lo"`
	Hi      api.Offset `json:"hi"`
	Shards  [2][]Shard `json:"shards"`           // by key and by digest, each in order
	Pending int        `json:"pending,omitzero"` // how many of the two are not written to their end yet
}

// Shard is a pack that holds nothing but a stretch of one run.
type Shard struct {
	Blob
	First    []byte      `json:"first"` // the first and last keys
	Last     []byte      `json:"last"`
	LastRank record.Rank `json:"last_rank"`
}

// Manifest is the packs and merged runs that a feed references, each list in order of Lo.
type Manifest struct {
	Log  []Pack
	Kept []Pack // of any compactions, by Compaction first
	Runs []Run
}

const (
	sortKept = "kept/"
	sortLog  = "log/"
	sortRun  = "run/"
)

func manifestPartition(id FeedID) string { return "layout/" + string(id) }

func (p Pack) key(id FeedID) storage.Key {
	if p.Compaction != 0 {
		return storage.Key{Partition: manifestPartition(id), Sort: sortKept + sortable(p.Compaction) + "/" + sortable(p.Lo)}
	}
	return storage.Key{Partition: manifestPartition(id), Sort: sortLog + sortable(p.Lo)}
}

func (r Run) key(id FeedID) storage.Key {
	return storage.Key{Partition: manifestPartition(id), Sort: sortRun + sortable(r.Lo) + "/" + sortable(r.Hi)}
}

func (p Pack) put(id FeedID) storage.Write {
	w := put(p.key(id), p)
	if p.Inline != "" {
		w.Set = append(w.Set, storage.Bytes(attrData, []byte(p.Inline)))
	}
	return w
}

func readPack(item storage.Item) (Pack, error) {
	p, err := document[Pack](item)
	p.Inline = string(item.Attr(attrData).Bytes)
	return p, err
}

// Manifest reads all that a feed references. It is not a snapshot: if maintenance runs meanwhile, packs may be
// missing or overlap. What the feed referenced throughout is there.
func (c *Catalog) Manifest(ctx context.Context, id FeedID) (Manifest, error) {
	items, err := c.query(ctx, storage.Query{Partition: manifestPartition(id)})
	if err != nil {
		return Manifest{}, err
	}
	var manifest Manifest
	for _, item := range items {
		switch {
		case strings.HasPrefix(item.Sort, sortLog):
			err = appendItem(&manifest.Log, item, readPack)
		case strings.HasPrefix(item.Sort, sortKept):
			err = appendItem(&manifest.Kept, item, readPack)
		case strings.HasPrefix(item.Sort, sortRun):
			err = appendItem(&manifest.Runs, item, document[Run])
		default:
			err = frame.Unreadable(itemName(item.Key), fmt.Errorf("it is a kind of item %w", format.ErrNewer))
		}
		if err != nil {
			return Manifest{}, err
		}
	}
	return manifest, nil
}

func appendItem[T any](list *[]T, item storage.Item, read func(storage.Item) (T, error)) error {
	value, err := read(item)
	*list = append(*list, value)
	return err
}

// LogFrom reads the log's packs that start at that offset or later.
func (c *Catalog) LogFrom(ctx context.Context, id FeedID, from api.Offset) ([]Pack, error) {
	q := storage.Query{Partition: manifestPartition(id), From: sortLog + sortable(from), To: sortLog + "~"}
	return queryAs(ctx, c, q, readPack)
}

// Parts is some packs and runs.
type Parts struct {
	Packs []Pack
	Runs  []Run
}

// MaxParts is how many parts one change may add and drop in all: a transaction's worth, with room to spare.
const MaxParts = 91

// Parts returns all of the manifest.
func (l Manifest) Parts() Parts { return Parts{Packs: slices.Concat(l.Kept, l.Log), Runs: l.Runs} }

// Len is how many parts there are.
func (p Parts) Len() int { return len(p.Packs) + len(p.Runs) }

// Batches splits the parts into lots that fit a transaction. A run's item may be large, so it goes alone.
func (p Parts) Batches() []Parts {
	var batches []Parts
	for packs := range slices.Chunk(p.Packs, MaxParts) {
		batches = append(batches, Parts{Packs: packs})
	}
	for runs := range slices.Chunk(p.Runs, 1) {
		batches = append(batches, Parts{Runs: runs})
	}
	return batches
}

// Objects returns the name of every object of the parts. An inline pack has none.
func (p Parts) Objects() []string {
	var names []string
	for _, pack := range p.Packs {
		if pack.Inline == "" {
			names = append(names, pack.Object)
		}
	}
	for _, run := range p.Runs {
		for _, shard := range slices.Concat(run.Shards[:]...) {
			names = append(names, shard.Object)
		}
	}
	return names
}

func (p Parts) puts(id FeedID) []storage.Write {
	var writes []storage.Write
	for _, pack := range p.Packs {
		writes = append(writes, pack.put(id))
	}
	for _, run := range p.Runs {
		writes = append(writes, put(run.key(id), run))
	}
	return writes
}

// Without returns the names of the parts' objects that others do not have too.
func (p Parts) Without(others Parts) []string {
	staying := others.Objects()
	return slices.DeleteFunc(p.Objects(), func(name string) bool { return slices.Contains(staying, name) })
}

// replace returns the writes that put add in the place of drop, and store the task that collects what leaves.
func replace(id FeedID, drop, add Parts, collect Task) []storage.Write {
	writes := add.puts(id)
	added := len(writes)
	for _, old := range drop.puts(id) {
		if !slices.ContainsFunc(writes[:added], func(w storage.Write) bool { return w.Key == old.Key }) {
			writes = append(writes, remove(old.Key))
		}
	}
	if len(collect.Objects) > 0 {
		writes = append(writes, collect.put())
	}
	return writes
}

// ManifestEdit is one step of maintenance.
type ManifestEdit struct {
	Floor     Floor // as it is to be
	Add, Drop Parts
	Epoch     Epoch    // of the new objects in Add
	Collect   Task     // for the objects that leave
	Maintain  Task     // stored if the floor changes
	Erasure   *Erasure // if it is a step of one
}

// EditManifest is the commit point of all maintenance. It is refused if any other step has been taken
// since f was read, so steps need not be safe to combine. Commits may have come in between.
func (c *Catalog) EditManifest(ctx context.Context, f *Feed, edit ManifestEdit) error {
	feed := f.update(storage.Is(storage.Int(attrManifestRev, f.ManifestRev)))
	feed.Set = []storage.Attr{encode(attrFloor, edit.Floor), storage.Int(attrManifestRev, f.ManifestRev+1)}
	if edit.Add.Len() > 0 {
		feed.If = append(feed.If, storage.AtMost(attrEpoch, int64(edit.Epoch)))
	}
	if edit.Floor.Gen != f.Floor.Gen {
		feed.If = append(feed.If, storage.Is(storage.Int(attrHoldRev, f.HoldRev)))
	}
	writes := replace(f.ID, edit.Drop, edit.Add, edit.Collect)
	for i := range writes {
		if writes[i].Op == storage.Delete { // The caller's query may have lagged behind the step before.
			writes[i].If = []storage.Cond{storage.Exists()}
		}
	}
	writes = append([]storage.Write{feed}, writes...)
	if edit.Erasure != nil {
		writes = append(writes, edit.Erasure.guard())
	}
	if edit.Floor != f.Floor { // A new floor or plan leaves work, which must outlive the caller.
		writes = append(writes, edit.Maintain.put())
	}
	return c.transact(ctx, writes...)
}

// DropFromManifest removes parts from the manifest of a feed that is gone, and stores the task that collects their objects.
func (c *Catalog) DropFromManifest(ctx context.Context, id FeedID, parts Parts, collect Task) error {
	return c.transact(ctx, replace(id, parts, Parts{}, collect)...)
}
