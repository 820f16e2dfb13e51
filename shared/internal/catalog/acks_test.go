package catalog

import (
	"slices"
	"testing"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/testing/memstore"
)

// Each round leaves one range in a chunk of its own, until there are no slots left and all are cut afresh.
func TestAcksSurviveRunningOutOfChunks(t *testing.T) {
	backend := memstore.New(memstore.NewClock(), memstore.NewRand(1))
	c, ctx, f := New(backend.Table), t.Context(), &Feed{Identity: Identity{Name: "f", ID: "id"}}
	s := &Subscription{Name: "s", ID: "first", Feed: f.Identity}
	if err := c.CreateFeed(ctx, f); err != nil {
		t.Fatal(err)
	}
	if err := c.CreateSubscription(ctx, f, s); err != nil {
		t.Fatal(err)
	}
	others, most := len(backend.Table.Items()), 0
	store := func(acks []api.OffsetRange) {
		next := *s
		next.Acks = acks
		err := c.ChangeSubscription(ctx, SubscriptionChange{Old: s, Next: &next, ID: NewID(storage.SystemRand{}), Hold: f})
		if err == nil {
			s, err = c.Subscription(ctx, "s")
		}
		if err != nil || !slices.Equal(s.Acks, acks) || len(backend.Table.Items()) != others+len(s.Chunks) {
			t.Fatalf("stored %d ranges, and read %d in %d items: %v", len(acks), len(s.Acks), len(backend.Table.Items())-others, err)
		}
		most = max(most, len(s.Chunks))
	}
	var offset api.Offset
	for range chunkSlots / 2 {
		acks := slices.Clone(s.Acks)
		for range 3 * chunkRanges {
			acks, offset = append(acks, api.OffsetRange{offset, offset + 1}), offset+3
		}
		store(acks)
		store(slices.DeleteFunc(slices.Clone(acks), func(r api.OffsetRange) bool { return r[0]%(3*chunkRanges/2) != 0 }))
	}
	if most < chunkSlots-2 || len(s.Chunks) >= most {
		t.Errorf("there were %d chunks at most, and %d are left", most, len(s.Chunks))
	}
}
