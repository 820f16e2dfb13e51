package apitest

import (
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

func object(key, value string) api.Record {
	return api.Record{Key: key, Form: api.JSON, Value: []byte(value)}
}

// stock returns a schema with the key id, and a column qty of that type.
func stock(qty api.ColumnType, declared bool) api.Schema {
	return api.Schema{Key: []string{"id"}, Columns: []api.Column{{Name: "id", Type: "integer"}, {Name: "qty", Type: qty, Declared: declared}}}
}

func (f feed) types(at api.Position) string {
	schema := must(f.Schema(f.s.Context(), at))(f.s)
	text := fmt.Sprint("v", schema.Version)
	for _, column := range schema.Columns {
		text += " " + column.Name + ":" + string(column.Type)
	}
	return text
}

func schemas(s *session) {
	ctx, f := s.Context(), s.newFeed("")
	s.get(f.path + "/schema").refused(api.ErrSchemaNotFound)
	f.commit(object("1", `{"id":1,"qty":"12"}`), object("2", `{"id":2,"qty":"n/a"}`))
	const body = `{"key": ["id"], "columns": [{"name": "id", "type": "integer"}, {"name": "qty", "type": "INT"}]}`
	problem := s.do("PUT "+f.path+"/schema", body).refused(api.ErrInvalidRecord, "offset 1", `"qty"`)
	equal(s, "the stored refusal has the value", strings.Contains(problem.Detail, "n/a"), false)
	s.do("PUT "+f.path+"/schema", strings.Replace(body, "INT", "money", 1)).refused(api.ErrInvalidRequest, "money")

	f.commit(tombstone("2", 0))
	equal(s, "the commit", *into[api.SchemaChange](s.do("PUT "+f.path+"/schema", body), http.StatusOK).Commit, 3)
	equal(s, "a repeat's commit", must(f.SetSchema(ctx, stock("integer", false)))(s).Commit, nil)
	equal(s, "its records", collect(s, f.Log(ctx, "2"))[0].Records, 0)
	equal(s, "the feed's records", f.describe().Records, 3)
	equal(s, "the schema", f.types(""), "v1 id:integer qty:integer")
	s.get(f.path + "/schema?at=2").refused(api.ErrSchemaNotFound)
	equal(s, "a read over the commit", len(f.read(api.PageQuery{From: "2"})), 0)

	f.commit(object("1.0", `{"qty":12.0,"id":"1"}`))
	equal(s, "the rows, after another spelling", len(f.table()), 1)
	equal(s, "its diff", len(collect(s, f.Diff(ctx, "3", "4")))+len(collect(s, f.Changes(ctx, api.DiffQuery{From: "3"}))), 0)
	f.commit(object("1", `{"id":"1.0","qty":12.5}`))
	equal(s, "the schema, widened by an append", f.types(""), "v2 id:integer qty:decimal(20,1)")
	equal(s, "the cells that differ", collect(s, f.Changes(ctx, api.DiffQuery{From: "4"}))[0].Fields, []string{"qty"})
	equal(s, "the schema before", f.types("4"), "v1 id:integer qty:integer")

	early := f.fork("4")
	equal(s, "a fork's schema", early.types(""), "v1 id:integer qty:integer")
	must(f.Compact(ctx, "head"))(s)
	must(f.Maintain(ctx))(s)
	equal(s, "the schema after a compaction", f.types(""), "v2 id:integer qty:decimal(20,1)")
	equal(s, "the records after it", f.describe().Records, 2)
	f.verify()

	must(early.DropSchema(ctx))(s)
	early.commit(put("any", 0, "thing"))
	equal(s, "what it shows", early.describe().Schema, api.SchemaSummary{Version: 2, Commit: 5, Dropped: true})
	early.verify()
}

func everyWriterIsHeldToTheSchema(s *session) {
	ctx, f := s.Context(), s.newFeed("")
	other := f.fork("")
	opened := must(f.Open(ctx, api.OpenRequest{}))(s)
	must(opened.Append(ctx, []api.Record{object("1", `{"id":1,"qty":"many"}`)}))(s)
	must(f.SetSchema(ctx, stock("integer", true)))(s)
	s.do(fmt.Sprint("POST ", f.path, "/streams/", opened.Number(), "/seal"), "").refused(api.ErrInvalidRecord, "record 0", `"qty"`)

	stream := must(f.Open(ctx, api.OpenRequest{}))(s)
	for record, column := range map[string]string{
		`{"key": "1", "value": {"id": 1, "qty": 1.5}}`:  `"qty"`,
		`{"key": "1", "value": {"id": 1, "colour": 1}}`: `"colour"`,
		`{"key": "2", "value": {"id": 1}}`:              `"id"`,
		`{"value": {"id": 1}}`:                          `"id"`,
		`{"key": "1", "value": "text"}`:                 "not a JSON object",
	} {
		problem := s.do("POST "+f.path+"/records", `{"records": [{"key": "9", "tombstone": true}, `+record+`]}`).
			refused(api.ErrInvalidRecord, column)
		equal(s, "the index", *problem.Index, 1)
		s.do(fmt.Sprint("POST ", f.path, "/streams/", stream.Number(), "/records"), `{"records": [`+record+`]}`).
			refused(api.ErrInvalidRecord, column)
		s.do("POST /v1/transactions", `{"appends": [{"feed": "`+f.Name()+`", "records": [`+record+`]}]}`).
			refused(api.ErrInvalidRecord, column)
	}
	must(stream.Append(ctx, []api.Record{object("1", `{"id":1,"qty":"many"}`)}, client.DeferChecks()))(s)
	s.do(fmt.Sprint("POST ", f.path, "/streams/", stream.Number(), "/seal"), "").refused(api.ErrInvalidRecord, `"qty"`)

	other.commit(object("1", `{"id":1,"qty":"many"}`))
	s.do("POST /v1/merge", `{"left": "`+f.Name()+`", "right": "`+other.Name()+`"}`).refused(api.ErrInvalidRecord, `"qty"`)
	equal(s, "the feed's records", f.describe().Records, 0)
}

func aRevertTakesTheSchemaBack(s *session) {
	ctx, f := s.Context(), s.newFeed("")
	f.commit(put("1", 0, "no row"))
	f.commit(object("1", `{"id":1,"qty":1}`))
	must(f.SetSchema(ctx, stock("integer", false)))(s)
	stream := must(f.Open(ctx, api.OpenRequest{}))(s)
	must(stream.Append(ctx, []api.Record{object("1", `{"id":1,"count":1}`)}, client.DeferChecks()))(s)
	renamed := stock("integer", false)
	renamed.Columns[1].Name = "count"
	must(stream.Seal(ctx, api.SealRequest{Schema: &renamed}))(s)
	equal(s, "the schema", f.types(""), "v2 id:integer count:integer")

	must(f.Revert(ctx, api.RevertRequest{Commit: "4"}))(s)
	equal(s, "the schema after a revert", f.types(""), "v3 id:integer qty:integer")
	f.commit(object("1", `{"id":1,"qty":2}`))
	must(f.Revert(ctx, api.RevertRequest{To: "2"}))(s)
	equal(s, "the schema after a revert to rows that fit it", f.types(""), "v3 id:integer qty:integer")
	must(f.Revert(ctx, api.RevertRequest{To: "1"}))(s)
	equal(s, "the table", f.table(), map[string]string{"1": "no row"})
	equal(s, "the schema after a revert to rows that do not", f.describe().Schema, api.SchemaSummary{Version: 4, Commit: 8})
}

func whoMayChangeASchema(s *session) {
	ctx, f := s.Context(), s.newFeed("")
	request := api.TokenRequest{Name: randomName(), Feeds: []string{f.Name()}, Scopes: []api.Scope{api.ScopeAppend}}
	producer := s.as(must(s.client.CreateToken(ctx, request))(s).Token)
	seal := func(columns string) response {
		stream := must(producer.client.Feed(f.Name()).Open(ctx, api.OpenRequest{}))(s)
		path := fmt.Sprint("POST ", f.path, "/streams/", stream.Number(), "/seal")
		return producer.do(path, `{"schema": {"key": ["id"], "columns": [{"name": "id", "type": "text"}, `+columns+`]}}`)
	}
	seal(`{"name": "qty", "type": "integer", "declared": true}`).refused(api.ErrForbidden, "admin")
	seal(`{"name": "qty", "type": "integer"}`).is(http.StatusOK)
	seal(`{"name": "qty", "type": "decimal(21,2)"}`).is(http.StatusOK)
	seal(`{"name": "qty", "type": "text"}`).refused(api.ErrForbidden, "admin")
	seal(`{"name": "qty", "type": "decimal(21,2)"}, {"name": "more", "type": "text"}`).refused(api.ErrForbidden, "admin")
	must(f.DropSchema(ctx))(s)
	seal(`{"name": "qty", "type": "integer"}`).refused(api.ErrForbidden, "admin")
}

// schemaAgainstRacingAppends has either the schema or the bad row refused, whichever comes second.
func schemaAgainstRacingAppends(s *session) {
	for round := range s.scaled(8, 2) {
		ctx, f := s.Context(), s.newFeed(neverSeals)
		must(f.Append(ctx, []api.Record{object("0", `{"id":0}`)}))(s)
		var appendErr, schemaErr error
		var racers sync.WaitGroup
		racers.Go(func() { _, appendErr = f.Append(ctx, []api.Record{object("1", `{"id":1,"qty":"many"}`)}) })
		if round == 0 {
			racers.Wait() // It is acknowledged, but not sealed.
		}
		racers.Go(func() { _, schemaErr = f.SetSchema(ctx, stock("integer", true)) })
		racers.Wait()
		if (appendErr == nil) == (schemaErr == nil) {
			s.Fatalf("the append gave %v, and the schema %v", appendErr, schemaErr)
		}
	}
}

func acksPassABlankCommit(s *session) {
	ctx, f := s.Context(), s.newFeed("")
	name := randomName()
	s.do("PUT /v1/subscriptions/"+name+"?feed="+f.Name()+"&from=earliest", "")
	f.commit(object("1", `{"id":1}`))
	must(f.SetSchema(ctx, stock("integer", true)))(s)
	f.commit(object("2", `{"id":2}`))
	acked := into[api.Subscription](s.do("POST /v1/subscriptions/"+name+"/ack", `{"offsets": [0, 2]}`), http.StatusOK)
	equal(s, "its commit and backlog", fmt.Sprint(acked.Commit, acked.Backlog), "3 0")
	s.get(f.path+"/records/1").refused(api.ErrRecordNotFound, "no records")
}
