package table

import (
	"fmt"
	"testing"
	"time"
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
			if !typ.parsePlain(AppendQuoted(nil, text), &short) {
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
