// Package inbox appends what arrives by events: messages of the ingest queue, and files dropped in
// the S3 inbox. An event may come any number of times, and at once; it takes effect once.
package inbox

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// Importer is safe for concurrent use.
type Importer struct {
	engine *engine.Engine
}

// New makes an importer that writes through an engine.
func New(e *engine.Engine) *Importer { return &Importer{engine: e} }

type message struct {
	Feed           string  `json:"feed"`
	Records        records `json:"records"`
	IdempotencyKey string  `json:"idempotency_key"`
}

// records refuses a second "records" member, which would replace the first unnoticed.
type records []jsontext.Value

func (r *records) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if *r != nil {
		return errors.New("records is there twice")
	}
	return json.UnmarshalDecode(in, (*[]jsontext.Value)(r))
}

// Message is one message of the ingest queue. Its ID is the same at each delivery.
type Message struct{ ID, Body string }

// Messages appends some messages, those of a feed together, and returns each one's error. A message that can never
// be appended gives an [*api.Error] with a status in the 400s, but for 429.
func (im *Importer) Messages(ctx context.Context, messages []Message) []error {
	errs := make([]error, len(messages))
	var batches []ingest.Batch
	var indexes []int
	for i, m := range messages {
		var batch ingest.Batch
		// One message's panic must not send all of them to the dead-letter queue.
		errs[i] = workgroup.Call(func() (err error) {
			batch, err = m.parse()
			return err
		})
		if errs[i] == nil {
			batches, indexes = append(batches, batch), append(indexes, i)
		}
	}
	for i, outcome := range im.engine.Writer.AppendAll(catalog.WithCaller(ctx, catalog.Caller{Name: "queue"}), batches) {
		errs[indexes[i]] = outcome.Err
	}
	return errs
}

func (sent Message) parse() (ingest.Batch, error) {
	var m message
	// Payloads are kept as sent, and ParseRecord judges them, so that the error has the record's index.
	err := json.Unmarshal([]byte(strings.TrimPrefix(sent.Body, "\ufeff")), &m,
		json.RejectUnknownMembers(true), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return ingest.Batch{}, api.ErrInvalidRequest.Withf(`the message is not of the form {"feed": "name", "records": [...]}: %.200v`, err)
	}
	if err := cmp.Or(api.CheckName("feed", m.Feed), wire.CheckCount(len(m.Records))); err != nil {
		return ingest.Batch{}, err
	}
	parsed := make([]api.Record, len(m.Records))
	for i, text := range m.Records {
		if parsed[i], err = api.ParseRecord(text); err != nil {
			return ingest.Batch{}, wire.At(i, err)
		}
	}
	return ingest.Batch{Feed: m.Feed, Records: parsed, Key: cmp.Or(m.IdempotencyKey, "sqs-"+sent.ID)}, nil
}
