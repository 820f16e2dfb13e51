package telemetry_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/meter"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
	"github.com/sealfeed/sealfeed/shared/internal/testing/memstore"
)

func TestCloudWatchHearsOnlyOfWhatHappened(t *testing.T) {
	var out, log bytes.Buffer
	observer := telemetry.New(telemetry.Options{
		Log: slog.New(slog.NewTextHandler(&log, nil)), CloudWatch: &out, Stack: "prod", ReportTraffic: true,
	})
	ports := meter.Meter(memstore.New(memstore.NewClock(), memstore.NewRand(1)).Ports())
	const header = `{"_aws":{"Timestamp":0,"CloudWatchMetrics":[{"Namespace":"Sealfeed","Dimensions":[["Stack"]],"Metrics":`
	idle := func(ctx context.Context) error {
		_, err := ports.Table.Query(ctx, storage.Query{Partition: "due"})
		return err
	}

	for _, step := range []struct {
		name string
		work func(context.Context) error
		want string
	}{
		{"idle", idle, ""},
		{"append", func(ctx context.Context) error {
			observer.Appended(10)
			observer.Appended(5)
			return ports.Blobs.Put(ctx, "a", []byte("a"))
		}, header + `[{"Name":"Appends","Unit":"Count"},{"Name":"AppendBytes","Unit":"Bytes"},{"Name":"StorageCalls","Unit":"Count"}]}]},` +
			`"Stack":"prod","Appends":2,"AppendBytes":15,"StorageCalls":1}`},
		{"seal", func(context.Context) error {
			observer.Sealed(1500 * time.Millisecond)
			observer.Sealed(time.Second)
			observer.Woke(3)
			return errors.New("the disk is full")
		}, header + `[{"Name":"Errors","Unit":"Count"},{"Name":"Wakeups","Unit":"Count"},{"Name":"SealLag","Unit":"Seconds"}]}]},` +
			`"Stack":"prod","SealLag":1.5,"Wakeups":3,"Errors":1}`},
		{"idle", idle, ""},
	} {
		out.Reset()
		_ = observer.Run(telemetry.WithID(t.Context(), "id-"+step.name), step.name, step.work)
		got := regexp.MustCompile(`"Timestamp":\d{13}`).ReplaceAllString(strings.TrimSpace(out.String()), `"Timestamp":0`)
		if got != step.want {
			t.Errorf("%s wrote\n%s\nwant\n%s", step.name, got, step.want)
		}
	}

	want := telemetry.Metrics{Appends: 2, AppendBytes: 15, Seals: 2, SealLag: 2500 * time.Millisecond, Wakeups: 3, Errors: 1, StorageCalls: 3}
	if got := observer.Metrics(); got != want {
		t.Errorf("the totals are %+v, want %+v", got, want)
	}
	if text := log.String(); !strings.Contains(text, "request_id=id-seal") ||
		!strings.Contains(text, "the disk is full") || strings.Contains(text, "idle") {
		t.Errorf("the log should show the failed seal and no idle sweep:\n%s", text)
	}
}
