package inbox

import (
	"testing"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
)

func TestQueueAndInboxAppendsAreCountedOnce(t *testing.T) {
	w := newWorld(t, api.Import{Key: "id"})
	observer := telemetry.New(telemetry.Options{})
	w.Importer = New(engine.New(w.backend.Ports(), engine.Options{Observer: observer}))
	for range 2 {
		w.must(w.message("m1", `{"feed": "Orders", "records": [{"key": "a", "value": "1"}]}`))
		w.must(w.File(t.Context(), uploaded("1", "id\nb\n")))
	}
	const bytes = int64(len("a1") + len(`b{"id":"b"}`))
	if m := observer.Metrics(); m.Appends != 2 || m.AppendBytes != bytes {
		t.Errorf("counted %d appends of %d bytes, want 2 of %d", m.Appends, m.AppendBytes, bytes)
	}
}
