package storagetest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// ErrInjected is a failure of no particular kind, so its write's outcome is unknown.
var ErrInjected = errors.New("injected fault")

// Method is a method of one of the ports.
type Method string

// The methods.
const (
	BlobPut       Method = "Blobs.Put"
	BlobGet       Method = "Blobs.Get"
	BlobList      Method = "Blobs.List"
	BlobDelete    Method = "Blobs.Delete"
	TableGet      Method = "Table.Get"
	TableQuery    Method = "Table.Query"
	TableWrite    Method = "Table.Write"
	TableTransact Method = "Table.Transact"
	QueueSend     Method = "Queue.Send"
	QueueReceive  Method = "Queue.Receive"
	QueueCreate   Method = "Queue.Create"
	QueueDelete   Method = "Queue.Delete"
)

// Mutations lists the methods that change what is stored.
var Mutations = []Method{BlobPut, BlobDelete, TableWrite, TableTransact}

// Call describes a call that a [Fault] may interfere with.
type Call struct {
	Method Method
	Target string          // the first object, prefix, "partition sort", partition or queue that it names
	Writes []storage.Write // of Table.Write and Table.Transact
}

// A Fault stands between a caller and a port. Each time that it runs do, the call takes effect.
// The caller gets the fault's error or, if that is nil, the results of the last do.
type Fault func(ctx context.Context, call Call, do func() error) error

// Before fails a call without its taking effect.
func Before(err error) Fault {
	return func(context.Context, Call, func() error) error { return err }
}

// After lets a call take effect, and loses its reply.
func After(err error) Fault {
	return func(_ context.Context, _ Call, do func() error) error {
		_ = do()
		return err
	}
}

// Twice makes a call again after losing its reply, as an SDK does.
func Twice() Fault {
	return func(_ context.Context, _ Call, do func() error) error {
		_ = do()
		return do()
	}
}

// When limits f to the calls that match.
func (f Fault) When(match func(Call) bool) Fault {
	return func(ctx context.Context, call Call, do func() error) error {
		if match(call) {
			return f(ctx, call, do)
		}
		return do()
	}
}

// On limits f to those methods.
func (f Fault) On(methods ...Method) Fault {
	return f.When(func(call Call) bool { return slices.Contains(methods, call.Method) })
}

// Naming limits f to calls whose target contains part.
func (f Fault) Naming(part string) Fault {
	return f.When(func(call Call) bool { return strings.Contains(call.Target, part) })
}

// Nth limits f to the nth call, from 1, that gets past the limits written after it:
// After(err).Nth(2).On(BlobPut) loses the reply to the second put.
func (f Fault) Nth(n int64) Fault {
	var seen atomic.Int64
	return f.When(func(Call) bool { return seen.Add(1) == n })
}

// Inject returns ports whose every call goes through the fault. Inject again to add another.
func Inject(ports storage.Ports, fault Fault) storage.Ports {
	ports.Blobs = faultyBlobs{ports.Blobs, fault}
	ports.Table = faultyTable{ports.Table, fault}
	ports.Queue = faultyQueue{ports.Queue, fault}
	return ports
}

func through[T any](ctx context.Context, fault Fault, call Call, do func() (T, error)) (none T, err error) {
	var result T
	err = fault(ctx, call, func() (err error) {
		result, err = do()
		return err
	})
	if err != nil {
		return none, err
	}
	return result, nil
}

type faultyBlobs struct {
	next  storage.Blobs
	fault Fault
}

func (b faultyBlobs) Put(ctx context.Context, name string, data []byte) error {
	return b.fault(ctx, Call{Method: BlobPut, Target: name}, func() error { return b.next.Put(ctx, name, data) })
}

func (b faultyBlobs) Get(ctx context.Context, name string, offset, length int64) ([]byte, error) {
	return through(ctx, b.fault, Call{Method: BlobGet, Target: name}, func() ([]byte, error) {
		return b.next.Get(ctx, name, offset, length)
	})
}

func (b faultyBlobs) List(ctx context.Context, prefix, after string) ([]storage.Object, error) {
	return through(ctx, b.fault, Call{Method: BlobList, Target: prefix}, func() ([]storage.Object, error) {
		return b.next.List(ctx, prefix, after)
	})
}

func (b faultyBlobs) Delete(ctx context.Context, names []string) error {
	call := Call{Method: BlobDelete}
	if len(names) > 0 {
		call.Target = names[0]
	}
	return b.fault(ctx, call, func() error { return b.next.Delete(ctx, names) })
}

type faultyTable struct {
	next  storage.Table
	fault Fault
}

func target(key storage.Key) string { return key.Partition + " " + key.Sort }

func (t faultyTable) Get(ctx context.Context, key storage.Key) (storage.Item, error) {
	return through(ctx, t.fault, Call{Method: TableGet, Target: target(key)}, func() (storage.Item, error) {
		return t.next.Get(ctx, key)
	})
}

func (t faultyTable) Query(ctx context.Context, q storage.Query) (storage.Page, error) {
	return through(ctx, t.fault, Call{Method: TableQuery, Target: q.Partition}, func() (storage.Page, error) {
		return t.next.Query(ctx, q)
	})
}

func (t faultyTable) Write(ctx context.Context, w storage.Write) (storage.Item, error) {
	call := Call{Method: TableWrite, Target: target(w.Key), Writes: []storage.Write{w}}
	return through(ctx, t.fault, call, func() (storage.Item, error) { return t.next.Write(ctx, w) })
}

func (t faultyTable) Transact(ctx context.Context, writes []storage.Write) error {
	call := Call{Method: TableTransact, Writes: writes}
	if len(writes) > 0 {
		call.Target = target(writes[0].Key)
	}
	return t.fault(ctx, call, func() error { return t.next.Transact(ctx, writes) })
}

type faultyQueue struct {
	next  storage.Queue
	fault Fault
}

func (q faultyQueue) Send(ctx context.Context, to storage.Address, body string, delay time.Duration) error {
	return q.fault(ctx, Call{Method: QueueSend, Target: string(to)}, func() error { return q.next.Send(ctx, to, body, delay) })
}

func (q faultyQueue) Receive(ctx context.Context, from storage.Address, wait time.Duration) ([]string, error) {
	return through(ctx, q.fault, Call{Method: QueueReceive, Target: string(from)}, func() ([]string, error) {
		return q.next.Receive(ctx, from, wait)
	})
}

func (q faultyQueue) Create(ctx context.Context, name string) (storage.Address, error) {
	return through(ctx, q.fault, Call{Method: QueueCreate, Target: name}, func() (storage.Address, error) {
		return q.next.Create(ctx, name)
	})
}

func (q faultyQueue) Delete(ctx context.Context, name string) error {
	return q.fault(ctx, Call{Method: QueueDelete, Target: name}, func() error { return q.next.Delete(ctx, name) })
}
