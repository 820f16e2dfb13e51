package apitest

import (
	"net/http"
	"os"
	"path/filepath"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/connector/backup"
	"github.com/sealfeed/sealfeed/shared/internal/format/segment"
)

func (s *session) newPlace() backup.Place { return must(backup.Open(s.Context(), s.TempDir()))(s) }

// replaceFrom deletes the feed, and restores it.
func (f feed) replaceFrom(place backup.Place) {
	f.s.Helper()
	f.s.ok(f.Delete(f.s.Context()))
	f.s.restore(place, f.Name())
}

func erasuresOutlastRestores(s *session) {
	f, oldest := s.newFeed(""), s.newPlace()
	f.commit(put("ann", 3, "a"), put("bob", 0, "b"), put("cy", 0, "c"), put("dee", 0, "d"))
	s.backUp(oldest, f.Name())
	f.erase(api.EraseRequest{Keys: []string{"ann"}})
	f.erase(api.EraseRequest{Keys: []string{"bob"}, KeyToo: true})

	f.replaceFrom(oldest)
	equal(s, "the table from a backup that knows of no erasure", f.table(), map[string]string{"cy": "c", "dee": "d"})
	equal(s, "what a mirror is told", f.changes("1", api.Head), []string{"-ann"})
	history := collect(s, f.History(s.Context(), "ann"))
	equal(s, "the records of the key, and their version", []int64{int64(len(history)), history[0].Version}, []int64{1, 4})
	equal(s, "those of a key that went too", collect(s, f.History(s.Context(), "bob")), nil)
	equal(s, "the suppressed keys", f.suppressed("ann", "bob", "cy"), []string{"ann", "bob"})
	equal(s, "the next commit", f.commit(put("ann", 4, "written again")), 3)
	f.verify()

	// The feed has another id now, and what it is told still holds for the first backup.
	f.erase(api.EraseRequest{Keys: []string{"bob"}, Allow: true})
	newer := s.newPlace()
	s.backUp(newer, f.Name())
	f.fork("").erase(api.EraseRequest{Keys: []string{"cy"}})
	f.replaceFrom(oldest)
	equal(s, "the table after a second restore", f.table(), map[string]string{"dee": "d"})
	equal(s, "the suppressed keys after it", f.suppressed("ann", "bob", "cy"), []string{"ann", "cy"})

	f.replaceFrom(newer)
	equal(s, "a record from after its key's erasure", f.table(), map[string]string{"ann": "written again", "dee": "d"})

	s.ok(f.Delete(s.Context()))
	s.do("PUT "+f.path, "").is(http.StatusCreated)
	equal(s, "the suppressed keys of a new feed of that name", f.suppressed("ann", "cy"), nil)
}

func anErasureOvertakesARestore(s *session) {
	f, place := s.newFeed(""), s.newPlace()
	f.commit(put("ann", 0, "a"), put("bob", 0, "b"))
	s.backUp(place, f.Name())
	choices, _, err := backup.Choose(s.Context(), place, 0, nil)
	s.ok(err)
	data := must(os.ReadFile(filepath.Join(place.Path("segments"), choices[0].Segments[0].SHA256)))(s)
	equal(s, "the end of the only segment", must(segment.Open(data))(s).Hi, 2)

	resumed, finished := s.feed(randomName()), s.feed(randomName())
	for _, target := range []feed{resumed, finished} {
		must(target.Restore("r").Begin(s.Context(), choices[0].FeedImage))(s)
		s.ok(target.Restore("r").AddSegment(s.Context(), data))
	}
	f.erase(api.EraseRequest{Keys: []string{"ann"}})
	s.do("POST "+finished.path+"/restores/r/finish", "{}").refused(api.ErrRestoreNotFound, "erasure")

	restore := resumed.Restore("r")
	equal(s, "what a resumed restore has", must(restore.Begin(s.Context(), choices[0].FeedImage))(s).Stored, nil)
	s.do("POST "+resumed.path+"/restores/r/ledger", `{"id": "e", "time": "2026-01-01T00:00:00Z", "secret": "", "hashes": "AA=="}`).
		refused(api.ErrInvalidRequest, "secret")
	s.ok(restore.AddSegment(s.Context(), data))
	must(restore.Finish(s.Context(), api.FinishRestoreRequest{}))(s)
	equal(s, "its table", resumed.table(), map[string]string{"bob": "b"})
}
