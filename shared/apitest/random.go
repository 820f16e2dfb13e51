package apitest

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"

	"github.com/sealfeed/sealfeed/shared/api"
)

// randomHistories plays seeded histories on a feed and on the model. E2E_SEEDS sets how many.
func randomHistories(s *session) {
	seeds := s.scaled(4, 2)
	if text := os.Getenv("E2E_SEEDS"); text != "" {
		seeds = must(strconv.Atoi(text))(s)
	}
	for seed := range uint64(seeds) {
		s.run(fmt.Sprint("seed", seed), func(s *session) {
			h := history{s: s, rand: rand.New(rand.NewPCG(seed, 0)), feed: s.newFeed("")}
			for range s.scaled(30, 12) {
				h.change()
				h.comparePages()
				h.compareLookups()
				if s.Failed() {
					s.Fatalf("the feed should hold, with floor %d: %q", h.model.floor, summarize(h.model.held))
				}
			}
			h.feed.verify()
		})
	}
}

type history struct {
	s     *session
	rand  *rand.Rand
	feed  feed
	model model
}

func (h *history) key() string { return fmt.Sprint("k", h.rand.IntN(8)) }

func (h *history) commitIn(first, last api.CommitNum) api.CommitNum {
	return first + api.CommitNum(h.rand.Int64N(int64(last-first)+1))
}

func (h *history) batch() []api.Record {
	records := make([]api.Record, 1+h.rand.IntN(7))
	for i := range records {
		records[i] = put(h.key(), h.rand.Int64N(3)+int64(h.model.head)/4, fmt.Sprint("v", h.rand.IntN(10)))
		switch h.rand.IntN(10) {
		case 0:
			records[i].Key, records[i].Version = "", 0
		case 1, 2:
			records[i] = tombstone(records[i].Key, records[i].Version)
		case 3:
			records[i].Fingerprint = []byte{byte(h.rand.IntN(2))}
		}
	}
	return records
}

func (h *history) change() {
	s, m, ctx := h.s, &h.model, h.s.Context()
	roll := h.rand.IntN(20)
	switch removable := m.head > m.floor+2; {
	case roll == 0 && removable:
		m.trim(h.commitIn(m.floor+1, m.head))
		must(h.feed.Trim(ctx, api.AtCommit(m.floor)))(s)
	case roll <= 2 && removable:
		m.compact(h.commitIn(m.floor+1, m.head))
		must(h.feed.Compact(ctx, api.AtCommit(m.floor)))(s)
	case roll == 3 && removable:
		parent := h.feed
		h.feed = s.feed(must(parent.Fork(ctx, randomName(), api.Head))(s).Name)
		s.ok(parent.Delete(ctx))
	case roll < 9:
		stream, first, second := must(h.feed.Open(ctx, api.OpenRequest{}))(s), h.batch(), h.batch()
		must(stream.Append(ctx, first))(s)
		must(stream.Append(ctx, second))(s)
		if roll == 8 {
			s.ok(stream.Abort(ctx))
			break
		}
		must(stream.Seal(ctx, api.SealRequest{}))(s)
		m.commit(append(first, second...))
	default:
		records := h.batch()
		m.commit(records)
		equal(s, "the new commit", h.feed.commit(records...), m.head)
	}
	now := h.feed.describe()
	equal(s, "head, floor and records", fmt.Sprint(now.Head, now.Floor, now.Records), fmt.Sprint(m.head, m.floor, len(m.held)))
}

func (h *history) comparePages() {
	s, m := h.s, &h.model
	from := h.commitIn(m.floor, m.head)
	to, since := h.commitIn(from, m.head), from
	q := api.PageQuery{
		Mode: []api.Mode{api.Raw, api.Dedup, api.Latest, api.Changes}[h.rand.IntN(4)],
		From: api.AtCommit(from), To: api.AtCommit(to), Limit: 1 + h.rand.IntN(12),
	}
	switch h.rand.IntN(4) {
	case 0:
		from, since, q.From = start, start, api.Earliest
		to, q.To = m.head, ""
	case 1:
		since, q.Since = start, "0"
	case 2:
		since = h.commitIn(m.floor, from)
		q.Since = api.AtCommit(since)
	}
	if h.rand.IntN(4) == 0 {
		q.MaxBytes = 1 + h.rand.IntN(1500)
	}

	asked, want := fmt.Sprintf("%+v", q), m.read(q.Mode, since, from, to)
	var got []api.Record
	for more := true; more && len(got) <= len(want); {
		page := must(h.feed.Page(s.Context(), q))(s)
		got, more, q.From = append(got, page.Records...), page.More, page.End
		if len(page.Records) > q.Limit || more && len(page.Records) == 0 {
			s.Fatalf("%s gave a page of %d records, with more %v", asked, len(page.Records), more)
		}
		if len(got) < len(want) && want[len(got)].Commit <= page.Commit && want[len(got)].Commit > m.floor {
			s.Errorf("%s says that commit %d is covered, before offset %d", asked, page.Commit, want[len(got)].Offset)
		}
		if h.rand.IntN(10) == 0 {
			must(h.feed.Maintain(s.Context()))(s)
		}
	}
	equal(s, asked, summarize(got), summarize(want))
}

func (h *history) compareLookups() {
	s, m := h.s, &h.model
	key, a, b := h.key(), h.commitIn(m.floor, m.head), h.commitIn(m.floor, m.head)
	want := api.Offset(-1)
	if winner, ok := m.table(a)[key]; ok {
		want = winner.Offset
	}
	equal(s, fmt.Sprint("latest ", key, " at ", a), h.feed.latest(key, api.AtCommit(a)), want)
	equal(s, "history of "+key, summarize(collect(s, h.feed.History(s.Context(), key))), summarize(m.history(key)))
	equal(s, fmt.Sprint("diff ", a, " to ", b), h.feed.changes(api.AtCommit(a), api.AtCommit(b)), m.changes(a, b))
	if len(m.held) > 0 {
		r := m.held[h.rand.IntN(len(m.held))]
		equal(s, "one record", summarize([]api.Record{must(h.feed.Record(s.Context(), r.Offset))(s)}), summarize([]api.Record{r}))
	}
}

func summarize(records []api.Record) []string {
	lines := slices.Grow([]string(nil), len(records))
	for _, r := range records {
		lines = append(lines, fmt.Sprintf("%d@%d %s v%d %s %x", r.Offset, r.Commit, r.Key, r.Version, r.Value, r.Fingerprint))
	}
	return lines
}
