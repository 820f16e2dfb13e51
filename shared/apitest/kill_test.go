package apitest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

var binaries string // a folder for the command, which is linked once

func TestMain(m *testing.M) {
	var err error
	if binaries, err = os.MkdirTemp("", "sealfeed-apitest"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binaries)
	m.Run()
}

var build = sync.OnceValues(func() ([]byte, error) {
	binary := filepath.Join(binaries, "sealfeed.exe")
	return exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, "github.com/sealfeed/sealfeed/cmd/sealfeed").CombinedOutput()
})

func buildCommand(t *testing.T) string {
	if out, err := build(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return filepath.Join(binaries, "sealfeed.exe")
}

func TestAKilledServerLosesNothingAcknowledged(t *testing.T) {
	t.Parallel()
	binary, dir := buildCommand(t), t.TempDir()

	// After each kill a producer repeats the batch that got no answer, under the same key.
	const producers, perLife, lives = 6, 150, 3
	var acknowledged [producers]int
	send := func(f *client.Feed, p int) error {
		value := fmt.Sprint(p, "/", acknowledged[p])
		_, err := f.Append(t.Context(), []api.Record{put(fmt.Sprint(p), 0, value), put("", 0, value)}, client.IdempotencyKey(value))
		if err == nil {
			acknowledged[p]++
		}
		return err
	}
	for life := range lives {
		s, kill := startServe(t, binary, "--dir", dir)
		must(s.feed("busy").Create(t.Context(), api.SettingsPatch{SealAfterMS: new(int64(20))}))(s)
		must(s.feed("quiet").Create(t.Context(), api.SettingsPatch{}))(s)
		busy := must(client.New(s.target.URL, client.WithToken("root"), client.WithRetries(0)))(s).Feed("busy")
		var count atomic.Int64
		s.together(producers, func(p int) error {
			for {
				if err := send(busy, p); err != nil && count.Load() < perLife {
					return err
				} else if err != nil {
					return nil
				}
				if count.Add(1) == perLife {
					// This stream is open at the kill, and the message that would seal it dies too.
					_, err := s.feed("quiet").Append(t.Context(), []api.Record{put("k", 0, fmt.Sprint(life))})
					kill()
					return err
				}
			}
		})
	}

	s, _ := startServe(t, binary, "--dir", dir)
	busy, quiet := s.feed("busy"), s.feed("quiet")
	s.eventually("the open auto stream seals", func() bool { return quiet.describe().Records == lives })
	equal(s, "the quiet feed", values(quiet.read(api.PageQuery{})), []string{"0", "1", "2"})

	s.together(producers, func(p int) error { return send(busy.Feed, p) })
	var found [producers]int
	records := busy.settle()
	for i := 0; i < len(records); i += 2 {
		p := records[i].Key[0] - '0'
		want := fmt.Sprint(p, "/", found[p])
		equal(s, "a batch", values(records[i:i+2]), []string{want, want})
		found[p]++
	}
	equal(s, "batches of each producer", found, acknowledged)
	busy.verify()
}

func TestAKilledServerForgetsNoAcknowledgement(t *testing.T) {
	t.Parallel()
	const total, batch = 60_000, 10_000
	binary, dir := buildCommand(t), t.TempDir()
	s, kill := startServe(t, binary, "--dir", dir)
	f := s.feed("f")
	must(f.Create(t.Context(), api.SettingsPatch{}))(s)
	var acked, owed []api.Offset
	for offset := api.Offset(0); offset < total; offset += 2 {
		acked, owed = append(acked, offset+1), append(owed, offset)
	}
	for range total / batch {
		must(f.Append(t.Context(), slices.Repeat([]api.Record{put("", 0, "v")}, batch), client.Sealed()))(s)
	}
	sub := f.Subscription("half", api.Earliest)
	for some := range slices.Chunk(acked, 1500) {
		must(sub.Ack(t.Context(), api.AckRequest{Offsets: some}))(s)
	}
	kill()

	s, _ = startServe(t, binary, "--dir", dir)
	sub = s.client.Subscription("half")
	equal(s, "the backlog", must(sub.Describe(t.Context()))(s).Backlog, total/2)
	var delivered []api.Offset
	for more := true; more; {
		page := must(sub.Page(t.Context(), api.SubscriptionQuery{PageQuery: api.PageQuery{Limit: batch}}))(s)
		must(sub.Advance(t.Context(), api.AdvanceRequest{End: page.End}))(s)
		delivered, more = append(delivered, offsets(page.Records)...), page.More
	}
	if !slices.Equal(delivered, owed) {
		t.Errorf("%d records were delivered, and they are not the %d that were not acknowledged", len(delivered), len(owed))
	}
}

func TestWorkersCopyEachRecordOnceThroughKills(t *testing.T) {
	t.Parallel()
	CopyThroughKills(t, buildCommand(t), "--dir", t.TempDir())
}
