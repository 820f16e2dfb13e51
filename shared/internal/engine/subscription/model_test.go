package subscription_test

import (
	"flag"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine/subscription"
	"github.com/sealfeed/sealfeed/shared/internal/testing/memstore"
	"github.com/sealfeed/sealfeed/shared/internal/testing/storagetest"
)

var seeds = flag.Int("seeds", 2, "how many random histories each model test runs")

func segmentOf(r api.Record) int {
	if r.Key == "" {
		return int(r.Offset % api.SegmentCount)
	}
	return int(crc32.ChecksumIEEE([]byte(r.Key)) % api.SegmentCount)
}

func expand(segments string) (all []int) {
	for part := range strings.FieldsFuncSeq(segments, func(r rune) bool { return r == ',' }) {
		from, to, _ := strings.Cut(part, "-")
		first, _ := strconv.Atoi(from)
		last, _ := strconv.Atoi(to)
		for n := first; n <= last; n++ {
			all = append(all, n)
		}
	}
	return all
}

// model reads a subscription at random, and checks each segment against plain reads of the feed.
type model struct {
	*world
	rand  *rand.Rand
	query api.PageQuery
	head  api.Offset
	acked map[api.Offset]bool
}

func (m *model) grow() {
	records := make([]api.Record, 1+m.rand.IntN(30))
	for i := range records {
		records[i].Value = fmt.Append(nil, m.rand.IntN(60))
		if m.rand.IntN(5) > 0 {
			records[i].Key, records[i].Version = fmt.Sprint("k", m.rand.IntN(25)), m.rand.Int64N(4)
		}
	}
	m.commit(records...)
	m.head += api.Offset(len(records))
}

// owed returns, for each of some segments, what a reader of the feed would get from that segment's position.
func (m *model) owed(segments string) (bySegment [api.SegmentCount][]api.Offset) {
	wanted := expand(segments)
	for _, at := range m.describe().Segments {
		q, mine := m.query, expand(at.Segments)
		for q.From = at.Position; q.From != ""; {
			page := must(m.engine.Reader.Page(m.Context(), "f", q))(m)
			for _, r := range page.Records {
				if n := segmentOf(r); slices.Contains(mine, n) && slices.Contains(wanted, n) && !m.acked[r.Offset] {
					bySegment[n] = append(bySegment[n], r.Offset)
				}
			}
			if q.From = page.End; !page.More {
				break
			}
		}
	}
	return bySegment
}

// consume reads up to so many pages, advancing after some of them and reading ahead after the others.
func (m *model) consume(segments string, pages int) {
	owed := m.owed(segments)
	q := api.SubscriptionQuery{PageQuery: m.query, Segments: segments}
	more := true
	for ; more && pages > 0; pages-- {
		q.Limit = 1 + m.rand.IntN(12)
		page := m.page(q)
		for _, r := range page.Records {
			n := segmentOf(r)
			if len(owed[n]) == 0 || owed[n][0] != r.Offset {
				m.Fatalf("segment %d got offset %d, and is owed %v", n, r.Offset, owed[n])
			}
			owed[n] = owed[n][1:]
		}
		equal(m, "the page is in order", slices.IsSorted(offsets(page.Records)), true)
		// An advance passes acknowledged records, which would move where the next range starts.
		if q.From, more = page.End, page.More; !more || pages == 1 || len(m.acked) == 0 && m.rand.IntN(2) == 0 {
			must(m.advance(page.End))(m)
			q.From = ""
		}
	}
	if !more {
		equal(m, "what is owed at the end", slices.Concat(owed[:]...), nil)
	}
}

func (m *model) offsets() (at [api.SegmentCount]api.Offset) {
	for _, some := range m.describe().Segments {
		for _, n := range expand(some.Segments) {
			at[n] = some.NextOffset
		}
	}
	return at
}

