package apitest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/connector/backup"
	"github.com/sealfeed/sealfeed/shared/internal/testing/icebergtest"
)

func isCatalog(path string) bool { return strings.HasPrefix(path, "/iceberg/") }

// LoadedTable is the catalog's answer about a table.
type LoadedTable struct {
	Location string               `json:"metadata-location"`
	Metadata icebergtest.Metadata `json:"metadata"`
	Config   map[string]string    `json:"config"`
}

// Rows returns those of a snapshot, as text.
func (t LoadedTable) Rows(snapshot int64, get func(path string) ([]byte, error)) ([]string, error) {
	read, err := t.Metadata.Read(snapshot, get)
	return read.Rows, err
}

// fetch asks for a file as a reader would, but for the signature.
func (s *session) fetch(t LoadedTable, method, path, byteRange string) (status int, content []byte) {
	req := must(http.NewRequestWithContext(s.Context(), method, t.Config["s3.endpoint"]+strings.TrimPrefix(path, "s3:/"), nil))(s)
	req.Header.Set("Authorization",
		"AWS4-HMAC-SHA256 Credential="+t.Config["s3.access-key-id"]+"/20250101/us-east-1/s3/aws4_request, Signature=0")
	req.Header.Set("X-Amz-Security-Token", t.Config["s3.session-token"])
	if byteRange != "" {
		req.Header.Set("Range", "bytes="+byteRange)
	}
	resp := must(s.transport.RoundTrip(req))(s) //nolint:bodyclose // The linter loses track of it in must.
	defer resp.Body.Close()
	return resp.StatusCode, must(io.ReadAll(resp.Body))(s)
}

func (f feed) catalogPath() string {
	name := api.IcebergNameOf(f.Name())
	return "/iceberg/v1/namespaces/" + strings.ReplaceAll(name.Namespace, ".", "%1F") + "/tables/" + name.Table
}

func (f feed) loadTable() LoadedTable {
	return into[LoadedTable](f.s.get(f.catalogPath()), http.StatusOK)
}

// snapshot returns a snapshot's rows, with commas between. An id of 0 stands for the newest.
func (f feed) snapshot(id int64) string {
	t := f.loadTable()
	if id == 0 {
		id = t.Metadata.Current
	}
	return strings.Join(must(t.Rows(id, func(path string) ([]byte, error) {
		status, content := f.s.fetch(t, http.MethodGet, path, "")
		if status != http.StatusOK {
			return nil, fmt.Errorf("%s gave %d %s", path, status, content)
		}
		return content, nil
	}))(f.s), ",")
}

var priceSchema = api.Schema{
	Key: []string{"id"}, Columns: []api.Column{{Name: "id", Type: api.TypeText}, {Name: "price", Type: api.TypeInteger}},
}

func priced(id string, price int) api.Record {
	return jsonRow(id, fmt.Sprintf(`{"id":%q,"price":%d}`, id, price))
}

// typedFeed makes a feed whose commit 1 is its schema.
func (s *session) typedFeed(name string) feed {
	f := s.feed(name)
	s.do("PUT "+f.path, "").is(http.StatusCreated)
	must(f.SetSchema(s.Context(), priceSchema))(s)
	return f
}

func (f feed) setIceberg(seconds int) response {
	return f.s.do("PATCH "+f.path, fmt.Sprintf(`{"iceberg_s": %d}`, seconds))
}

func (f feed) refresh() api.IcebergTable { return must(f.RefreshIceberg(f.s.Context()))(f.s) }

func (s *session) icebergFeed(name string) feed {
	f := s.typedFeed(name)
	f.commit(priced("a", 1), priced("b", 2))
	f.setIceberg(api.MaxIcebergS).is(http.StatusOK)
	f.refresh()
	return f
}

func (r response) isCatalogError(status int, kind string) {
	r.s.Helper()
	var answer struct{ Error struct{ Type string } }
	if _ = json.Unmarshal([]byte(r.body), &answer); r.status != status ||
		(answer.Error.Type != kind && !strings.HasPrefix(r.request, "HEAD")) {
		r.s.Errorf("%s gave %d %.300s, want %d %s", r.request, r.status, r.body, status, kind)
	}
}

