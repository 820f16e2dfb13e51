package postgres

import (
	"context"
	"fmt"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/zeebo/xxh3"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

// mirror is one table and its feed.
type mirror struct {
	table       *table
	feed        *client.Feed
	found       *api.Feed // as the session first saw it; nil if there was none
	summary     *Summary
	mostRecords int64 // in one commit
	needsCopy   bool

	revision int64    // of the feed's source
	stored   position // what the feed has
	next     position // the same, with what has been learnt since
	open     *openCommit
}

// openCommit is the explicit stream that will be a feed's next commit.
type openCommit struct {
	stream   *client.Stream
	producer *client.Producer
	stop     context.CancelFunc // ends the producer
	opened   time.Time
	size     streamSize

	waiting      []api.Record // that are counted in size, until it is known whether their keys have been erased
	waitingBytes int
	suppressed   int64

	// No lookup by key can find its records yet, so it remembers enough to fill in unchanged columns.
	keyHashes  *roaring.Bitmap
	large      map[string]api.Record
	largeBytes int
}

// abandonedAfter is when the server aborts the stream of a connector that was killed.
const abandonedAfter = 24 * time.Hour

// largeRowCache bounds the memory of [openCommit.large].
const largeRowCache = 16 << 20

// streamSize is how much of an explicit stream's limits some rows use, at most.
type streamSize struct {
	records, bytes           int64
	fullAppends              int64
	batchRecords, batchBytes int // of the append that is being filled
}

// add counts a row as a [client.Producer] would batch it.
func (s *streamSize) add(r row) {
	const framing = 24 // flags, lengths and the version
	size := len(r.key) + len(r.value)
	if len(r.value) >= largeRow {
		size += signatureBytes
	}
	if s.batchRecords == api.MaxAppendRecords || s.batchBytes+size+framing > api.MaxAppendWireBytes {
		s.fullAppends, s.batchRecords, s.batchBytes = s.fullAppends+1, 0, 0
	}
	s.records, s.bytes = s.records+1, s.bytes+int64(size)
	s.batchRecords, s.batchBytes = s.batchRecords+1, s.batchBytes+size+framing
}

// fits reports whether the open commit, if there is one, has room for the rows.
func (m *mirror) fits(rows ...row) bool {
	if m.open == nil {
		return true
	}
	size := m.open.size
	for _, r := range rows {
		size.add(r)
	}
	return size.records <= m.mostRecords && size.bytes <= api.MaxStreamBytes && size.fullAppends < api.MaxStreamAppends
}

func (m *mirror) begin(ctx context.Context) error {
	if m.open != nil {
		return nil
	}
	stream, err := m.feed.Open(ctx, api.OpenRequest{TTLS: int64(abandonedAfter.Seconds())})
	if err != nil {
		return fmt.Errorf("open a stream in the feed %s: %w", m.feed.Name(), err)
	}
	producing, stop := context.WithCancel(ctx)
	m.open = &openCommit{
		stream: stream, producer: stream.Producer(producing, client.ProducerOptions{}), stop: stop, opened: time.Now(),
		keyHashes: roaring.New(), large: map[string]api.Record{},
	}
	return nil
}

// write adds a row to the open commit, which it begins if need be.
func (m *mirror) write(ctx context.Context, r row, version int64) error {
	if err := m.begin(ctx); err != nil {
		return err
	}
	record := api.Record{Key: r.key, Version: version, HasVersion: true, Form: api.JSON, Value: r.value}
	if r.value == nil {
		record.Form = api.Tombstone
	}
	c := m.open
	c.size.add(r)
	c.keyHashes.Add(keyHash(r.key))
	delete(c.large, r.key)
	if len(r.value) >= largeRow && !r.approximate {
		sign(&record)
		if c.largeBytes < largeRowCache {
			c.large[r.key], c.largeBytes = record, c.largeBytes+len(r.value)
		}
	}
	return m.send(ctx, record)
}

func keyHash(key string) uint32 { return uint32(xxh3.HashString(key)) }

// seal publishes the open commit together with a position. This is the connector's one commit point. With no rows, it
// stores only the position. It returns how many records it published.
func (m *mirror) seal(ctx context.Context, p position, message string) (records int64, err error) {
	if err := m.begin(ctx); err != nil {
		return 0, err
	}
	source := api.Source{Name: "PostgreSQL table " + m.table.name, Revision: m.revision + 1}
	if source.Position, err = p.encode(); err != nil {
		return 0, err
	}
	if err := m.sendWaiting(ctx); err != nil {
		return 0, err
	}
	c := m.open
	if err = c.producer.Close(ctx); err == nil {
		_, err = c.stream.Seal(ctx, api.SealRequest{Message: message, Source: source, IfErasures: &m.found.Erasures})
	}
	if err != nil {
		return 0, fmt.Errorf("commit to the feed %s: %w", m.feed.Name(), err)
	}
	c.stop()
	m.open, m.revision, m.stored, m.next, m.summary.LSN = nil, source.Revision, p, p, p.LSN.String()
	m.summary.Suppressed += c.suppressed
	return c.size.records - c.suppressed, nil
}

// discard throws away the open commit, if there is one.
func (m *mirror) discard(ctx context.Context) {
	if m.open != nil {
		m.open.stop()
		_ = m.open.stream.Abort(ctx) // If this fails, the stream expires.
		m.open = nil
	}
}
