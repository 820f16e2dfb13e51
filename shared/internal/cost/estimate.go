package cost

import (
	"errors"
	"fmt"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
)

// Workload is steady traffic on one feed.
type Workload struct {
	Rate        float64 // records a second
	RecordBytes int     // of a key and its payload
	Batch       int     // records in an append
	Readers     int     // consumers that each follow every record
	PushReaders int     // webhooks that are each sent every record
	Retention   time.Duration
	SealAfter   time.Duration
	Via         Via
}

// Via is the way by which appends come in. The zero value is the gateway.
type Via string

// The ways in.
const (
	ViaGateway Via = "gateway"
	ViaURL     Via = "url"   // the ingest function's own
	ViaQueue   Via = "queue" // a message for each append, sent singly
)

// Bill is a month's charges in dollars, once the feed holds as much as its retention allows.
type Bill struct {
	Appends float64 `json:"appends"`
	Commits float64 `json:"commits"` // sealing, and merging packs
	Readers float64 `json:"readers"` // those that poll and those that are pushed to
	Storage float64 `json:"storage"` // with the deleted objects that the bucket keeps for restores
	Table   float64 `json:"table"`   // DynamoDB's storage
	Logs    float64 `json:"logs"`
	Metrics float64 `json:"metrics"`
	Iceberg float64 `json:"iceberg,omitzero"` // refreshes, and their files
	Idle    float64 `json:"idle"`
	Total   float64 `json:"total"`

	// Kinesis has no bill for a table, which it cannot keep.
	Kinesis            float64 `json:"kinesis,omitzero"` // on demand
	KinesisProvisioned float64 `json:"kinesis_provisioned,omitzero"`
	// MatchingBatch is the least batch above the workload's with which Kinesis is not the cheaper.
	// It is 0 if Kinesis is not anyway, or if no batch is enough.
	MatchingBatch int `json:"matching_batch,omitzero"`
	// Feeds is how many feeds it takes to carry that many appends.
	Feeds int `json:"feeds"`
}

// CheaperKinesis is the lower of Kinesis's two bills.
func (b Bill) CheaperKinesis() float64 { return min(b.Kinesis, b.KinesisProvisioned) }

// withTotal adds the idle stack, and sums up.
func (b Bill) withTotal() Bill {
	b.Idle = month*sweeping.dollars() + fixedMonth
	b.Total = b.Appends + b.Commits + b.Readers + b.Storage + b.Table + b.Logs + b.Metrics + b.Iceberg + b.Idle
	return b
}

// Estimate prices a workload.
func Estimate(w Workload) (Bill, error) {
	if err := w.check(); err != nil {
		return Bill{}, err
	}
	bill := w.bill()
	for larger := w; bill.Total > bill.CheaperKinesis() && bill.MatchingBatch == 0; {
		if larger.Batch++; larger.check() != nil {
			break
		}
		if b := larger.bill(); b.Total <= b.CheaperKinesis() {
			bill.MatchingBatch = larger.Batch
		}
	}
	return bill, nil
}

const maxMessageBytes = 1 << 20

func (w Workload) check() error {
	switch {
	case !(w.Rate > 0 && w.Rate <= 1e9):
		return errors.New("the rate must be above 0 and at most a billion records a second")
	case w.RecordBytes < 1 || w.RecordBytes > api.MaxPayloadBytes:
		return fmt.Errorf("a record must have from 1 to %d bytes", api.MaxPayloadBytes)
	case w.Batch < 1 || w.Batch > api.MaxAppendRecords:
		return fmt.Errorf("a batch must have from 1 to %d records", api.MaxAppendRecords)
	case w.batchBytes()/compression > api.MaxAppendWireBytes:
		return fmt.Errorf("a batch of %d such records is over an append's limit of 4 MiB compressed", w.Batch)
	case w.Via != "" && w.Via != ViaGateway && w.Via != ViaURL && w.Via != ViaQueue:
		return fmt.Errorf("appends come via %s, %s or %s, not %.40q", ViaGateway, ViaURL, ViaQueue, w.Via)
	case w.Via == ViaQueue && w.batchBytes() > maxMessageBytes:
		return fmt.Errorf("a batch of %d such records is over a message's limit of 1 MiB", w.Batch)
	case w.Readers < 0 || w.PushReaders < 0:
		return errors.New("the number of readers cannot be negative")
	case w.Retention <= 0:
		return errors.New("the retention must be above 0: a feed that keeps everything costs more each month")
	case w.SealAfter < 0 || w.SealAfter > api.MaxSealAfterMS*time.Millisecond:
		return fmt.Errorf("a stream must seal after 0 to %d ms", api.MaxSealAfterMS)
	}
	return nil
}

func (w Workload) bill() Bill {
	return Bill{
		Appends: month * w.appending().dollars(),
		Commits: month * w.committing().dollars(),
		Readers: month * (w.reading().dollars()*float64(w.Readers) + w.pushing().dollars()),
		Storage: w.storedGB() * s3GBMonth,
		Table:   w.tableGB() * tableGBMonth,
		Logs:    month * w.logging().dollars(),
		Metrics: metricsMonth(w.commitsPerSecond()),
		Feeds:   int(w.feeds()),

		Kinesis:            w.kinesisOnDemand(),
		KinesisProvisioned: w.kinesisProvisioned(),
	}.withTotal()
}

func (w Workload) storedGB() float64 {
	logged, packed := w.bytesPerSecond()/compression, w.Rate*storedBytes(float64(w.RecordBytes))
	return (packed*w.Retention.Seconds() + (logged+packed*(w.rewrites()+1))*backupSeconds) / gb
}
