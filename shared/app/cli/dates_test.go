package cli

import (
	"testing"
	"time"
)

func TestDatesAreReadInTheLocalZone(t *testing.T) {
	now := time.Date(2026, 3, 1, 0, 30, 0, 0, time.FixedZone("east", 9*60*60))
	for text, want := range map[string]string{
		"today":            "2026-02-28T15:00:00Z",
		"Yesterday":        "2026-02-27T15:00:00Z",
		"2026-12-24":       "2026-12-23T15:00:00Z",
		"2026-12-24 17:30": "2026-12-24T08:30:00Z",
	} {
		if got, ok := parseLocalTime(text, now); !ok || got.UTC().Format(time.RFC3339) != want {
			t.Errorf("%s is %v, want %s", text, got, want)
		}
	}
	for _, text := range []string{"2026", "head", "2026-13-01", "2026-12-24T17:30:00Z"} {
		if got, ok := parseLocalTime(text, now); ok {
			t.Errorf("%s is taken as the local time %v", text, got)
		}
	}
}

func TestALongCellShowsWhereItDiffers(t *testing.T) {
	const same = "0123456789012345678901234567890123456789012345678901234567890123456789"
	before, after := aroundDifference([]rune(same+"old"), []rune(same+"new"))
	if before != "…0123456789old" || after != "…0123456789new" {
		t.Errorf("got %s and %s", before, after)
	}
}

func TestOnlyWholeSecondsMeanAllOfASecond(t *testing.T) {
	now := time.Date(2026, 3, 1, 0, 30, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"2026-12-24":            "2026-12-24T00:00:00.000000Z",
		"2026-12-24 17:30":      "2026-12-24T17:30:00.000000Z",
		"2026-12-24 17:30:05":   "2026-12-24T17:30:05Z",
		"2026-12-24 17:30:05.0": "2026-12-24T17:30:05.000000Z",
		"2026-12-24T17:30:05Z":  "2026-12-24T17:30:05Z",
	} {
		if got, ok := stateTime(text, now); !ok || string(got) != want {
			t.Errorf("%s is %s, want %s", text, got, want)
		}
	}
}
