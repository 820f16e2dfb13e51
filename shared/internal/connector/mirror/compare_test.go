package mirror

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestAComparisonOnDiskFindsEachDifferenceOnce(t *testing.T) {
	const keys, parts = 20_000, 2000 // So many parts have small buffers.
	dice := rand.New(rand.NewPCG(1, 1))
	c := &Comparison{present: map[string]digest{}, keys: newSpill(parts), rows: newSpill(parts)}
	defer c.Close()
	got, want := map[string]string{}, map[string]string{}
	differ := func(key string, value []byte, problem Problem) error {
		got[key] += string(problem) + string(value)
		return nil
	}
	for i := range keys {
		key, stored := fmt.Sprint("k", i), strings.Repeat("v", 1+dice.IntN(1000))
		value, inFeed, inTable := stored, true, true
		switch dice.IntN(8) {
		case 0:
			inFeed, want[key] = false, string(Missing)+value
		case 1:
			inTable, want[key] = false, string(Extra)
		case 2:
			value, want[key] = "other", string(Different)+"other"
		}
		var err error
		if sum := sha256.Sum256([]byte(stored)); inFeed {
			err = c.keys.add(key, sum[:len(digest{})])
		}
		if inTable && err == nil {
			err = c.Add(key, []byte(value), differ)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := c.Finish(differ); err != nil || c.rows.size == 0 || !maps.Equal(got, want) {
		t.Errorf("with %d bytes on disk it found %d differences, want %d: %v", c.rows.size, len(got), len(want), err)
	}
}
