package table

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

func TestEveryDateIsTheCalendars(t *testing.T) {
	for _, year := range []int{1, 4, 100, 400, 1900, 1969, 1970, 2000, 2023, 2024, 2100, 9999} {
		for month := range 14 {
			for day := range 33 {
				text := fmt.Sprintf("%04d-%02d-%02d", year, month, day)
				want, err := time.Parse(time.DateOnly, text)
				if got, ok := parseMoment([]byte(text)); ok != (err == nil) || (ok && got.days*MicrosPerDay != want.UnixMicro()) {
					t.Fatalf("%s is day %d, %v", text, got.days, ok)
				}
			}
		}
	}
}

func TestTheShortCutForNumbersAgreesWithTheLongWay(t *testing.T) {
	texts := []string{"999999999999999999", "-999999999999999999", "9223372036854775808"}
	for shorter, length := []string{""}, 0; length < 5; length++ {
		var longer []string
		for _, text := range shorter {
			for _, c := range "-+.019e" {
				longer = append(longer, text+string(c))
			}
		}
		texts, shorter = append(texts, longer...), longer
	}
	taken := 0
	for _, typ := range []Type{
		{Kind: KindInteger}, {Kind: KindDecimal, Precision: 3, Scale: 1}, {Kind: KindDecimal, Precision: 38, Scale: 3},
	} {
		for _, text := range texts {
			var short, long Value
			if !typ.parseUsualExact(AppendQuoted(nil, text), &short) {
				continue
			}
			taken++
			if err := typ.parseExact([]byte(text), true, &long); err != nil || fmt.Sprint(short) != fmt.Sprint(long) {
				t.Fatalf("%s as %s is %v, not %v, %v", text, typ, short, long, err)
			}
		}
	}
	if taken < 1000 {
		t.Errorf("the short cut took only %d", taken)
	}
}

// FuzzUsual holds the short cuts to the general code.
func FuzzUsual(f *testing.F) {
	for _, seed := range []string{
		"0", "-0", "-0.50", "007", "1.200", "12.", ".5", "1.2.3", "999999999999999999", "9223372036854775807", "true", "2024-02-29", "2026-02-29",
		"2026-03-01 23:59:59", "2026-03-01T24:00:00", "word", "",
	} {
		f.Add(seed, seed)
		f.Add("1.5", seed)
		f.Add("2026-01-01T00:00:00", seed)
		f.Add("text", seed)
	}
	f.Fuzz(func(t *testing.T, first, text string) {
		text = strings.ToValidUTF8(text, "?")
		cell := jsontext.Value(AppendQuoted(nil, text))
		var quick Profile
		quick.ObserveText([]byte(first))
		general := quick
		quick.Observe(cell)
		if general.ObserveText([]byte(text)); quick != general {
			t.Fatalf("the profile is %+v, not %+v", quick, general)
		}
		padded := jsontext.Value(AppendQuoted(nil, text+" ")) // which no short cut takes
		types := []Type{{KindDecimal, 4, 2}, {KindDecimal, 18, 3}, {KindDecimal, 38, 20}}
		for _, within := range append(types, Type{Kind: KindInteger}, Type{Kind: KindDate}, Type{Kind: KindTimestamp}, Type{Kind: KindBoolean}) {
			got, err := within.Parse(cell)
			want, wantErr := within.Parse(padded)
			if (err == nil) != (wantErr == nil) || (err == nil && (got.Int != want.Int || got.Number.Compare(want.Number) != 0)) {
				t.Fatalf("as %s it is %+v, %v, and not %+v, %v", within, got, err, want, wantErr)
			}
			value, ok := within.Usual(cell)
			if ok && within.Kind == KindDecimal {
				_, low := want.Number.Unscaled(within.Scale)
				want.Int = int64(low)
			}
			if ok && (wantErr != nil || value != want.Int) {
				t.Fatalf("as %s it is %d, and not %+v, %v", within, value, want, wantErr)
			}
		}
	})
}