func (m *model) step(acking bool) {
	before := m.offsets()
	switch choice := m.rand.IntN(40); {
	case choice == 0:
		must(m.subs.Seek(m.Context(), sub, api.AtOffset(api.Offset(m.rand.Int64N(int64(m.head))))))(m)
		clear(m.acked)
		return
	case choice < 12:
		m.grow()
	case choice < 18 && acking:
		first := api.Offset(m.rand.Int64N(int64(m.head)))
		some := every(1+api.Offset(m.rand.IntN(2)), first, min(8, (m.head-first+1)/2))
		must(m.ack(some...))(m)
		for _, offset := range some {
			m.acked[offset] = true
		}
	default:
		first := 16 * m.rand.IntN(8)
		m.consume(fmt.Sprintf("%d-%d", first, min(first+16*m.rand.IntN(8)+15, 127)), 1+m.rand.IntN(4))
	}
	after, acked := m.offsets(), int64(0)
	for n := range after {
		if after[n] < before[n] || m.acked[after[n]] {
			m.Fatalf("segment %d went from %d to %d; acknowledged: %v", n, before[n], after[n], m.acked[after[n]])
		}
	}
	for offset := slices.Min(after[:]); offset < m.head; offset++ {
		if m.acked[offset] {
			acked++
		}
	}
	equal(m, "acked", m.describe().Acked, acked)
}

func TestEverySegmentGetsExactlyItsOwnRecords(t *testing.T) {
	for _, q := range []api.PageQuery{
		{Mode: api.Raw}, {Mode: api.Latest}, {Mode: api.Latest, Since: "0"}, {Mode: api.Dedup, Since: "0"}, {Mode: api.Changes},
	} {
		for seed := range uint64(*seeds) {
			t.Run(fmt.Sprintf("%s since %q seed %d", q.Mode, q.Since, seed), func(t *testing.T) {
				m := &model{world: newWorld(t, memstore.NewClock()), rand: rand.New(rand.NewPCG(seed, 0)), query: q, acked: map[api.Offset]bool{}}
				m.subs = m.process(storagetest.Twice().On(storagetest.Mutations...)).Subscriptions
				m.grow()
				for range 80 {
					m.step(seed%2 == 0)
				}
				m.consume("0-127", 10_000)
				equal(t, "at the end, the backlog and the positions", []int{int(m.describe().Backlog), len(m.describe().Segments)}, []int{0, 1})
			})
		}
	}
}

// Members join, poll, finish pages, stall and leave at random. Whoever the server lets advance has had
// its segments to itself, so each record is finished once, and in its segment's order.
func TestAGroupFinishesEachRecordOnceAndInOrder(t *testing.T) {
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			const total = 3000
			clock, random := memstore.NewClock(), rand.New(rand.NewPCG(seed, 0))
			w, ctx := newWorld(t, clock), t.Context()
			w.commit(keyless(total)...)
			var finished [api.SegmentCount]int
			var working [5]*api.Page
			turn := func(i int) {
				id := fmt.Sprint("m", i)
				if page := working[i]; page != nil {
					working[i] = nil
					if _, err := w.advance(page.End); err != nil {
						w.refused(api.ErrLeaseLost, err)
						return
					}
					for _, r := range page.Records {
						if next := segmentOf(r) + api.SegmentCount*finished[segmentOf(r)]; int(r.Offset) != next {
							t.Fatalf("%s finished offset %d, and its segment's next is %d", id, r.Offset, next)
						}
						finished[segmentOf(r)]++
					}
				} else if page, err := w.subs.Poll(ctx, sub, api.SubscriptionQuery{
					Member: id, PageQuery: api.PageQuery{Limit: 20},
				}, subscription.Wait{}); err == nil {
					working[i] = &page
				} else {
					w.refused(api.ErrLeaseLost, err)
					must(w.subs.Join(ctx, sub, id, api.JoinRequest{LeaseMS: 1000}))(t)
				}
			}
			owned := func() (counts []int) {
				var all []int
				for _, m := range w.describe().Members {
					all, counts = append(all, expand(m.Segments)...), append(counts, len(expand(m.Segments)))
				}
				slices.Sort(all)
				equal(t, "segments with two owners", len(all)-len(slices.Compact(all)), 0)
				return slices.Sorted(slices.Values(counts))
			}
			for range 400 {
				i := random.IntN(len(working))
				if turn(i); random.IntN(30) == 0 {
					w.ok(w.subs.Leave(ctx, sub, fmt.Sprint("m", i)))
				}
				clock.Advance(time.Duration(random.IntN(120)) * time.Millisecond)
				owned()
			}
			for i := range 400 {
				turn(i % len(working))
			}
			equal(t, "the shares", owned(), []int{25, 25, 26, 26, 26})
			for n, count := range finished {
				equal(t, "records finished", count, (total-n+api.SegmentCount-1)/api.SegmentCount)
			}
		})
	}
}
