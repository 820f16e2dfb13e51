package storagetest

import (
	"context"
	"errors"
	"testing"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/testing/memstore"
)

func TestFaults(t *testing.T) {
	for name, c := range map[string]struct {
		fault   Fault
		failed  []int // of three additions
		applied int64
	}{
		"before":         {Before(ErrInjected).Nth(2).On(TableWrite), []int{1}, 2},
		"after":          {After(ErrInjected).Nth(3).On(Mutations...), []int{2}, 3},
		"twice":          {Twice().Naming("p s"), nil, 6},
		"another target": {Before(ErrInjected).Naming("q"), nil, 3},
	} {
		t.Run(name, func(t *testing.T) {
			backend := memstore.New(memstore.NewClock(), memstore.NewRand(1))
			table, key := Inject(backend.Ports(), c.fault).Table, storage.Key{Partition: "p", Sort: "s"}
			var failed []int
			for i := range 3 {
				_, _ = table.Get(t.Context(), key) // It must not count towards Nth.
				item, err := table.Write(t.Context(), storage.Write{Op: storage.Update, Key: key, Add: attrs{storage.Int("n", 1)}})
				if errors.Is(err, ErrInjected) {
					failed = append(failed, i)
					wantEqual(t, "lost reply", item, storage.Item{})
				}
			}
			wantEqual(t, "failed calls", failed, c.failed)
			wantEqual(t, "applied", backend.Table.Items()[0].Attr("n").Int, c.applied)
		})
	}
}

func TestAFaultThatDoesNothingChangesNothing(t *testing.T) {
	ports := memstore.New(storage.SystemClock{}, memstore.NewRand(1)).Ports()
	Run(t, Inject(ports, func(_ context.Context, _ Call, do func() error) error { return do() }))
}
