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

// connector fills feeds as one exclusive source.
type connector struct {
	*session
	id    string
	state api.SourceState
}

func (s *session) newConnector(feeds ...feed) *connector {
	c := &connector{session: s, id: randomName(), state: api.SourceState{Name: "the shop", Activity: api.SourceRunning, InGap: true}}
	for _, f := range feeds {
		c.state.Feeds = append(c.state.Feeds, api.SourceFeed{Name: f.Name(), ID: f.describe().ID})
		s.ok(c.seal(f.Feed, api.SealRequest{}))
	}
	c.report(func(*api.SourceState) {})
	return c
}

func (c *connector) seal(f *client.Feed, request api.SealRequest, records ...api.Record) error {
	revision := must(f.Describe(c.Context()))(c.session).Source.Revision + 1
	stream := must(f.Open(c.Context(), api.OpenRequest{}))(c.session)
	if len(records) > 0 {
		must(stream.Append(c.Context(), records, client.DeferChecks()))(c.session)
	}
	request.Source = api.Source{Name: "a table", Revision: revision, Exclusive: true, ID: c.id}
	_, err := stream.Seal(c.Context(), request)
	return err
}

func (c *connector) report(change func(*api.SourceState)) {
	c.Helper()
	for i, f := range c.state.Feeds {
		c.state.Feeds[i].Revision = c.feed(f.Name).describe().Source.Revision
	}
	c.state.Revision++
	change(&c.state)
	c.state = must(c.client.ReportSource(c.Context(), c.id, c.state))(c.session)
}

func minute(n int) api.Date { return api.Date(fmt.Sprintf("2025-03-03T10:%02d:00Z", n)) }

func (c *connector) point(n int) {
	c.Helper()
	c.report(func(s *api.SourceState) { s.Point, s.InGap, s.Position = minute(n), false, fmt.Sprint("at ", n) })
}

func jsonRow(key, value string) api.Record {
	return api.Record{Key: key, Form: api.JSON, Value: []byte(value)}
}

func exclusiveSources(s *session) {
	f, used := s.newFeed(""), s.newFeed("")
	used.commit(put("theirs", 0, "1"))
	early := must(f.Open(s.Context(), api.OpenRequest{}))(s)
	must(early.Append(s.Context(), []api.Record{put("early", 0, "1")}))(s)
	c := s.newConnector(f)

	s.do("POST "+f.path+"/records", `{"records": [{"key": "a", "value": "1"}]}`).refused(api.ErrInvalidRequest, "no other writes")
	s.do("POST "+f.path+"/streams/1/seal", `{}`).refused(api.ErrInvalidRequest, "no other writes")
	s.do("POST "+f.path+"/revert", `{"to": 0, "force": true}`).refused(api.ErrInvalidRequest, "no other writes")

	writer := s.as(s.token([]string{f.Name(), used.Name()}, api.ScopeRead, api.ScopeAppend).Token).client
	equal(s, "a writer cannot take a feed over", errors.Is(c.seal(writer.Feed(used.Name()), api.SealRequest{}), api.ErrForbidden), true)

	schema := api.Schema{Key: []string{"id"}, Columns: []api.Column{
		{Name: "id", Type: api.TypeInteger, Declared: true}, {Name: "n", Type: "decimal(4,2)", Declared: true, NonFinite: true},
	}}
	own := writer.Feed(f.Name())
	s.ok(c.seal(own, api.SealRequest{Schema: &schema}, jsonRow("1", `{"id":1,"n":"NaN"}`), jsonRow("2", `{"id":2,"n":1.5}`)))
	s.get(f.path+"/scan").refused(api.ErrInvalidRecord, `key "1"`, "NaN")
	schema.Checks = []api.Check{{Kind: api.CheckRequired, Columns: []string{"n"}}}
	must(f.SetSchema(s.Context(), schema))(s)
	schema.Columns[1] = api.Column{Name: "n", Type: api.TypeText, Declared: true}
	s.ok(c.seal(own, api.SealRequest{Schema: &schema}))
	s.get(f.path + "/scan").is(http.StatusOK)
	schema.Checks = nil
	equal(s, "the source cannot remove a check", errors.Is(c.seal(own, api.SealRequest{Schema: &schema}), api.ErrForbidden), true)

	f.erase(api.EraseRequest{Keys: []string{"1"}})
	equal(s, "the table after an erasure", f.table(), map[string]string{"2": `{"id":2,"n":1.5}`})
	f.fork("").commit(jsonRow("3", `{"id":3,"n":"a fork is free"}`))
}

