package api

// The limits of a request. Going past one gives [ErrTooLarge] unless noted.
const (
	MaxNameBytes        = 128      // of a feed, subscription, member or token; ErrInvalidRequest
	MaxKeyBytes         = 1024     // of a record's key
	MaxHeaders          = 64       // of one record
	MaxHeaderBytes      = 16 << 10 // of one record's header names and values together
	MaxFingerprintBytes = 64       // ErrInvalidRecord
	MaxPayloadBytes     = 1 << 20
	MaxRecordJSONBytes  = 2 << 20  // without the fields that the server adds
	MaxNesting          = 512      // of a JSON value
	MaxMessageBytes     = 4096     // of a commit's message
	MaxSourceBytes      = 16 << 10 // of a source's name and position together

	MaxAppendRecords       = 10_000
	MaxAppendWireBytes     = 4 << 20
	MaxAppendUnpackedBytes = 16 << 20

	MaxStreamAppends = 1000 // of an explicit stream; ErrStreamFull, like the next two
	MaxStreamRecords = 10_000_000
	MaxStreamBytes   = 4 << 30

	DefaultPageRecords = 1000
	MaxPageRecords     = 10_000  // a larger limit is lowered to this
	MaxPageBytes       = 4 << 20 // a larger max_bytes is lowered to this

	MaxSealAfterMS = 900_000 // ErrInvalidRequest
	MaxWaitMS      = 20_000  // a longer wait is lowered to this

	// SegmentCount is how many segments a subscription's records are spread over.
	SegmentCount = 128
)

// Info describes a server.
type Info struct {
	Version       string   `json:"version"`
	FormatVersion int      `json:"format_version"`
	Backend       string   `json:"backend"`
	Limits        Limits   `json:"limits"`
	Capabilities  []string `json:"capabilities"`
	Access        *Access  `json:"access,omitempty"` // nil if the caller may do everything
}

// Limits are a server's limits, as it states them.
type Limits struct {
	KeyBytes            int   `json:"key_bytes"`
	Headers             int   `json:"headers"`
	HeaderBytes         int   `json:"header_bytes"`
	PayloadBytes        int   `json:"payload_bytes"`
	RecordJSONBytes     int   `json:"record_json_bytes"`
	Nesting             int   `json:"nesting"`
	MessageBytes        int   `json:"message_bytes"`
	AppendRecords       int   `json:"append_records"`
	AppendWireBytes     int   `json:"append_wire_bytes"`
	AppendUnpackedBytes int   `json:"append_unpacked_bytes"`
	StreamAppends       int   `json:"stream_appends"`
	StreamRecords       int   `json:"stream_records"`
	StreamBytes         int64 `json:"stream_bytes"`
	PageRecords         int   `json:"page_records"`
	PageBytes           int   `json:"page_bytes"`
	RangeRecords        int64 `json:"range_records"` // the most that a mode other than RAW, a diff or a merge resolves at once
	WaitMS              int   `json:"wait_ms"`
}
