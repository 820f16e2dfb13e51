package cost

import (
	"context"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// latency is a log-normal distribution, in milliseconds.
type latency struct{ median, p99 float64 }

var (
	putLatency         = latency{30, 200}
	getLatency         = latency{26, 80}
	readLatency        = latency{4, 15}
	writeLatency       = latency{6, 20}
	transactionLatency = latency{15, 40}
	sendLatency        = latency{16, 105} // until the handler has it; the sender waits that long too
)

// The latencies of S3 cover so many bytes, and the rest go at this rate.
const (
	s3FirstBytes = 128 << 10
	s3PerSecond  = 85e6
)

// dice is the model's randomness.
type dice struct {
	mu     sync.Mutex
	random *rand.Rand
}

func (d *dice) wait(l latency) {
	const p99Deviations = 2.326
	d.mu.Lock()
	deviations := d.random.NormFloat64()
	d.mu.Unlock()
	sleep(l.median * math.Pow(l.p99/l.median, deviations/p99Deviations) / 1000)
}

func sleep(seconds float64) { time.Sleep(time.Duration(seconds * float64(time.Second))) }

func transfer(data []byte) { sleep(float64(len(data)-s3FirstBytes) / s3PerSecond) }

// processor is one environment's share of a core, which does one thing at a time.
type processor struct {
	share float64
	busy  chan struct{}
}

func newProcessor(gb float64) processor { return processor{min(gb/coreGB, 1), make(chan struct{}, 1)} }

// spend takes as long as so many seconds of a whole core take here.
func (p processor) spend(seconds float64) {
	p.busy <- struct{}{}
	sleep(seconds / p.share)
	<-p.busy
}

// caller is what makes an environment's calls.
type caller struct {
	dice *dice
	cpu  processor
}

func (c caller) wait(l latency) {
	c.cpu.spend(callCPU)
	c.dice.wait(l)
}

type slowBlobs struct {
	storage.Blobs
	caller
}

func (b slowBlobs) Put(ctx context.Context, name string, data []byte) error {
	if strings.Contains(name, "/pack/") { // Virtual time stood still while it was made.
		b.cpu.spend(float64(len(data)) * recordBytes / storedBytes(recordBytes) * writeCPU)
	}
	b.wait(putLatency)
	transfer(data)
	return b.Blobs.Put(ctx, name, data)
}

func (b slowBlobs) Get(ctx context.Context, name string, offset, length int64) ([]byte, error) {
	b.wait(getLatency)
	data, err := b.Blobs.Get(ctx, name, offset, length)
	transfer(data)
	return data, err
}

func (b slowBlobs) List(ctx context.Context, prefix, after string) ([]storage.Object, error) {
	b.wait(getLatency)
	return b.Blobs.List(ctx, prefix, after)
}

func (b slowBlobs) Delete(ctx context.Context, names []string) error {
	b.wait(putLatency)
	return b.Blobs.Delete(ctx, names)
}

// slowTable also bills writes, since it can see what a caller cannot: the size of the item before.
type slowTable struct {
	storage.Table
	caller
	bill func(use)
}

func (t slowTable) Get(ctx context.Context, key storage.Key) (storage.Item, error) {
	t.wait(readLatency)
	return t.Table.Get(ctx, key)
}

func (t slowTable) Query(ctx context.Context, q storage.Query) (storage.Page, error) {
	t.wait(readLatency)
	return t.Table.Query(ctx, q)
}

func (t slowTable) Write(ctx context.Context, w storage.Write) (storage.Item, error) {
	t.wait(writeLatency)
	defer t.billAfter(ctx, w.Key, 1)()
	return t.Table.Write(ctx, w)
}

func (t slowTable) Transact(ctx context.Context, writes []storage.Write) error {
	t.wait(transactionLatency)
	for _, w := range writes {
		defer t.billAfter(ctx, w.Key, 2)()
	}
	return t.Table.Transact(ctx, writes)
}

// billAfter returns a function that bills a write on the larger of the item as it is now and as it is then.
func (t slowTable) billAfter(ctx context.Context, key storage.Key, times float64) func() {
	before, _ := t.Table.Get(ctx, key)
	return func() {
		after, _ := t.Table.Get(ctx, key)
		t.bill(use{writeUnits: times * math.Ceil(float64(max(before.Size(), after.Size(), 1))/1024)})
	}
}

type slowQueue struct {
	storage.Queue
	caller
	bill func(use)
}

func (q slowQueue) Send(ctx context.Context, to storage.Address, body string, delay time.Duration) error {
	q.wait(sendLatency)
	if to == storage.PushJobs {
		q.bill(use{queueRequests: -1}) // The meter has counted it, but on AWS it is an invocation and no message.
	} else {
		q.bill(use{queueRequests: 1}) // Someone will delete it.
	}
	return q.Queue.Send(ctx, to, body, (delay + time.Second - 1).Truncate(time.Second))
}
