package memstore

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/rules"
)

// Blobs is a [storage.Blobs] in memory.
type Blobs struct {
	clock storage.Clock

	mu      sync.Mutex
	objects map[string]object
}

type object struct {
	data     []byte
	modified time.Time
}

// Put implements [storage.Blobs].
func (b *Blobs) Put(ctx context.Context, name string, data []byte) error {
	if err := cmp.Or(rules.CheckObjectName(name), ctx.Err()); err != nil {
		return err
	}
	stored := object{data: bytes.Clone(data), modified: b.clock.Now()}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.objects[name] = stored
	return nil
}

// Get implements [storage.Blobs].
func (b *Blobs) Get(ctx context.Context, name string, offset, length int64) ([]byte, error) {
	if err := cmp.Or(rules.CheckGet(name, offset, length), ctx.Err()); err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	stored, ok := b.objects[name]
	if !ok {
		return nil, fmt.Errorf("get object %s: %w", name, storage.ErrNotFound)
	}
	start, end := rules.Clip(int64(len(stored.data)), offset, length)
	return bytes.Clone(stored.data[start:end]), nil
}

// List implements [storage.Blobs].
func (b *Blobs) List(ctx context.Context, prefix, after string) ([]storage.Object, error) {
	if err := cmp.Or(rules.CheckPrefix(prefix), ctx.Err()); err != nil {
		return nil, err
	}
	objects := b.list(prefix, after)
	return objects[:min(len(objects), storage.MaxListObjects)], nil
}

// Delete implements [storage.Blobs].
func (b *Blobs) Delete(ctx context.Context, names []string) error {
	if err := cmp.Or(rules.CheckObjectNames(names), ctx.Err()); err != nil {
		return err
	}
	for _, name := range names {
		b.Remove(name)
	}
	return nil
}

// Objects returns every object, in name order.
func (b *Blobs) Objects() []storage.Object { return b.list("", "") }

// Remove loses an object, and reports whether there was one.
func (b *Blobs) Remove(name string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, ok := b.objects[name]
	delete(b.objects, name)
	return ok
}

// Damage replaces an object's bytes with what change makes of them, and reports whether there was
// such an object. change may alter its argument, and must not call b.
func (b *Blobs) Damage(name string, change func(data []byte) []byte) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	stored, ok := b.objects[name]
	if ok {
		stored.data = change(stored.data)
		b.objects[name] = stored
	}
	return ok
}

func (b *Blobs) list(prefix, after string) (objects []storage.Object) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for name, stored := range b.objects {
		if name > after && strings.HasPrefix(name, prefix) {
			objects = append(objects, storage.Object{Name: name, Size: int64(len(stored.data)), Modified: stored.modified})
		}
	}
	slices.SortFunc(objects, func(x, y storage.Object) int { return strings.Compare(x.Name, y.Name) })
	return objects
}
