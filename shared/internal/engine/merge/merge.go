// Package merge compares two feeds, or two commits of one, against what they last shared, and
// publishes on the left what is taken from the right.
package merge

import (
	"context"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/core"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/format/cursor"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// Merger previews and applies merges. It is safe for concurrent use.
type Merger struct {
	core.Services
	writer       *ingest.Writer
	rangeRecords int64
}

// New makes a merger that compares at most rangeRecords records of each side.
func New(services core.Services, writer *ingest.Writer, rangeRecords int64) *Merger {
	return &Merger{Services: services, writer: writer, rangeRecords: rangeRecords}
}

// Feeds returns the names of the feeds that a request names: the left, the right, and the base if it has one.
func Feeds(request api.MergeRequest) []string {
	var names []string
	for i, tip := range []string{request.Left, request.Right, request.Base} {
		if name, _, _ := strings.Cut(tip, "@"); i < 2 || tip != "" {
			names = append(names, name)
		}
	}
	return names
}

// side is a feed as of a commit.
type side struct {
	*view.View
	at        record.CommitBoundary
	ancestors []catalog.Ancestor // all of them, the parent first
	hasBase   bool               // it has taken in the whole of the base, by forking or by merging
}

func (s side) tip() catalog.Tip { return catalog.Tip{Name: s.Name, ID: s.ID, Commit: s.at.Commit} }

// trimmed reports whether the side may have lost records that it had at its commit.
func (s side) trimmed() bool { return s.at.Commit > 0 && s.Floor.Trimmed.Offset > 0 }

func label(t catalog.Tip) string { return fmt.Sprintf("%s@%d", t.Name, t.Commit) }

// comparison is the three sides of a merge.
type comparison struct {
	left, right, base side
	baseTip           catalog.Tip // the base by its own name; its side may be a fork that shares it
}

// shownBase names the base. One that is an ancestor goes by the side that shares it: the caller's token may not
// cover the ancestor, and its name may have passed to another feed.
func (c *comparison) shownBase() catalog.Tip {
	if c.baseTip.ID == c.left.ID || c.baseTip.ID == c.right.ID {
		return c.baseTip
	}
	return c.base.tip()
}

func (c *comparison) trimmed() bool { return c.left.trimmed() || c.right.trimmed() || c.base.trimmed() }

func (c *comparison) floors() [3]api.Offset {
	return [3]api.Offset{c.left.Floor.Trimmed.Offset, c.right.Floor.Trimmed.Offset, c.base.Floor.Trimmed.Offset}
}

func (c *comparison) erased() [3]int64 {
	return [3]int64{c.left.Floor.Erased.Rev, c.right.Floor.Erased.Rev, c.base.Floor.Erased.Rev}
}

// checkNotErasing refuses to write a merge that could copy records which are being erased.
func (c *comparison) checkNotErasing() error {
	if c.left.Floor.Erased.Running || c.right.Floor.Erased.Running || c.base.Floor.Erased.Running {
		return catalog.ErrErasing()
	}
	return nil
}

// compare finds a request's sides and calls use with them, again whenever maintenance overtakes one.
func (m *Merger) compare(ctx context.Context, request api.MergeRequest, use func(*comparison) error) error {
	if request.Left == "" || request.Right == "" {
		return api.ErrInvalidRequest.Withf(`a merge needs left and right, each "feed" or "feed@commit"`)
	}
	return m.withViews(ctx, Feeds(request), nil, func(views []*view.View) (err error) {
		var sides [3]side
		for i, tip := range []string{request.Left, request.Right, request.Base}[:len(views)] {
			if sides[i], err = m.resolve(ctx, views[i], tip); err != nil {
				return err
			}
		}
		c := &comparison{left: sides[0], right: sides[1], base: sides[2]}
		if request.Base != "" {
			err = m.relateBase(ctx, c)
		} else {
			err = m.findBase(ctx, c)
		}
		if err != nil {
			return err
		}
		return use(c)
	})
}

// withViews calls use with a view for each name. A feed that is named twice has one view.
func (m *Merger) withViews(ctx context.Context, names []string, views []*view.View, use func([]*view.View) error) error {
	if len(views) == len(names) {
		return use(views)
	}
	name := names[len(views)]
	with := func(v *view.View) error { return m.withViews(ctx, names, append(slices.Clip(views), v), use) }
	if i := slices.Index(names, name); i < len(views) {
		return with(views[i])
	}
	return m.Store.Read(ctx, name, with)
}

func (m *Merger) resolve(ctx context.Context, v *view.View, tip string) (side, error) {
	if err := v.RequireKeyed("a merge"); err != nil {
		return side{}, err
	}
	_, position, found := strings.Cut(tip, "@")
	if found && position == "" {
		return side{}, api.ErrInvalidRequest.Withf("%.200q has no commit after its @", tip)
	}
	ancestors, err := m.Catalog.Ancestors(ctx, v.Feed)
	s := side{View: v, ancestors: ancestors}
	if err != nil || position == "0" {
		return s, err // Nothing was there at the start, whatever has been trimmed since.
	}
	s.at, err = v.CommitAt(ctx, api.Position(position))
	return s, err
}

// Preview lists the keys whose content differs between two tips, and what a merge would take.
func (m *Merger) Preview(ctx context.Context, request api.MergeRequest, q api.ListQuery) (preview api.MergePreview, err error) {
	names := Feeds(request)
	scope := strings.Join(names, " ")
	var position cursor.ListPosition
	if q.After != "" {
		if position, err = cursor.ParseListPosition(q.After, cursor.KindMerge, scope, 4); err != nil {
			return preview, err
		}
		for i, tip := range []*string{&request.Left, &request.Right, &request.Base}[:len(names)] {
			_, asked, _ := strings.Cut(*tip, "@")
			fixed := catalog.Tip{Name: names[i], Commit: api.CommitNum(position.Numbers[i])}
			if err := cursor.CheckFixed("tip of "+fixed.Name, api.Position(asked), fixed.Commit); err != nil {
				return preview, err
			}
			*tip = label(fixed)
		}
	}
	err = m.compare(ctx, request, func(c *comparison) error {
		preview = api.MergePreview{
			Base: label(c.shownBase()), Left: label(c.left.tip()), Right: label(c.right.tip()), Changes: []api.MergeChange{}, Trimmed: c.trimmed(),
		}
		identity := int64(crc32.ChecksumIEEE(fmt.Append(nil, c.left.ID, c.right.ID, c.baseTip, c.floors())))
		if q.After != "" && position.Numbers[3] != identity {
			return api.ErrInvalidCursor.Withf("a feed of the merge has been trimmed, merged or replaced since the first page: start again")
		}
		budget := wire.NewPageBudget(q.Limit, 0, wire.ListEnvelope)
		err := m.changesByCell(ctx, c, position.Key, api.ConflictFail, func(ch *change) bool {
			entry := api.MergeChange{
				Key: string(ch.key), Base: view.State(ch.base), Left: view.State(ch.left), Right: view.State(ch.right),
				Take: ch.take, Conflict: ch.conflict, Columns: ch.columns,
			}
			const escaped = len(`\u0000`) // the most that a byte of a name becomes
			size := wire.KeyEntrySize(entry.Key, entry.Base, entry.Left, entry.Right) + escaped*len(strings.Join(ch.columns, ","))
			if !budget.Take(size) {
				numbers := []int64{int64(c.left.at.Commit), int64(c.right.at.Commit), int64(c.base.at.Commit), identity}
				preview.Next = cursor.ListPosition{
					Numbers: numbers, Key: []byte(preview.Changes[len(preview.Changes)-1].Key),
				}.Token(cursor.KindMerge, scope)
				return false
			}
			preview.Changes = append(preview.Changes, entry)
			return true
		})
		if err != nil {
			return err
		}
		return c.readFingerprints(ctx, preview.Changes)
	})
	return preview, err
}

func (c *comparison) readFingerprints(ctx context.Context, changes []api.MergeChange) error {
	var base, left, right []*api.KeyState
	for _, change := range changes {
		base, left, right = append(base, change.Base), append(left, change.Left), append(right, change.Right)
	}
	if err := c.base.ReadFingerprints(ctx, base); err != nil {
		return err
	}
	if err := c.left.ReadFingerprints(ctx, left); err != nil {
		return err
	}
	return c.right.ReadFingerprints(ctx, right)
}