func icebergCatalog(s *session) {
	const namespaces = "/iceberg/v1/namespaces"
	top := randomName()
	f, nested := s.icebergFeed(top+".prices"), s.icebergFeed(top+".eu.prices")
	f.commit(priced("a", 3), tombstone("b", 0), priced("c", 4))
	f.commit(priced("d", 5))
	state := f.refresh()
	equal(s, "the state", []any{state.Namespace, state.Table, state.Snapshot, state.Rows}, []any{top, "prices", int64(4), int64(3)})
	equal(s, "as it is described", must(f.Iceberg(s.Context()))(s), state)
	equal(s, "the snapshots", []string{f.snapshot(2), f.snapshot(4), nested.snapshot(0)}, []string{"a 1,b 2", "a 3,c 4,d 5", "a 1,b 2"})

	s.get("/iceberg/v1/config?warehouse=any").is(http.StatusOK)
	reader := s.as(s.token([]string{top + "*"}, api.ScopeRead).Token)
	for path, want := range map[string]string{
		namespaces:                         `{"namespaces":[["TOP"]]}`,
		namespaces + "?parent=TOP":         `{"namespaces":[["TOP","eu"]]}`,
		namespaces + "/TOP%1Feu":           `{"namespace":["TOP","eu"],"properties":{}}`,
		namespaces + "/TOP/tables?other=1": `{"identifiers":[{"namespace":["TOP"],"name":"prices"}]}`,
	} {
		equal(s, path, strings.TrimSpace(reader.get(strings.ReplaceAll(path, "TOP", top)).body), strings.ReplaceAll(want, "TOP", top))
	}
	s.do("HEAD "+namespaces+"/"+top, "").is(http.StatusNoContent)
	s.do("HEAD "+f.catalogPath(), "").is(http.StatusNoContent)
	s.get(namespaces+"/"+top+"x/tables").isCatalogError(http.StatusNotFound, "NoSuchNamespaceException")
	s.get(f.catalogPath()+"x").isCatalogError(http.StatusNotFound, "NoSuchTableException")
	for _, write := range []string{
		"POST " + namespaces, "POST " + f.catalogPath(), "DELETE " + f.catalogPath(), "POST /iceberg/v1/tables/rename",
	} {
		s.do(write, "{}").isCatalogError(http.StatusNotAcceptable, "UnsupportedOperationException")
	}

	before := f.loadTable()
	must(f.Erase(s.Context(), api.EraseRequest{Keys: []string{"a"}, KeyToo: true}))(s)
	after := f.loadTable().Metadata
	equal(s, "a rewrite has an id of its own, and is the only snapshot", after.Current > 1<<62 && len(after.Snapshots) == 1, true)
	equal(s, "its rows", f.snapshot(0), "c 4,d 5")
	for _, snapshot := range before.Metadata.Snapshots {
		status, _ := s.fetch(before, http.MethodGet, snapshot.List, "")
		equal(s, "the status of an earlier snapshot's file", status, http.StatusNotFound)
	}

	place := must(backup.Open(s.Context(), s.TempDir()))(s)
	s.backUp(place, f.Name())
	s.ok(f.Delete(s.Context()))
	s.get(f.catalogPath()).isCatalogError(http.StatusNotFound, "NoSuchTableException")
	s.restore(place, f.Name())
	f.refresh()
	equal(s, "the restored feed's table", f.snapshot(4), "c 4,d 5")
}

func icebergSettings(s *session) {
	name := randomName()
	s.newFeed("").setIceberg(60).refused(api.ErrInvalidRequest, "no schema", "schema set")
	s.do("PUT /v1/feeds/"+name, `{"iceberg_s": 60}`).refused(api.ErrInvalidRequest, "no schema")
	s.typedFeed(name+".").setIceberg(60).refused(api.ErrInvalidRequest, "empty")
	f, rival := s.typedFeed(name), s.typedFeed("default."+strings.ToUpper(name))
	f.setIceberg(-1).refused(api.ErrInvalidRequest, "iceberg_s")
	s.do("POST "+f.path+"/iceberg/refresh", "").refused(api.ErrInvalidRequest, "--iceberg")

	f.setIceberg(1).is(http.StatusOK)
	rival.setIceberg(60).refused(api.ErrInvalidRequest, "another feed")
	commit := f.commit(priced("a", 1))
	s.eventually("the table follows by itself", func() bool { return must(f.Iceberg(s.Context()))(s).Commit == commit })
	equal(s, "a fork's setting", f.fork("").describe().IcebergS, 0)

	must(f.DropSchema(s.Context()))(s)
	if _, err := f.RefreshIceberg(s.Context()); err == nil || !strings.Contains(err.Error(), "no schema") {
		s.Errorf("a refresh with no schema gave %v", err)
	}
	mine := s.as(s.token([]string{name}, api.ScopeRead).Token)
	s.eventually("the status has it", func() bool {
		return strings.Contains(mine.get("/v1/status").body, string(api.AttentionIcebergFailing))
	})
	must(f.Erase(s.Context(), api.EraseRequest{Keys: []string{"a"}}))(s)
	s.get(f.catalogPath()).isCatalogError(http.StatusNotFound, "NoSuchTableException")

	f.setIceberg(0).is(http.StatusOK)
	rival.setIceberg(60).is(http.StatusOK)
	equal(s, "the rows of the feed that has the name now", rival.refresh().Rows, 0)
	equal(s, "its snapshot", rival.snapshot(1), "")
}

