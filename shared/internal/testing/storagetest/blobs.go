package storagetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// RunBlobs checks an empty object store.
func RunBlobs(t *testing.T, blobs storage.Blobs) {
	t.Run("ranges", func(t *testing.T) { blobRanges(t, blobs) })
	t.Run("replace and delete", func(t *testing.T) { blobLife(t, blobs) })
	t.Run("listing order", func(t *testing.T) { blobOrder(t, blobs) })
	t.Run("more than a listing", func(t *testing.T) { blobPaging(t, blobs) })
	t.Run("racing", func(t *testing.T) { blobRaces(t, blobs) })
	t.Run("bad calls", func(t *testing.T) { blobRefusals(t, blobs) })
}

func blobRanges(t *testing.T, blobs storage.Blobs) {
	data := []byte("0123456789")
	must(t, blobs.Put(t.Context(), "range/ten", data))
	must(t, blobs.Put(t.Context(), "range/empty", nil))
	clear(data) // Put must not have kept it.
	for _, c := range []struct {
		name           string
		offset, length int64
		want           string
	}{
		{"ten", 0, storage.ToEnd, "0123456789"},
		{"ten", 0, 1, "0"},
		{"ten", 3, 4, "3456"},
		{"ten", 7, storage.ToEnd, "789"},
		{"ten", 7, 100, "789"},
		{"ten", 7, math.MaxInt64, "789"},
		{"ten", 10, 1, ""},
		{"ten", 10, storage.ToEnd, ""},
		{"ten", 99, 5, ""},
		{"empty", 0, storage.ToEnd, ""},
		{"empty", 0, 5, ""},
	} {
		got, err := blobs.Get(t.Context(), "range/"+c.name, c.offset, c.length)
		must(t, err)
		wantEqual(t, fmt.Sprint(c), string(got), c.want)
		clear(got) // The caller owns it.
	}
}

func blobLife(t *testing.T, blobs storage.Blobs) {
	ctx := t.Context()
	must(t, blobs.Put(ctx, "life/a/b", []byte("the first")))
	must(t, blobs.Put(ctx, "life/a/b", []byte("second")))
	got, err := blobs.Get(ctx, "life/a/b", 0, storage.ToEnd)
	must(t, err)
	wantEqual(t, "replaced object", string(got), "second")

	objects, err := blobs.List(ctx, "life/", "")
	must(t, err)
	if len(objects) != 1 || objects[0].Size != 6 || time.Since(objects[0].Modified).Abs() > time.Hour {
		t.Errorf("listed %v, want one object of 6 bytes, modified now", objects)
	}

	must(t, blobs.Delete(ctx, nil))
	must(t, blobs.Delete(ctx, []string{"life/never/was", "life/a/b"}))
	must(t, blobs.Delete(ctx, []string{"life/a/b"}))
	_, err = blobs.Get(ctx, "life/a/b", 2, 2)
	wantError(t, "deleted object", err, storage.ErrNotFound)
	wantEqual(t, "listing", listNames(t, blobs, "life/", ""), nil)
	must(t, blobs.Put(ctx, "life/a/b", []byte("third")))
}

func blobOrder(t *testing.T, blobs storage.Blobs) {
	// "-" and "." sort before "/", and digits after it, so walking folders by name gets this wrong.
	names := []string{"order/a-1", "order/a.1/x", "order/a/b/c", "order/a/d", "order/a0", "order/b"}
	for _, name := range append([]string{"order0/x", "orde/x"}, names...) {
		must(t, blobs.Put(t.Context(), name, nil))
	}
	wantEqual(t, "all", listNames(t, blobs, "order/", ""), names)
	wantEqual(t, "inner", listNames(t, blobs, "order/a/", ""), names[2:4])
	wantEqual(t, "after no object", listNames(t, blobs, "order/", "order/a/c"), names[3:])
	for i, name := range names {
		wantEqual(t, "after "+name, listNames(t, blobs, "order/", name), append([]string(nil), names[i+1:]...))
	}
}

func blobPaging(t *testing.T, blobs storage.Blobs) {
	const writers = 8
	names := append(numbered("many/a/", 600), numbered("many/b/", storage.MaxListObjects-600+writers)...)
	must(t, errors.Join(race(writers, func(i int) (err error) {
		for ; i < len(names) && err == nil; i += writers {
			err = blobs.Put(t.Context(), names[i], nil)
		}
		return err
	})...))
	wantEqual(t, "first listing", listNames(t, blobs, "many/", ""), names[:storage.MaxListObjects])
	wantEqual(t, "second listing", listNames(t, blobs, "many/", names[storage.MaxListObjects-1]), names[storage.MaxListObjects:])
	must(t, blobs.Delete(t.Context(), names))
	wantEqual(t, "after deleting", listNames(t, blobs, "many/", ""), nil)
}

// blobRaces has writers replace one object, while they fill and empty folders that they share.
func blobRaces(t *testing.T, blobs storage.Blobs) {
	const size = 32 << 10
	ctx := t.Context()
	must(t, errors.Join(race(4, func(i int) error {
		own := fmt.Sprintf("race/%d/deep/%d", i%2, i)
		for range 10 {
			err := errors.Join(blobs.Put(ctx, own, nil), blobs.Delete(ctx, []string{own}),
				blobs.Put(ctx, "whole/x", bytes.Repeat([]byte{byte(i)}, size)))
			got, getErr := blobs.Get(ctx, "whole/x", 0, storage.ToEnd)
			if err != nil || getErr != nil {
				return errors.Join(err, getErr)
			}
			if len(got) != size || bytes.Count(got, got[:1]) != size {
				return errors.New("read a part of an object, or a mix of two")
			}
		}
		return nil
	})...))
}

func blobRefusals(t *testing.T, blobs storage.Blobs) {
	ctx := t.Context()
	for _, name := range []string{"", "/a", "a/", "a//b", "../a", "a/./b", "aBc", `a\b`, "a b", "a\x00b"} {
		wantError(t, "put "+name, blobs.Put(ctx, name, nil), storage.ErrLimit)
		wantError(t, "delete "+name, blobs.Delete(ctx, []string{name}), storage.ErrLimit)
		_, err := blobs.Get(ctx, name, 0, 1)
		wantError(t, "get "+name, err, storage.ErrLimit)
	}
	for _, r := range [][2]int64{{-1, 1}, {0, 0}, {0, -2}} {
		_, err := blobs.Get(ctx, "a", r[0], r[1])
		wantError(t, fmt.Sprint("range ", r), err, storage.ErrLimit)
	}
	_, err := blobs.List(ctx, "no-slash", "")
	wantError(t, "list", err, storage.ErrLimit)

	ended, cancel := context.WithCancel(ctx)
	cancel()
	wantError(t, "put with an ended context", blobs.Put(ended, "a", nil), context.Canceled)
}

func listNames(t *testing.T, blobs storage.Blobs, prefix, after string) (names []string) {
	t.Helper()
	objects, err := blobs.List(t.Context(), prefix, after)
	must(t, err)
	for _, object := range objects {
		names = append(names, object.Name)
	}
	return names
}
