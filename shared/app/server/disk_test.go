package server

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/testing/memstore"
)

func TestAFullDiskShowsInTheMetricsAndTheLog(t *testing.T) {
	var full atomic.Bool
	var log bytes.Buffer
	memory := memstore.New(storage.SystemClock{}, storage.SystemRand{})
	backend := app.Backend{Blobs: memory.Blobs, Table: memory.Table, DiskFull: full.Load, Warning: "found torn"}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	err := Serve(ctx, backend, Config{Listen: "127.0.0.1:0", Log: slog.New(slog.NewTextHandler(&log, nil)), Ready: func(url string) {
		defer stop()
		for _, gauge := range []int{0, 1, 1, 0} {
			full.Store(gauge == 1)
			expect(t, "GET", url+"/metrics", "", fmt.Sprintf("\nsealfeed_disk_full %d\n", gauge))
			expect(t, "GET", url+"/healthz", "", "200", `{"status":"ok"}`)
		}
	}})
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range []string{"found torn", "appends are refused", "appends are accepted"} {
		if n := strings.Count(log.String(), line); n != 1 {
			t.Errorf("the log has %q %d times:\n%s", line, n, &log)
		}
	}
}
