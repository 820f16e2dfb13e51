package apitest

import (
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/connector/backup"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/format/segment"
)

func backupsMendDamage(s *session) {
	f, place := s.newFeed(""), s.newPlace()
	f.commit(put("a", 0, "1"), put("b", 0, "2"))
	f.erase(api.EraseRequest{Keys: []string{"b"}})
	s.backUp(place, f.Name())
	for _, pattern := range []string{"segments/*", "ledgers/*/*"} {
		file := must(filepath.Glob(place.Path(pattern)))(s)[0]
		data := must(os.ReadFile(file))(s)
		data[len(data)/2] ^= 1
		s.ok(os.WriteFile(file, data, 0o600))
		equal(s, "the damage that is found", len(must(backup.Verify(s.Context(), place, nil, func(int64) {}))(s).Damage), 1)
		_, err := backup.Prune(s.Context(), place, 1, nil)
		equal(s, "a prune refuses to rely on it", err != nil, true)
		s.backUp(place, f.Name())
	}
	f.replaceFrom(place)
	equal(s, "the restored table", f.table(), map[string]string{"a": "1"})
}

func prunesTellFeedsApart(s *session) {
	f, place := s.newFeed(""), s.newPlace()
	f.commit(put("old", 0, "1"))
	s.backUp(place, f.Name())
	s.ok(f.Delete(s.Context()))
	must(f.Create(s.Context(), api.SettingsPatch{}))(s)
	s.backUp(place, f.Name())
	equal(s, "what a prune drops", must(backup.Prune(s.Context(), place, 1, nil))(s).Dropped, nil)
	equal(s, "and with the name", must(backup.Prune(s.Context(), place, 1, []string{f.Name()}))(s).Dropped, []int{1})
}

func restoresLeaveNoSubscriptionAhead(s *session) {
	raw, clean, place := s.newFeed(""), s.newFeed(""), s.newPlace()
	name, subscription := raw.subscribe()
	handle := func(value string) {
		raw.commit(put(value, 0, value))
		s.do(transact+"?seal=true", copying(clean, value, name, s.page(subscription, "", 10).End)).is(http.StatusOK)
	}
	handle("first")
	s.backUp(place, raw.Name(), clean.Name())
	handle("second")
	_, younger := raw.subscribe()
	must(younger.Advance(s.Context(), api.AdvanceRequest{End: s.page(younger, "", 10).End}))(s)
	s.backUp(place, raw.Name())

	for _, prune := range []bool{false, true} {
		if prune {
			must(backup.Prune(s.Context(), place, 1, nil))(s)
		}
		s.ok(raw.Delete(s.Context()))
		s.ok(clean.Delete(s.Context()))
		s.restore(place)
		equal(s, "the output", values(clean.read(api.PageQuery{})), []string{"first"})
		equal(s, "what is still to be handled", values(s.page(subscription, "", 10).Records), []string{"second"})
		equal(s, "by a subscription that the older backup lacks", values(s.page(younger, "", 10).Records), []string{"first", "second"})
	}
	raw.replaceFrom(place)
	equal(s, "with no other feed restored", len(s.page(subscription, "", 10).Records), 0)
}

func restoresRestartAges(s *session) {
	const hour = 3600
	for _, settings := range []api.Settings{{Retention: api.Retention{MaxAgeS: hour}}, {Compaction: api.Compaction{AfterS: hour}}} {
		f, place := s.newFeed(""), s.newPlace()
		f.commit(put("a", 0, "1"), put("a", 0, "2"))
		s.backUp(place, f.Name())
		choices, _, err := backup.Choose(s.Context(), place, 0, nil)
		s.ok(err)
		restored, image := s.feed(randomName()), choices[0].FeedImage
		image.Settings.Retention, image.Settings.Compaction = settings.Retention, settings.Compaction
		data := must(place.Get(s.Context(), "segments/"+choices[0].Segments[0].SHA256))(s)

		restore := restored.Restore("r")
		image.Head.Time = image.Head.Time.Add(-2 * time.Hour)
		must(restore.Begin(s.Context(), image))(s)
		s.ok(restore.AddSegment(s.Context(), s.backdated(data, image.Head.Time)))
		must(restore.Finish(s.Context(), api.FinishRestoreRequest{}))(s)
		for _, member := range []feed{restored, restored.fork("")} {
			must(member.Maintain(s.Context()))(s)
			equal(s, "the records that are older than the limit", values(member.read(api.PageQuery{})), []string{"1", "2"})
		}
	}
}

// backdated returns a segment of one commit as it would be if that had been made at another time.
func (s *session) backdated(data []byte, at time.Time) []byte {
	opened := must(segment.Open(data))(s)
	writer := segment.NewWriter(opened.Lo)
	s.ok(opened.Records(func(r *api.Record, commit *record.Commit) error {
		commit.End.Time = record.MicrosOf(at)
		writer.Add(r, commit)
		return nil
	}))
	return writer.Finish(opened.Hi)
}
