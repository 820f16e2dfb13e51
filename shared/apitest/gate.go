package apitest

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

// loadAs loads rows of an id and a qty, written as "1:10 2:20".
func (f feed) loadAs(who *client.Client, rows string, request api.LoadRequest) (api.LoadResult, error) {
	return who.Feed(f.Name()).Load(f.s.Context(), func(yield func([]byte, error) bool) {
		for row := range strings.FieldsSeq(rows) {
			id, qty, _ := strings.Cut(row, ":")
			if !yield(fmt.Appendf(nil, `{"id":%q,"qty":%q}`, id, qty), nil) {
				return
			}
		}
	}, request)
}

func (f feed) load(rows string, request api.LoadRequest) api.LoadResult {
	f.s.Helper()
	return must(f.loadAs(f.s.client, rows, request))(f.s)
}

func (f feed) refusesLoad(rows string, request api.LoadRequest, words string) {
	f.s.Helper()
	if _, err := f.loadAs(f.s.client, rows, request); !errors.Is(err, api.ErrInvalidRecord) || !strings.Contains(err.Error(), words) {
		f.s.Errorf("loading %s gives %v, want %q", rows, err, words)
	}
}

func (f feed) setChecks(checks ...api.Check) {
	schema := must(f.Schema(f.s.Context(), ""))(f.s)
	schema.Version, schema.Checks = schema.Version+1, checks
	must(f.SetSchema(f.s.Context(), schema))(f.s)
}

func (f feed) attention(who *client.Client) (kinds []api.AttentionKind) {
	for _, item := range collect(f.s, who.Status(f.s.Context())) {
		if item.Feed == f.Name() {
			kinds = append(kinds, item.Kind)
		}
	}
	return kinds
}

var (
	byID       = api.LoadRequest{Key: []string{"id"}}
	asSaved    = api.LoadRequest{}
	ofQuantity = []string{"qty"}
)

func loadsOfRows(s *session) {
	f := s.feed(randomName())
	first := f.load("a:10 b:20 c:30 d:40", byID)
	equal(s, "the keys added", first.Added, 4)
	equal(s, "the schema", f.types(""), "v1 id:text qty:integer")
	equal(s, "the commit of equal rows", f.load("d:4e1 c:30.0 b:20 a:10", asSaved).Commit, nil)

	loader := s.as(s.token([]string{f.Name()}, api.ScopeRead, api.ScopeAppend).Token)
	next := must(f.loadAs(loader.client, "a:10 b:20.5 c:30 e:50", asSaved))(s)
	equal(s, "what a load did", next.LoadChanges, api.LoadChanges{Added: 1, Changed: 1, Deleted: 1, Unchanged: 2})
	equal(s, "its records", next.Records, 3)
	equal(s, "the schema, widened", f.types(""), "v2 id:text qty:decimal(20,1)")
	for _, request := range []api.LoadRequest{{MaxDeleted: "1"}, {Types: []string{"qty=text"}}} {
		_, err := f.loadAs(loader.client, "a:1 b:2 c:3 e:5", request)
		equal(s, "changing the rules without admin is forbidden", errors.Is(err, api.ErrForbidden), true)
	}

	f.refusesLoad("a:10 b:many c:30 e:50", asSaved, `line 2: in the column "qty", "many"`)
	f.refusesLoad("a:10 a:11", asSaved, "line 2")
	f.refusesLoad("a:10", asSaved, "would delete 3")
	equal(s, "a dry run's count", f.load("f:60", api.LoadRequest{Changes: true, DryRun: true}).Added, 1)
	equal(s, "the head", f.describe().Head, 2)

	must(f.Erase(s.Context(), api.EraseRequest{Keys: []string{"e"}}))(s)
	equal(s, "the erased rows left out", f.load("a:10 b:20.5 c:30 e:50", asSaved).Suppressed, 1)
	equal(s, "the streams left open", len(collect(s, f.Streams(s.Context(), api.StreamOpen))), 0)

	snapshot := must(f.Open(s.Context(), api.OpenRequest{Snapshot: true}))(s)
	s.do(fmt.Sprint("POST ", f.path, "/streams/", snapshot.Number(), "/seal"), "").refused(api.ErrInvalidRequest)
	f.verify()
}

// A request's columns say nothing of the order of a row's members, nor that it has them all.
func loadsOfRowsWithColumns(s *session) {
	f := s.feed(randomName())
	rows := func(yield func([]byte, error) bool) {
		for row := range strings.FieldsSeq(`{"id":"a","from":"x","to":"y"} {"to":"y","id":"b","from":"x"} {"id":"c","to":"y"}`) {
			if !yield([]byte(row), nil) {
				return
			}
		}
	}
	request := api.LoadRequest{Key: []string{"id"}, Columns: []api.LoadColumn{{Name: "id"}, {Name: "from"}, {Name: "to"}}}
	must(f.Load(s.Context(), rows, request))(s)
	for key, want := range map[string]string{
		"a": `{"from":"x","id":"a","to":"y"}`, "b": `{"from":"x","id":"b","to":"y"}`, "c": `{"id":"c","to":"y"}`,
	} {
		equal(s, "row "+key, string(must(f.Latest(s.Context(), key, ""))(s).Value), want)
	}
}

