package columns_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sealfeed/sealfeed/shared/internal/format/columns"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
)

// list is rows as [columns.Append] takes them.
type list struct {
	data []byte
	rows []columns.Row
}

func (l *list) add(head, payload string) {
	l.data = append(append(l.data, head...), payload...)
	l.rows = append(l.rows, columns.Row{Payload: len(l.data) - len(payload), End: len(l.data)})
}

// cellMakers give the cells of every sort of column.
var cellMakers = []func(*rand.Rand) string{
	func(*rand.Rand) string { return `"constant"` },
	func(r *rand.Rand) string { return fmt.Sprint(r.Int64N(1 << r.IntN(60))) },
	func(r *rand.Rand) string { return fmt.Sprintf(`"2026-%02d-%02dZ"`, r.IntN(12), r.IntN(30)) },
	func(r *rand.Rand) string { return []string{"true", "null", `""`, `"a"`, `"aa"`}[r.IntN(5)] },
	func(r *rand.Rand) string { return `"` + strings.Repeat("a", r.IntN(3)) + `"` }, // Its prefix and its suffix overlap.
	func(r *rand.Rand) string { return fmt.Sprintf(`[{"x":%d,"y":"}"},[]]`, r.IntN(1000)) },
	func(r *rand.Rand) string {
		return fmt.Sprintf("%q", strings.Repeat(string(rune(r.IntN(999)))+`, "é\`, r.IntN(70)))
	},
}

// someRows makes mostly objects, among which are other payloads, and objects that are broken.
func someRows(random *rand.Rand, count int) (l list) {
	makers := make([]func(*rand.Rand) string, 1+random.IntN(8))
	for i := range makers {
		makers[i] = cellMakers[random.IntN(len(cellMakers))]
	}
	for range count {
		var members []string
		for i, cell := range makers {
			if i != 1 || random.IntN(2) == 0 {
				members = append(members, fmt.Sprintf(`"name %d":%s`, i%6, cell(random)))
			}
		}
		head, payload := "", "{"+strings.Join(members, ",")+"}"
		switch at := random.IntN(len(payload)); random.IntN(120) {
		case 0:
			payload = payload[:at]
		case 1:
			payload = payload[at:]
		case 2:
			payload = payload[:at] + string(`{}[]":,\`[random.IntN(8)]) + payload[at:]
		case 3:
			payload = ""
		case 4, 5:
			head = payload[at:]
		}
		l.add(head, payload)
	}
	return l
}

func TestRowsComeBackByteForByte(t *testing.T) {
	var got columns.Rows
	byColumn := 0
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		l := someRows(random, 20+random.IntN(600))
		encoded, ok := columns.Append(nil, l.data, l.rows)
		if !ok {
			continue
		}
		byColumn++
		for _, wanted := range []func(int) bool{nil, func(row int) bool { return row%7 == 3 }} {
			if err := got.Decode(encoded, wanted); err != nil || len(got.Ends) != len(l.rows) {
				t.Fatalf("seed %d: %d rows of %d: %v", seed, len(got.Ends), len(l.rows), err)
			}
			start := 0
			for i, row := range l.rows {
				if want := l.data[start:row.End]; (wanted == nil || wanted(i)) && !bytes.Equal(got.Row(i), want) {
					t.Fatalf("seed %d: row %d is %q, not %q", seed, i, got.Row(i), want)
				}
				start = row.End
			}
		}
	}
	if byColumn < 250 {
		t.Errorf("only %d of the lists were stored by column", byColumn)
	}
}

func TestRowsWithLittleInCommonAreLeftAlone(t *testing.T) {
	for name, payload := range map[string]string{"text": "line %d", "a name for each": `{"%d":1}`} {
		var l list
		for i := range 500 {
			l.add("", fmt.Sprintf(payload, i))
		}
		if got, ok := columns.Append([]byte("before"), l.data, l.rows); ok || string(got) != "before" {
			t.Errorf("%s: got %.20q, %v", name, got, ok)
		}
	}
}

func TestATableIsSmallerByColumn(t *testing.T) {
	var l list
	random := rand.New(rand.NewPCG(1, 1))
	for range 600 {
		l.add("", fmt.Sprintf(`{"day":%s,"paid":%s,"total":"%d"}`, cellMakers[2](random), cellMakers[3](random), random.IntN(1e6)))
	}
	encoded, _ := columns.Append(nil, l.data, l.rows)
	if byRow := len(frame.Append(nil, l.data, frame.Fast)); len(encoded) == 0 || 10*len(encoded) > 7*byRow {
		t.Errorf("%d bytes by column, and %d by row", len(encoded), byRow)
	}
}

func TestDamageNeverPanics(t *testing.T) {
	var rows columns.Rows
	for seed := range uint64(6) {
		l := someRows(rand.New(rand.NewPCG(seed, 1)), 80)
		encoded, _ := columns.Append(nil, l.data, l.rows)
		for i := range min(len(encoded), 700) {
			if rows.Decode(encoded[:i], nil) == nil {
				t.Fatalf("seed %d: the first %d bytes passed", seed, i)
			}
			for _, flip := range []byte{1, 0x20, 0x80} {
				encoded[i] ^= flip
				_ = rows.Decode(encoded, nil) // It takes the frame's checksum to notice every change.
				encoded[i] ^= flip
			}
		}
	}
}

func FuzzDecode(f *testing.F) {
	for seed := range uint64(4) {
		l := someRows(rand.New(rand.NewPCG(seed, 1)), 80)
		encoded, _ := columns.Append(nil, l.data, l.rows)
		f.Add(encoded)
	}
	f.Fuzz(func(t *testing.T, encoded []byte) {
		var rows columns.Rows
		if rows.Decode(encoded, nil) != nil {
			return
		}
		size := 0
		for i := range rows.Ends {
			size += len(rows.Row(i))
		}
		if size != len(rows.Data) {
			t.Fatalf("the rows have %d bytes of %d", size, len(rows.Data))
		}
	})
}
