//go:build linux || darwin

package server

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

// limitFiles makes every write beyond that size of a file fail, as on a full disk, until it is lifted.
func limitFiles(t *testing.T, size uint64) (lift func()) {
	var old syscall.Rlimit
	succeed(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &old))
	succeed(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: old.Max}))
	return func() { succeed(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &old)) }
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAFullDiskRefusesAppendsAndLosesNothing(t *testing.T) {
	const inChild = "SEALFEED_TEST_FULL_DISK"
	if os.Getenv(inChild) == "" { // The limit is the whole process's.
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v")
		child.Env = append(os.Environ(), inChild+"=1")
		if output, err := child.CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	for name, size := range map[string]uint64{
		"no room at all": 0, "room for part of an object": 10, "room for objects but not the table": 8192,
	} {
		t.Run(name, func(t *testing.T) { fillDisk(t, size) })
	}
}

func fillDisk(t *testing.T, size uint64) {
	ctx, dir := t.Context(), t.TempDir()
	url, stop := start(t, dir)
	connect := func() *client.Feed {
		c, err := client.New(url, client.WithRetries(0))
		succeed(t, err)
		t.Cleanup(c.Close)
		return c.Feed("f")
	}
	feed := connect()
	add := func(value string, options ...client.WriteOption) error {
		_, err := feed.Append(ctx, []api.Record{{Value: []byte(value)}}, append(options, client.IdempotencyKey(value))...)
		return err
	}
	holds := func(want string) {
		t.Helper()
		var got []string
		for r, err := range feed.Records(ctx, api.PageQuery{}) {
			succeed(t, err)
			got = append(got, string(r.Value))
		}
		if fmt.Sprint(got) != want {
			t.Errorf("the feed holds %v, want %s", got, want)
		}
	}
	_, err := feed.Create(ctx, api.SettingsPatch{SealAfterMS: new(int64(api.MaxSealAfterMS))})
	succeed(t, err)
	succeed(t, add("sealed", client.Sealed()))
	succeed(t, add("acknowledged"))

	lift := limitFiles(t, size)
	_, sealErr := feed.Stream(2).Seal(ctx, api.SealRequest{})
	for _, err := range []error{add("dropped"), add("repeated"), sealErr} {
		if !errors.Is(err, api.ErrUnavailable) {
			t.Errorf("a write to a full disk gave %v", err)
		}
	}
	holds("[sealed]")
	lift()

	succeed(t, add("repeated", client.Sealed()))
	holds("[sealed acknowledged repeated]")
	stop()
	url, _ = start(t, dir)
	feed = connect()
	holds("[sealed acknowledged repeated]")
	for step, err := range feed.Verify(ctx) {
		if err != nil || len(step.Problems) > 0 {
			t.Errorf("verify gave %+v, %v", step, err)
		}
	}
}