func checksOfATable(s *session) {
	ctx, f := s.Context(), s.feed(randomName())
	f.load("a:10 b:20 c:30", byID)
	side := f.fork("")
	f.setChecks(
		api.Check{Kind: api.CheckMin, Columns: ofQuantity, Value: "0"}, api.Check{Kind: api.CheckUnique, Columns: ofQuantity},
		api.Check{Kind: api.CheckMaxChange, Columns: ofQuantity, Value: "50%"}, api.Check{Kind: api.CheckMinRows, Value: "3"})
	s.do("POST "+f.path+"/records", `{"records": [{"key": "d", "value": {"id": "d", "qty": 5}}]}`).refused(api.ErrInvalidRequest, "unique")

	// A writer that does no checking of its own meets them when it seals.
	row := func(id string, qty int) api.Record { return object(id, fmt.Sprintf(`{"id":%q,"qty":%d}`, id, qty)) }
	seal := func(records ...api.Record) response {
		stream := must(f.Open(ctx, api.OpenRequest{}))(s)
		must(stream.Append(ctx, records, client.DeferChecks()))(s)
		return s.do(fmt.Sprint("POST ", f.path, "/streams/", stream.Number(), "/seal"), "")
	}
	seal(row("d", -1)).refused(api.ErrInvalidRecord, "minimum")
	seal(row("d", 20)).refused(api.ErrInvalidRecord, `"qty"`)
	seal(row("a", 16)).refused(api.ErrInvalidRecord, "50%")
	seal(row("a", 14), row("a", 19)).refused(api.ErrInvalidRecord, "50%")
	seal(tombstone("c", 0)).refused(api.ErrInvalidRecord, "3")
	equal(s, "the head", f.describe().Head, 2)
	seal(row("b", 30), row("c", 15)).is(http.StatusOK) // One takes the value that the other gives up.

	side.commit(row("d", 15))
	s.do("POST /v1/merge", fmt.Sprintf(`{"left": %q, "right": %q}`, f.Name(), side.Name())).refused(api.ErrInvalidRecord, `"qty"`)
	equal(s, "the keys that a revert moves too far", must(f.Revert(ctx, api.RevertRequest{To: "2"}))(s).Applied, 2)

	f.refusesLoad("a:-1 b:20 c:30", api.LoadRequest{Force: true}, "minimum")
	partial := f.load("a:-1 b:21 c:30", api.LoadRequest{Rejects: true, MaxRejected: "1"})
	equal(s, "the rejected lines", partial.Rejects[0].Lines, []int{1})
	equal(s, "a rejected key's row", f.table()["a"], `{"id":"a","qty":"10"}`)

	must(f.Erase(ctx, api.EraseRequest{Keys: []string{"a"}}))(s)
	equal(s, "the rows after an erasure", len(f.table()), 2)
	equal(s, "a fork's checks", len(must(f.fork("").Schema(ctx, ""))(s).Checks), 4)
	f.verify()
}

func reviews(s *session) {
	ctx, f := s.Context(), s.feed(randomName())
	f.load("a:10 b:20 c:30", byID)
	must(f.Update(ctx, api.SettingsPatch{Review: new(true)}))(s)
	vendor, reviewer := s.token([]string{f.Name()}, api.ScopeRead, api.ScopeAppend), s.token([]string{f.Name()}, api.ScopeAdmin)
	loader, admin := s.as(vendor.Token), s.as(reviewer.Token)
	path := func(stream api.StreamNum, action string) string {
		return fmt.Sprint("POST ", f.path, "/streams/", stream, "/", action)
	}

	loader.do("POST "+f.path+"/records", `{"records": [{"key": "a", "tombstone": true}]}`).refused(api.ErrForbidden, "review")
	own := must(loader.client.Feed(f.Name()).Open(ctx, api.OpenRequest{}))(s)
	must(own.Append(ctx, []api.Record{tombstone("a", 0)}))(s)
	loader.do(path(own.Number(), "seal"), "").refused(api.ErrForbidden, "review")
	s.ok(own.Abort(ctx))

	good := must(f.loadAs(loader.client, "a:11 b:20 d:40", api.LoadRequest{Force: true}))(s)
	other := must(f.loadAs(loader.client, "a:99 b:20 c:30", asSaved))(s)
	equal(s, "a load is held", good.Held && good.Commit == nil, true)
	equal(s, "the held loads", len(collect(s, f.HeldLoads(ctx))), 2)
	equal(s, "the status", f.attention(loader.client), []api.AttentionKind{api.AttentionHeld, api.AttentionHeld})
	loader.do(path(good.Stream, "approve"), "").refused(api.ErrForbidden)
	admin.do(path(good.Stream, "seal"), "").refused(api.ErrStreamClosed)
	admin.do(path(good.Stream, "records"), `{"records": [{"key": "b", "tombstone": true}]}`).refused(api.ErrStreamClosed)
	equal(s, "the head", f.describe().Head, 1)

	shown := collect(s, f.Changes(ctx, api.DiffQuery{Stream: good.Stream}))
	must(admin.client.Feed(f.Name()).Stream(good.Stream).Approve(ctx))(s)
	equal(s, "what was published", collect(s, f.Changes(ctx, api.DiffQuery{From: "1"})), shown)
	commit := collect(s, f.Log(ctx, "1"))[0]
	equal(s, "who wrote and approved it", []string{commit.Author, commit.ApprovedBy}, []string{vendor.Name, reviewer.Name})
	s.get(fmt.Sprint(f.path, "/diff?stream=", other.Stream)).refused(api.ErrHeadMoved)
	admin.do(path(other.Stream, "approve"), "").refused(api.ErrHeadMoved)

	rejected := f.load("a:12 b:20 d:40", asSaved)
	s.ok(f.Stream(rejected.Stream).Reject(ctx))
	admin.do(path(rejected.Stream, "approve"), "").refused(api.ErrStreamAborted)
	equal(s, "the status afterwards", f.attention(loader.client), nil)

	// An erasure is not held, and reaches a load that is.
	held := f.load("a:11 b:21 d:40 secret:1", asSaved)
	must(f.Erase(ctx, api.EraseRequest{Keys: []string{"secret"}, KeyToo: true}))(s)
	answer := s.get(fmt.Sprint(f.path, "/streams/", held.Stream, "/records"))
	equal(s, "the held load has the erased key", strings.Contains(answer.body, "secret"), false)
	f.verify()
}

