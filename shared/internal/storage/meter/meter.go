package meter

import (
	"context"
	"errors"
	"time"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/rules"
)

const (
	readUnitBytes  = 4 << 10
	writeUnitBytes = 1 << 10
)

// Meter returns ports that count each call for its context: see [Start]. Metering them again changes nothing.
func Meter(ports storage.Ports) storage.Ports {
	if _, ok := ports.Blobs.(blobs); !ok {
		ports.Blobs = blobs{ports.Blobs}
	}
	if _, ok := ports.Table.(table); !ok {
		ports.Table = table{ports.Table}
	}
	if _, ok := ports.Queue.(queue); !ok {
		ports.Queue = queue{ports.Queue}
	}
	return ports
}

// units rounds up, and even a call that finds nothing costs one.
func units(size, unit int) int64 { return int64(max(1, (size+unit-1)/unit)) }

type blobs struct{ next storage.Blobs }

func (b blobs) Put(ctx context.Context, name string, data []byte) error {
	begin(ctx, Totals{BlobPut: 1, BlobBytes: int64(len(data))})
	return b.next.Put(ctx, name, data)
}

func (b blobs) Get(ctx context.Context, name string, offset, length int64) ([]byte, error) {
	begin(ctx, Totals{BlobGet: 1})
	data, err := b.next.Get(ctx, name, offset, length)
	add(ctx, Totals{BlobBytes: int64(len(data))})
	return data, err
}

func (b blobs) List(ctx context.Context, prefix, after string) ([]storage.Object, error) {
	begin(ctx, Totals{BlobList: 1})
	return b.next.List(ctx, prefix, after)
}

func (b blobs) Delete(ctx context.Context, names []string) error {
	if len(names) > 0 {
		begin(ctx, Totals{BlobDelete: units(len(names), storage.MaxListObjects)})
	}
	return b.next.Delete(ctx, names)
}

type table struct{ next storage.Table }

func (t table) Get(ctx context.Context, key storage.Key) (storage.Item, error) {
	begin(ctx, Totals{TableRead: 1})
	item, err := t.next.Get(ctx, key)
	add(ctx, Totals{ReadUnits: units(item.Size(), readUnitBytes)})
	return item, err
}

func (t table) Query(ctx context.Context, q storage.Query) (storage.Page, error) {
	begin(ctx, Totals{TableRead: 1})
	page, err := t.next.Query(ctx, q)
	size := 0
	for _, item := range page.Items {
		size += item.Size()
	}
	add(ctx, Totals{ReadUnits: units(size, readUnitBytes)})
	return page, err
}

func (t table) Write(ctx context.Context, w storage.Write) (storage.Item, error) {
	begin(ctx, Totals{TableWrite: 1})
	item, err := t.next.Write(ctx, w)
	size := max(item.Size(), rules.WriteSize(w))
	if refusal, ok := errors.AsType[*storage.ConditionError](err); ok && refusal.Item != nil {
		size = max(size, refusal.Item.Size())
	}
	add(ctx, Totals{WriteUnits: units(size, writeUnitBytes)})
	return item, err
}

func (t table) Transact(ctx context.Context, writes []storage.Write) error {
	call := Totals{TableWrite: 1}
	for _, w := range writes {
		call.WriteUnits += 2 * units(rules.WriteSize(w), writeUnitBytes)
	}
	begin(ctx, call)
	return t.next.Transact(ctx, writes)
}

type queue struct{ next storage.Queue }

func (q queue) Send(ctx context.Context, to storage.Address, body string, delay time.Duration) error {
	begin(ctx, Totals{Queue: 1})
	return q.next.Send(ctx, to, body, delay)
}

func (q queue) Receive(ctx context.Context, from storage.Address, wait time.Duration) ([]string, error) {
	begin(ctx, Totals{Queue: 1})
	return q.next.Receive(ctx, from, wait)
}

func (q queue) Create(ctx context.Context, name string) (storage.Address, error) {
	begin(ctx, Totals{Queue: 1})
	return q.next.Create(ctx, name)
}

func (q queue) Delete(ctx context.Context, name string) error {
	begin(ctx, Totals{Queue: 1})
	return q.next.Delete(ctx, name)
}
