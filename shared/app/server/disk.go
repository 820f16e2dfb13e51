package server

import (
	"context"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

const diskCheckEvery = time.Second

// diskMonitor tells the operator when a full disk starts and stops refusing appends. /healthz does
// not: a supervisor would restart a server that can still serve reads, and the deletes that make room.
type diskMonitor struct {
	isFull func() bool // nil for a backend that has no disk
	log    *slog.Logger

	mu   sync.Mutex
	full bool
}

// check reports whether the disk is full, and logs a change.
func (m *diskMonitor) check() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	full := m.isFull != nil && m.isFull()
	switch {
	case full && !m.full:
		m.log.Error("the disk is full, so appends are refused: delete or trim a feed, or make room")
	case m.full && !full:
		m.log.Warn("the disk has room again, so appends are accepted")
	}
	m.full = full
	return full
}

// watch checks the disk until ctx ends.
func (m *diskMonitor) watch(ctx context.Context) {
	m.check()
	for (storage.SystemClock{}).Sleep(ctx, diskCheckEvery) == nil {
		m.check()
	}
}

func (m *diskMonitor) writeMetric(w io.Writer) {
	var full uint64
	if m.check() {
		full = 1
	}
	metrics.WriteGaugeUint64(w, "sealfeed_disk_full", full)
}