func statusOfFeeds(s *session) {
	ctx, f := s.Context(), s.feed(randomName())
	f.load("a:10 b:20", byID)
	mine, stranger := s.as(s.token([]string{f.Name()}, api.ScopeRead).Token), s.as(s.token([]string{randomName()}, api.ScopeAdmin).Token)
	f.refusesLoad("a:10 secret:marker", asSaved, "marker")
	equal(s, "the status", f.attention(mine.client), []api.AttentionKind{api.AttentionRefused})
	equal(s, "what another token sees", f.attention(stranger.client), nil)
	equal(s, "the refusal's cells", f.describe().LastRefusal.Cells, []api.RefusedCell{{Line: 2, Column: "qty", Check: api.CheckType}})

	s.do("POST "+f.path+"/loads", `{"refusal": {"cause": "checks", "cells": [{"line": 1, "column": "secret", "check": "marker"}]}}`).
		is(http.StatusNoContent)
	kept := s.get(f.path).body + mine.get("/v1/status").body
	equal(s, "a key or a value is kept", strings.Contains(kept, "secret") || strings.Contains(kept, "marker"), false)

	must(f.Update(ctx, api.SettingsPatch{ExpectEveryS: new(int64(1))}))(s)
	s.eventually("the feed is late", func() bool { return len(f.attention(mine.client)) == 2 })
	must(f.Update(ctx, api.SettingsPatch{ExpectEveryS: new(int64(26 * time.Hour / time.Second))}))(s)
	before := f.describe().LastArrival
	equal(s, "the commit of equal rows", f.load("a:10 b:20", asSaved).Commit, nil)
	equal(s, "they count as an arrival", f.describe().LastArrival.After(before), true)
	equal(s, "the status after them", f.attention(mine.client), nil)
}

func mergeByCell(s *session) {
	ctx, f := s.Context(), s.newFeed("")
	f.commit(object("a", `{"x":1,"y":1}`), object("b", `{"x":1,"y":1,"z":1}`))
	side := f.fork("")
	f.commit(object("a", `{"x":2,"y":1}`), object("b", `{"x":2,"y":2,"z":1}`))
	side.commit(object("a", `{"x":1,"y":3}`), object("b", `{"x":3,"y":1,"z":3}`))
	request := api.MergeRequest{Left: f.Name(), Right: side.Name()}
	preview := collect(s, s.client.PreviewMerge(ctx, request))[0].Changes
	equal(s, "what is taken of other cells", preview[0].Take, api.Both)
	equal(s, "the cells in conflict", preview[1].Columns, []string{"x"})
	s.do("POST /v1/merge", fmt.Sprintf(`{"left": %q, "right": %q}`, f.Name(), side.Name())).refused(api.ErrMergeConflict, `"b" (in "x")`)

	request.OnConflict = api.ConflictLeft
	must(s.client.Merge(ctx, request))(s)
	equal(s, "the merged rows", f.table(), map[string]string{"a": `{"x":2,"y":3}`, "b": `{"x":2,"y":2,"z":3}`})
	must(f.Revert(ctx, api.RevertRequest{Commit: "2"}))(s)
	equal(s, "the rows with one commit undone", f.table(), map[string]string{"a": `{"x":1,"y":3}`, "b": `{"x":1,"y":1,"z":3}`})
}
