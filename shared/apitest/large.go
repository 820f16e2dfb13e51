package apitest

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
)

var modes = []api.Mode{api.Raw, api.Dedup, api.Latest, api.Changes}

// largeRecord is 2 KB that hardly compress, and differ for each n.
func largeRecord(n int) api.Record {
	var seed [32]byte
	binary.LittleEndian.PutUint64(seed[:], uint64(n))
	noise := make([]byte, 1536)
	_, _ = rand.NewChaCha8(seed).Read(noise)
	return api.Record{Key: fmt.Sprint("key-", n), Value: base64.StdEncoding.AppendEncode(nil, noise)}
}

// largeCommit reads back one commit that is many times what a function may take or give at once.
func largeCommit(s *session) {
	records := 50_000
	if s.target.Light {
		records = 3000
	}
	const batchSize = 1000
	f := s.newFeed("")
	stream := must(f.Open(s.Context(), api.OpenRequest{}))(s)
	for first := 0; first < records; first += batchSize {
		batch := make([]api.Record, batchSize)
		for i := range batch {
			batch[i] = largeRecord(first + i)
		}
		must(stream.Append(s.Context(), batch))(s)
	}
	equal(s, "the commit", must(stream.Seal(s.Context(), api.SealRequest{}))(s).Commit, new(api.CommitNum(1)))

	if size := len(s.get(f.path + "/records?limit=10000").is(http.StatusOK).body); size > api.MaxPageBytes || size < api.MaxPageBytes*9/10 {
		s.Errorf("a full page has %d bytes, want nearly %d", size, api.MaxPageBytes)
	}
	for _, mode := range modes {
		n := 0
		for r, err := range f.Records(s.Context(), api.PageQuery{Mode: mode, Limit: api.MaxPageRecords}) {
			s.ok(err)
			if want := largeRecord(n); r.Offset != api.Offset(n) || r.Key != want.Key || !bytes.Equal(r.Value, want.Value) {
				s.Fatalf("%s: record %d is %q at offset %d, or has another value", mode, n, r.Key, r.Offset)
			}
			n++
		}
		equal(s, "records in "+string(mode), n, records)
	}
	s.ok(f.Delete(s.Context()))
}

// largestRecord is made of control characters, which JSON writes in six bytes each.
func largestRecord(s *session) {
	f := s.newFeed("")
	most := (api.MaxRecordJSONBytes - len(`{"key":"a","value":""}`)) / len(`\u0001`)
	line := func(key string, n int) string {
		return fmt.Sprintf(`{"key":"%s","value":"%s"}`, key, strings.Repeat(`\u0001`, n))
	}
	f.refusedSecond(line("a", most+1), api.ErrTooLarge, fmt.Sprint(api.MaxRecordJSONBytes))
	s.do("POST "+f.path+"/records", line("a", most), "Content-Type", ndjson).is(http.StatusOK)
	s.do("POST "+f.path+"/records", `{"records":[`+line("b", most-1)+"]}").is(http.StatusOK)
	f.commit(api.Record{Key: "c", Form: api.Binary, Value: bytes.Repeat([]byte{1}, api.MaxPayloadBytes)})

	want := []string{strings.Repeat("\x01", most), strings.Repeat("\x01", most-1), strings.Repeat("\x01", api.MaxPayloadBytes)}
	for _, mode := range modes {
		equal(s, "the records in "+string(mode), values(f.read(api.PageQuery{Mode: mode})), want)
	}
	// Uncompressed, a page of these is the most that a function ever has to return.
	equal(s, "the first page", values(into[api.Page](s.get(f.path+"/records"), http.StatusOK).Records)[0], want[0])
	equal(s, "latest", string(into[api.Record](s.get(f.path+"/latest?key=a"), http.StatusOK).Value), want[0])
}