func icebergPoints(s *session) {
	a, b := s.newFeed(""), s.newFeed("")
	c := s.newConnector(a, b)
	for _, f := range []feed{a, b} {
		s.ok(c.seal(f.Feed, api.SealRequest{AsOf: minute(1), Schema: &priceSchema}, priced("x", 1)))
		f.setIceberg(api.MaxIcebergS).is(http.StatusOK)
	}
	s.do("POST "+a.path+"/iceberg/refresh", "").refused(api.ErrPositionAhead, "no complete point")
	c.point(1)
	s.ok(c.seal(a.Feed, api.SealRequest{AsOf: minute(2)}, priced("x", 2)))
	a.refresh()
	equal(s, "a table while the next point is not complete", a.snapshot(0), "x 1")
	s.ok(c.seal(b.Feed, api.SealRequest{AsOf: minute(2)}, priced("x", 2)))
	c.point(2)
	a.refresh()
	equal(s, "once it is", a.snapshot(0), "x 2")
	s.eventually("the other table follows", func() bool { return must(b.Iceberg(s.Context()))(s).Commit == b.describe().Head })
}

func accessToTheCatalog(s *session) {
	secret, mine := s.icebergFeed(randomName()+".secret"), s.icebergFeed(randomName()+".mine")
	reader := s.as(s.token([]string{mine.Name()}, api.ScopeRead).Token)
	writer := s.as(s.token([]string{"*"}, api.ScopeAppend, api.ScopeConsume).Token)
	names := strings.NewReplacer("{namespace}", api.IcebergNameOf(secret.Name()).Namespace, "{table}", "secret")
	for route := range s.spec.operations {
		if _, path, _ := strings.Cut(route, " "); !isCatalog(path) {
			continue
		}
		request := names.Replace(route)
		s.as("").do(request, "").isCatalogError(http.StatusUnauthorized, "NotAuthorizedException")
		writer.do(request, "").isCatalogError(http.StatusForbidden, "ForbiddenException")
		if answer := reader.do(request, ""); request != route {
			answer.is(http.StatusNotFound)
		} else if strings.Contains(answer.is(http.StatusOK).body, names.Replace("{namespace}")) {
			s.Errorf("%s shows what the token may not see: %s", route, answer.body)
		}
	}

	own := reader.feed(mine.Name()).loadTable()
	if own.Config["s3.endpoint"] != s.target.URL {
		return // S3 has the files, and the emulator enforces no policy.
	}
	status := func(t LoadedTable, method, path string) int {
		status, _ := s.fetch(t, method, path, "")
		return status
	}
	_, whole := s.fetch(own, http.MethodGet, own.Location, "")
	_, part := s.fetch(own, http.MethodGet, own.Location, "-8")
	equal(s, "a range", part, whole[len(whole)-8:])
	equal(s, "its own file", status(own, http.MethodHead, own.Location), http.StatusOK)
	equal(s, "another table's", status(own, http.MethodGet, secret.loadTable().Location), http.StatusForbidden)
	equal(s, "a write", status(own, http.MethodDelete, own.Location), http.StatusForbidden)
	s.as(own.Config["s3.session-token"]).get(mine.path).refused(api.ErrUnauthorized)
	bearer := LoadedTable{Config: map[string]string{"s3.endpoint": s.target.URL, "s3.session-token": reader.target.Token}}
	equal(s, "a token in place of the credential", status(bearer, http.MethodGet, own.Location), http.StatusForbidden)
	mine.setIceberg(0).is(http.StatusOK)
	equal(s, "once the table is off", status(own, http.MethodGet, own.Location), http.StatusForbidden)
}
