package backup_test

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/connector/backup"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/testing/memstore"
)

// tornTable can leave a commit's new packs out of its transaction.
type tornTable struct {
	storage.Table
	tears atomic.Bool
}

func (t *tornTable) Transact(ctx context.Context, writes []storage.Write) error {
	if t.tears.Load() {
		writes = slices.DeleteFunc(writes, func(w storage.Write) bool { return strings.HasPrefix(w.Key.Partition, "layout/") })
	}
	return t.Table.Transact(ctx, writes)
}

func TestARecoveryOfHalfATransactionNamesAnotherTime(t *testing.T) {
	ports := memstore.New(storage.SystemClock{}, storage.SystemRand{}).Ports()
	table := &tornTable{Table: ports.Table}
	ports.Table = table
	then := serve(t, ports)
	then.commit("whole", "k", 1)
	then.commit("torn", "k", 1)
	table.tears.Store(true)
	then.commit("torn", "j", 1)
	table.tears.Store(false)

	past := backup.Past{Server: then.Client, Time: time.Date(2026, 12, 24, 9, 0, 0, 0, time.UTC)}
	past.Ledger = func(context.Context, string) ([]api.LedgerEntry, error) { return nil, nil }
	taken, err := backup.Recover(t.Context(), past, then.place, nil, noProgress)
	if err == nil || !strings.Contains(err.Error(), "torn is not backed up") ||
		!strings.Contains(err.Error(), "such as 2026-12-24T08:59:00Z") {
		t.Errorf("the recovery gave %v", err)
	}
	if len(taken) != 1 || taken[0].Feed != "whole" {
		t.Errorf("it took %+v", taken)
	}
}
