package engine_test

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"net/http"
	"testing"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/subscription"
)

// Whatever is given as a position gets an answer or a refusal, and never passes for a fault of the server or its data.
// Each input is tried as text, and as the bytes of a cursor with a sound checksum.
func FuzzPosition(f *testing.F) {
	w := newWorld(f, engine.Options{})
	w.create("f", api.SettingsPatch{})
	for i := range 8 {
		w.commit("f", put("a", 0, fmt.Sprint(i)), put(fmt.Sprint("k", i%3), 0, "v"), tombstone("b", 0))
	}
	w.ok(w.Compactor.Trim(f.Context(), "f", "1"))
	w.compact("f", 3)
	_, _, err := w.Subscriptions.Bind(f.Context(), "s", "f", "4")
	w.ok(err)

	for _, text := range []string{"0", "5", "-1", "earliest", "head~2", "offset:14", "2026-01-01", "2026-01-01T00:00:00.5+01:00"} {
		f.Add([]byte(text))
	}
	addCursor := func(end api.Position) {
		data, err := base64.RawURLEncoding.DecodeString(string(end))
		w.ok(err)
		f.Add(data[:len(data)-crc32.Size])
	}
	for _, mode := range []api.Mode{api.Raw, api.Latest} {
		q := api.PageQuery{Mode: mode, Limit: 1}
		page, err := w.Reader.Page(f.Context(), "f", q)
		w.ok(err)
		addCursor(page.End)
		own, err := w.Subscriptions.Page(f.Context(), subscription.Ref{Name: "s"}, api.SubscriptionQuery{PageQuery: q})
		w.ok(err)
		addCursor(own.End)
	}

	f.Fuzz(func(t *testing.T, data []byte) {
		ctx := t.Context()
		sum := crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))
		forged := base64.RawURLEncoding.EncodeToString(binary.LittleEndian.AppendUint32(data[:len(data):len(data)], sum))
		for _, at := range []api.Position{api.Position(data), api.Position(forged)} {
			answered := func(_ any, err error) {
				problem, ok := errors.AsType[*api.Error](err)
				if err != nil && (!ok || problem.Status >= http.StatusInternalServerError) {
					t.Fatalf("%q: %v", at, err)
				}
			}
			for _, mode := range []api.Mode{api.Raw, api.Latest} {
				q := api.PageQuery{Mode: mode, From: at}
				answered(w.Reader.Page(ctx, "f", q))
				answered(w.Subscriptions.Page(ctx, subscription.Ref{Name: "s"}, api.SubscriptionQuery{PageQuery: q}))
			}
			answered(w.Reader.Page(ctx, "f", api.PageQuery{From: "4", Mode: api.Latest, Since: at}))
			answered(w.Reader.Table(ctx, "f", api.TableQuery{At: at}, ""))
			answered(w.Reader.Diff(ctx, "f", api.DiffQuery{From: at}, api.ListQuery{}))
			answered(w.Reader.Log(ctx, "f", at, api.ListQuery{}))
		}
	})
}
