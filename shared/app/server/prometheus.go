package server

import (
	"fmt"
	"io"

	"github.com/VictoriaMetrics/metrics"

	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
)

// writePrometheus writes Sealfeed's metrics, and those of the process and the Go runtime.
func writePrometheus(w io.Writer, m telemetry.Metrics) {
	metrics.ExposeMetadata(true)
	metrics.WriteCounterUint64(w, "sealfeed_appends_total", uint64(m.Appends))
	metrics.WriteCounterUint64(w, "sealfeed_append_bytes_total", uint64(m.AppendBytes))
	metrics.WriteCounterUint64(w, "sealfeed_seals_total", uint64(m.Seals))
	metrics.WriteCounterFloat64(w, "sealfeed_seal_lag_seconds_total", m.SealLag.Seconds())
	metrics.WriteCounterUint64(w, "sealfeed_wakeups_total", uint64(m.Wakeups))
	metrics.WriteCounterUint64(w, "sealfeed_errors_total", uint64(m.Errors))
	metrics.WriteMetadataIfNeeded(w, "sealfeed_ignored_failures_total", "counter")
	for kind := range telemetry.FailureKinds {
		fmt.Fprintf(w, "sealfeed_ignored_failures_total{kind=%q} %d\n", kind, m.Ignored[kind])
	}
	metrics.WriteCounterUint64(w, "sealfeed_storage_calls_total", uint64(m.StorageCalls))
	metrics.WriteGaugeUint64(w, "sealfeed_parked_polls", uint64(m.ParkedPolls))
	metrics.WriteProcessMetrics(w)
}
