package httpapi

import (
	"net/http"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format"
)

// capabilities names the features that a client may test for. A name is never taken away.
var capabilities = []string{
	"gzip", "zstd", "ndjson", "idempotency", "explicit_streams", "changes", "since",
	"retention", "compaction", "forks", "merge", "verify", "tokens", "poll", "subscriptions",
	"transactions", "push",
	"table", "scan", "diff_values", "revert", "source", "backup", "erase",
}

func getInfo(c *call) (reply, error) {
	return ok(api.Info{
		Version:       c.Version,
		FormatVersion: int(format.CurrentLevel),
		Backend:       c.Backend,
		Capabilities:  capabilities,
		Access:        c.grant.Access(),
		Limits: api.Limits{
			KeyBytes:            api.MaxKeyBytes,
			Headers:             api.MaxHeaders,
			HeaderBytes:         api.MaxHeaderBytes,
			PayloadBytes:        api.MaxPayloadBytes,
			RecordJSONBytes:     api.MaxRecordJSONBytes,
			Nesting:             api.MaxNesting,
			MessageBytes:        api.MaxMessageBytes,
			AppendRecords:       api.MaxAppendRecords,
			AppendWireBytes:     api.MaxAppendWireBytes,
			AppendUnpackedBytes: api.MaxAppendUnpackedBytes,
			StreamAppends:       api.MaxStreamAppends,
			StreamRecords:       api.MaxStreamRecords,
			StreamBytes:         api.MaxStreamBytes,
			PageRecords:         api.MaxPageRecords,
			PageBytes:           api.MaxPageBytes,
			RangeRecords:        c.Engine.Reader.RangeRecords(),
			WaitMS:              api.MaxWaitMS,
		},
	}, nil)
}

func getHealth(*call) (reply, error) {
	return reply{http.StatusOK, jsonType, []byte(`{"status":"ok"}` + "\n")}, nil
}
