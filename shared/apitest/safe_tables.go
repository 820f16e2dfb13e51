package apitest

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
)

func afterWhatIsAcknowledged(s *session) {
	ctx, f := s.Context(), s.newFeed(neverSeals)
	pending := func(f feed, key, value string) { must(f.Append(ctx, []api.Record{put(key, 0, value)}))(s) }
	f.commit(put("k", 0, "first"))
	pending(f, "k", "before the revert")
	must(f.Revert(ctx, api.RevertRequest{To: "1"}))(s)
	f.commit(api.Record{Key: "k2", Form: api.Tombstone})
	equal(s, "the table after a revert", f.table(), map[string]string{"k": "first"})

	fork := f.fork("")
	pending(f, "k", "before the merge")
	pending(fork, "k", "merged")
	must(s.client.Merge(ctx, api.MergeRequest{Left: f.Name(), Right: fork.Name(), OnConflict: api.ConflictRight}))(s)
	f.commit(api.Record{Key: "k2", Form: api.Tombstone})
	equal(s, "the table after a merge", f.table(), map[string]string{"k": "merged"})
}

func retentionKeepsATable(s *session) {
	ctx := s.Context()
	loaded, mirror := s.newFeed(`{"import": {"key": "id", "snapshot": true}}`), s.newFeed("")
	stream := must(mirror.Open(ctx, api.OpenRequest{}))(s)
	must(stream.Seal(ctx, api.SealRequest{Source: api.Source{Name: "a database", Revision: 1}}))(s)
	want := map[string]string{"old": "1", "new": "3"}
	for _, f := range []feed{loaded, mirror} {
		f.commit(put("old", 0, "1"), put("new", 0, "1"))
		f.commit(put("new", 0, "2"))
		f.commit(put("new", 0, "3"))
		must(f.Update(ctx, api.SettingsPatch{Retention: &api.Retention{MaxRecords: 1}}))(s)
		shown := must(f.Maintain(ctx))(s)
		equal(s, "its floor, trim and records", fmt.Sprint(shown.Floor, shown.TrimmedThrough, shown.Records), "2 0 3")
		equal(s, "it says that retention compacts", shown.RetentionCompacts, true)
		equal(s, "the table", f.table(), want)

		fork := f.fork("")
		fork.commit(put("new", 0, "3"))
		must(fork.Maintain(ctx))(s)
		equal(s, "the table of a fork", fork.table(), want)

		s.do("POST "+f.path+"/trim", `{"through": 2}`).refused(api.ErrInvalidRequest, "force")
		equal(s, "the table after a refused trim", f.table(), want)
		must(f.ForceTrim(ctx, "2"))(s)
		equal(s, "the table after a forced trim", f.table(), map[string]string{"new": "3"})
	}
	s.do("PATCH "+loaded.path, `{"import": {"key": "id"}}`).refused(api.ErrInvalidRequest, "retention would delete")
	s.do("PATCH "+loaded.path, `{"import": {"key": "id"}, "retention": {"max_records": 1}}`).is(http.StatusOK)
	equal(s, "retention compacts a feed that is no longer loaded", loaded.describe().RetentionCompacts, false)
}

func timesThatNameAState(s *session) {
	ctx, f := s.Context(), s.newFeed("")
	for _, value := range []string{"1", "2", "3"} {
		f.commit(put("k", 0, value))
	}
	log := collect(s, f.Log(ctx, ""))
	exactly := func(t time.Time) api.Position { return api.Position(t.UTC().Format("2006-01-02T15:04:05.000000Z")) }
	second, wholeSecond := exactly(log[1].Time), api.AtTime(log[2].Time.Truncate(time.Second))
	for at, want := range map[api.Position]api.CommitNum{second: 2, exactly(log[1].Time.Add(-time.Microsecond)): 1, wholeSecond: 3} {
		equal(s, "the head at "+string(at), must(f.HeadAt(ctx, at))(s).Commit, want)
		equal(s, "the table", collect(s, f.TablePages(ctx, api.TableQuery{At: at}))[0].Commit, want)
		equal(s, "the winner", must(f.Latest(ctx, "k", at))(s).Commit, want)
		equal(s, "a fork", f.fork(at).describe().Head, want)
	}
	equal(s, "the window before", values(f.read(api.PageQuery{To: second})), []string{"1"})
	equal(s, "the window after", values(f.read(api.PageQuery{From: second})), []string{"2", "3"})
	equal(s, "the end of a diff", collect(s, f.DiffPages(ctx, api.DiffQuery{To: second}))[0].To, 1)

	const early = "2001-01-01T00:00:00Z"
	for request, body := range map[string]string{
		"GET " + f.path + "/head?at=" + early:         "",
		"GET " + f.path + "/table?at=" + early:        "",
		"GET " + f.path + "/latest?key=k&at=" + early: "",
		"POST " + f.path + "/fork":                    fmt.Sprintf(`{"name": %q, "at": %q}`, randomName(), early),
		"POST " + f.path + "/revert":                  fmt.Sprintf(`{"to": %q}`, early),
		"POST /v1/merge":                              fmt.Sprintf(`{"left": %q, "right": "%[1]s@%s"}`, f.Name(), early),
	} {
		s.do(request, body).refused(api.ErrInvalidRequest, "before the first commit")
	}
	equal(s, "a range from before the first commit", len(f.read(api.PageQuery{From: early})), 3)
	must(f.Revert(ctx, api.RevertRequest{To: second}))(s)
	equal(s, "the table after a revert to a time", f.table(), map[string]string{"k": "2"})
	must(f.Revert(ctx, api.RevertRequest{To: "0"}))(s)
	equal(s, "the table after a revert to 0", f.table(), nil)
}

func namesOfOtherFeeds(s *session) {
	ctx, secret := s.Context(), s.newFeed("")
	secret.commit(put("k", 0, "1"))
	left, right := secret.fork(""), secret.fork("")
	secret.commit(put("k", 0, "2"))
	merged := secret.fork("")
	must(s.client.Merge(ctx, api.MergeRequest{Left: left.Name(), Right: merged.Name()}))(s)
	pushed := left.pushTo(api.PushSettings{DeadLetter: secret.Name(), MaxAttempts: 1}, reject)
	left.commit(put("k", 0, "3"))
	pushed.catchUp()

	narrow := s.as(s.token([]string{left.Name(), right.Name()}, api.ScopeAdmin).Token)
	preview := fmt.Sprintf("GET /v1/merge?left=%s&right=%s", left.Name(), right.Name())
	for _, request := range []string{
		"GET /v1/feeds", "GET " + left.path, "POST " + left.path + "/maintain", "GET " + left.path + "/log",
		"POST " + left.path + "/snapshots", preview, "GET /v1/subscriptions", "GET /v1/subscriptions/" + pushed.name,
	} {
		answer := narrow.do(request, "")
		if answer.status >= http.StatusBadRequest || strings.Contains(answer.body, secret.Name()) ||
			strings.Contains(answer.body, merged.Name()) {
			s.Errorf("%s gave %d %.600s", request, answer.status, answer.body)
		}
	}
	base := into[api.MergePreview](narrow.do(preview, ""), http.StatusOK).Base
	narrow.do(preview+"&base="+base, "").is(http.StatusOK)
	equal(s, "the parent, for a token that covers it", left.describe().ForkedFrom, api.ForkPoint{Feed: secret.Name(), Commit: 1})
}
