package sim_test

import (
	"flag"
	"fmt"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/testing/sim"
)

var (
	seeds   = flag.Uint64("seeds", 200, "how many seeds to run")
	first   = flag.Uint64("first", 1, "the first of them")
	seed    = flag.Uint64("seed", 0, "the seed that TestReplay runs")
	without = flag.String("without", "", "the safeguard that TestReplay takes away")
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // A run keeps little and makes much garbage.
	flag.Parse()
	if testing.Short() {
		*seeds = min(*seeds, 20)
	}
	m.Run()
}

func replayCommand(config sim.Config) string {
	command := fmt.Sprint("go test ./shared/internal/testing/sim -run TestReplay -v -seed ", config.Seed)
	if config.Without != "" {
		command += " -without " + string(config.Without)
	}
	return command
}

// eachSeed calls run with each seed, on all cores, until ten have failed.
func eachSeed(n uint64, run func(seed uint64) (ok bool)) {
	var taken, failures atomic.Uint64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := taken.Add(1); i <= n && failures.Load() < 10; i = taken.Add(1) {
				if !run(*first + i - 1) {
					failures.Add(1)
				}
			}
		})
	}
	workers.Wait()
}

func TestSeeds(t *testing.T) {
	var mu sync.Mutex
	counts := map[string]int{}
	eachSeed(*seeds, func(seed uint64) bool {
		config := sim.Config{Seed: seed}
		result := sim.Run(t, config)
		mu.Lock()
		defer mu.Unlock()
		counts["seeds"]++
		for what, n := range result.Counts {
			counts[what] += n
		}
		if counts["seeds"]%1000 == 0 {
			t.Logf("%d seeds have run", counts["seeds"])
		}
		if result.Violation != "" {
			t.Errorf("%.700s\nreplay: %s", result.Violation, replayCommand(config))
		}
		return result.Violation == ""
	})
	for _, what := range slices.Sorted(maps.Keys(counts)) {
		if testing.Verbose() {
			t.Logf("%10d  %s", counts[what], what)
		}
	}
	for _, what := range []string{
		"a call is frozen before", "a call is killed after", "a call fails and lands late", "a message has 0 late copies",
		"an append is acknowledged, duplicate true", "a feed is compacted", "a feed is trimmed", "a feed is forked",
		"a light stream is sealed", "a commit is made at once", "a pack is inline", "a WAL object was in the table",
		"appends share a batch", "a repeat finds a shared batch",
		"a merge is published", "a revert is published", "a client meddles in a merge",
		"packs are collected", "a feed ends with merged runs", "a read is told of truncation",
		"a read is whole in CHANGES", "a stream is read whole", "a subscription passes a record",
		"a transaction is acknowledged, duplicate true", "a webhook gets a retry", "a push sets a record aside", "a dead letter is redriven",
		"a backup reuses a segment", "a restored feed is whole", "a record is erased",
	} {
		if counts["seeds"] >= 100 && counts[what] == 0 {
			t.Errorf("in no run did it happen that %s", what)
		}
	}
}

func TestReplay(t *testing.T) {
	if *seed == 0 {
		t.Skip("it needs -seed")
	}
	result := sim.Run(t, sim.Config{Seed: *seed, Without: sim.Safeguard(*without), Trace: func(line string) { fmt.Println(line) }})
	if result.Violation != "" {
		t.Error(result.Violation)
	}
}

func TestASeedRepeats(t *testing.T) {
	eachSeed(max(*seeds/20, 1), func(seed uint64) bool {
		config := sim.Config{Seed: seed}
		once, again := sim.Run(t, config), sim.Run(t, config)
		if once.Digest != again.Digest || once.Digest == 0 {
			t.Errorf("two runs have digests %x and %x; compare two of: %s", once.Digest, again.Digest, replayCommand(config))
		}
		return once.Digest == again.Digest
	})
}

func TestEachSafeguardIsMissed(t *testing.T) {
	if testing.Short() {
		t.Skip("it is long, and does one thing at a time")
	}
	const mostSeeds = 2000
	for _, safeguard := range sim.Safeguards {
		t.Run(string(safeguard), func(t *testing.T) {
			t.Parallel()
			for seed := uint64(1); seed <= mostSeeds; seed++ {
				config := sim.Config{Seed: seed, Without: safeguard}
				if violation := sim.Run(t, config).Violation; violation != "" {
					if with := sim.Run(t, sim.Config{Seed: seed}).Violation; with != "" {
						t.Fatalf("seed %d fails with the safeguard too: %s", seed, with)
					}
					if strings.Contains(violation, storage.ErrLimit.Error()) {
						t.Fatalf("seed %d fails only because the table refuses the weakened write: %s", seed, violation)
					}
					t.Logf("caught %.300s\nreplay: %s", violation, replayCommand(config))
					return
				}
			}
			t.Errorf("%d seeds passed without it", mostSeeds)
		})
	}
}
