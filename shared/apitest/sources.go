package apitest

import (
	"errors"

	"github.com/sealfeed/sealfeed/shared/api"
)

func sources(s *session) {
	f := s.newFeed("")
	seal := func(source api.Source, records ...api.Record) error {
		stream := must(f.Open(s.Context(), api.OpenRequest{}))(s)
		if len(records) > 0 {
			must(stream.Append(s.Context(), records))(s)
		}
		_, err := stream.Seal(s.Context(), api.SealRequest{Source: source})
		return err
	}
	first, second := api.Source{Name: "db", Position: "10", Revision: 1}, api.Source{Name: "db", Position: "20", Revision: 2}
	s.ok(seal(first, put("a", 0, "1")))
	for _, stale := range []api.Source{first, {Name: "db", Revision: 3}} {
		if err := seal(stale, put("a", 0, "again")); !errors.Is(err, api.ErrPositionConflict) {
			s.Errorf("a seal with revision %d over revision 1 gave %v", stale.Revision, err)
		}
	}
	s.ok(seal(second))
	must(f.Compact(s.Context(), api.Head))(s)
	described := must(f.Describe(s.Context()))(s)
	equal(s, "the source, stored by itself", described.Source, second)
	equal(s, "the table", f.rows(api.TableQuery{}), "a=1")
	equal(s, "the head", described.Head, 1)

	fork := must(f.Fork(s.Context(), randomName(), api.Head))(s)
	defer func() { s.ok(s.client.Feed(fork.Name).Delete(s.Context())) }()
	equal(s, "a fork's source", fork.Source, api.Source{})
	s.do("POST "+f.path+"/revert", `{"to": 0}`).refused(api.ErrInvalidRequest, `mirrors "db"`, "force")
	s.do("POST /v1/merge", `{"left": "`+f.Name()+`", "right": "`+fork.Name+`"}`).refused(api.ErrInvalidRequest, "force")
	must(s.client.Merge(s.Context(), api.MergeRequest{Left: f.Name(), Right: fork.Name, Force: true}))(s)
	equal(s, "a forced revert", must(f.Revert(s.Context(), api.RevertRequest{To: "0", Force: true}))(s).Applied, 1)
}