func points(s *session) {
	a, b := s.newFeed(""), s.newFeed("")
	c := s.newConnector(a, b)
	write := func(f feed, n int) {
		s.ok(c.seal(f.Feed, api.SealRequest{AsOf: minute(n)}, put("k", 0, fmt.Sprint(n))))
	}
	both := func(n int) string {
		q := api.TableQuery{At: api.AsOf(minute(n))}
		return a.rows(q) + " " + b.rows(q)
	}
	asOf := func(f feed, n int) response { return s.get(f.path + "/head?at=" + string(api.AsOf(minute(n)))) }
	newest := func() api.Position {
		found := must(s.client.NewestPoints(s.Context(), a.describe(), b.describe()))(s)
		equal(s, "the feeds have one newest point", found[a.Name()], found[b.Name()])
		return found[a.Name()]
	}

	write(a, 1)
	asOf(a, 1).refused(api.ErrInvalidRequest, "first point")
	write(b, 1)
	c.point(1)
	write(a, 3)
	asOf(a, 3).refused(api.ErrPositionAhead, string(minute(1)))
	equal(s, "the newest point, while the next is being written", newest(), api.AsOf(minute(1)))
	write(b, 3)
	c.point(3)
	equal(s, "between two points", both(2), "k=1 k=1")

	c.report(func(s *api.SourceState) { s.InGap = true })
	write(a, 5)
	asOf(b, 5).refused(api.ErrInvalidRequest, "no point", string(minute(3)))
	write(b, 7)
	c.point(7)

	c.report(func(s *api.SourceState) { s.Feeds[1].Until = minute(7) })
	write(a, 9)
	c.point(9)
	equal(s, "the newest point, with a feed that was left behind", newest(), api.AsOf(minute(7)))
	write(b, 11)
	c.report(func(s *api.SourceState) { s.Point, s.Feeds[1].Until = minute(11), "" })
	c.report(func(s *api.SourceState) { s.Activity = api.SourceIdle })

	for _, restored := range []bool{false, true} {
		if restored {
			c.report(func(s *api.SourceState) { s.Activity = api.SourceRunning })
			write(a, 13)
			place := s.newPlace()
			equal(s, "the point of the backup", s.backUp(place, a.Name(), b.Name())[0].Point, minute(11))
			s.ok(errors.Join(a.Delete(s.Context()), b.Delete(s.Context())))
			s.restore(place)
			equal(s, "the restored head", a.table(), map[string]string{"k": "13"})
			equal(s, "how far each had come", []string{a.describe().Source.Reached, b.describe().Source.Reached}, []string{"", "at 9"})
		}
		asOf(b, 5).refused(api.ErrInvalidRequest, string(minute(3)), string(minute(7)))
		asOf(b, 9).refused(api.ErrInvalidRequest, string(minute(7)), string(minute(11)))
		asOf(a, 9).is(http.StatusOK)
		equal(s, "the points around a gap", []string{both(3), both(7)}, []string{"k=3 k=3", "k=5 k=7"})
		equal(s, "after the last point of a source at rest", both(30), "k=9 k=11")
		equal(s, "the newest point", newest(), api.AsOf(minute(11)))
	}
}

func whoMayUseASource(s *session) {
	a, b := s.newFeed(""), s.newFeed("")
	c := s.newConnector(a, b)
	c.point(5)
	path := "/v1/sources/" + c.id
	narrow := s.as(s.token([]string{a.Name()}, api.ScopeAdmin).Token)
	shown := narrow.get(path).is(http.StatusOK).body
	equal(s, "a narrow token sees the point, but no other feed and no position",
		[]bool{strings.Contains(shown, string(minute(5))), strings.Contains(shown, b.Name()), strings.Contains(shown, "position")},
		[]bool{true, false, false})
	s.as(s.token([]string{"other"}, api.ScopeAdmin).Token).get(path).refused(api.ErrForbidden)

	report := func(revision int64, more string) string {
		return fmt.Sprintf(`{"revision": %d, "name": "db", "activity": "running", %s}`, revision, more)
	}
	next, later := c.state.Revision+1, fmt.Sprintf(`"point": %q`, minute(6))
	narrow.do("PUT "+path, report(next, later)).refused(api.ErrForbidden)
	s.do("PUT "+path, report(next+1, later)).refused(api.ErrPositionConflict)
	s.do("PUT "+path, report(next, fmt.Sprintf(`"point": %q`, minute(4)))).refused(api.ErrInvalidRequest, "never go back")
	s.do("PUT "+path, report(next, `"point": "2025-03-04"`)).refused(api.ErrInvalidRequest, "instant")
	for range 2 {
		s.do("PUT "+path, report(next, later)).is(http.StatusOK)
	}
}

func sourcesInTheStatus(s *session) {
	a, b := s.newFeed(""), s.newFeed("")
	c, keyless := s.newConnector(a, b), randomName()
	found := func() (all []string) {
		for _, item := range collect(s, s.client.Status(s.Context())) {
			if item.Feed == a.Name() || item.Feed == b.Name() || item.Feed == keyless {
				all = append(all, string(item.Kind)+": "+item.Detail)
			}
		}
		return all
	}
	const held = "; at its last report the database held 12.5 MB of WAL for it"
	equal(s, "a connector that is running", found(), nil)
	c.report(func(s *api.SourceState) { s.LagS, s.HeldBytes = 120, 12_500_000 })
	equal(s, "one that is behind", found(), []string{"source_behind: the connector of the shop is 2m behind" + held})
	c.report(func(s *api.SourceState) { s.LagS, s.ExpectEveryS = 0, 1 })
	s.eventually("it counts as stopped", func() bool { return len(found()) == 1 })
	c.report(func(s *api.SourceState) {
		s.Activity, s.Problems = api.SourceStopped, []api.SourceProblem{{Feed: keyless, Since: time.Now(), Detail: "no key"}}
	})
	equal(s, "one that has stopped", found(), []string{"source_stopped: the connector of the shop has stopped" + held, "not_mirrored: no key"})
	c.report(func(s *api.SourceState) { s.Activity = api.SourceEnded })
	equal(s, "one that has ended", found(), nil)
}
