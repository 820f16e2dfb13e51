package compactjson_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/internal/compactjson"
)

var usual = []string{
	`{}`, `[]`, `[[],{}]`, `{"a":1,"a":-0.5e+10}`, `[true,false,null,0,10E2]`,
	`{"a long name, with: [marks]":"a \"quoted\" word\\","São":{"b":["é\n€😀",1.25]},"":"` + "\ufffd\x7f" + `"}`,
}

// agrees holds the package to a full decoder.
func agrees(t *testing.T, text []byte) {
	t.Helper()
	compact := jsontext.Value(bytes.Clone(text))
	isValid := compact.IsValid(jsontext.AllowDuplicateNames(true)) && compact.Compact() == nil && bytes.Equal(compact, text)
	if compactjson.IsUsual(text) && !isValid {
		t.Fatalf("%q passed", text)
	}
	followed := append(bytes.Clone(text), `,"next"]`...)
	if end := compactjson.ValueEnd(followed, 0); end > len(followed) || (isValid && end != len(text)) {
		t.Fatalf("%q ends at %d", text, end)
	}
	plain := 0
	for plain < len(text) && text[plain] >= ' ' && text[plain] < 0x80 && text[plain] != '"' && text[plain] != '\\' {
		plain++
	}
	if got := compactjson.PlainEnd(text, 0); got != plain {
		t.Fatalf("%q is plain up to %d, not %d", text, plain, got)
	}
}

func TestEverySmallChangeIsJudgedAsADecoderWould(t *testing.T) {
	for _, text := range usual {
		if !compactjson.IsUsual([]byte(text)) {
			t.Errorf("%s did not pass", text)
		}
		for i := range len(text) {
			agrees(t, []byte(text[:i]))
			agrees(t, []byte(text[i:]))
			agrees(t, []byte(text[:i]+text[i+1:]))
			for c := range 256 {
				agrees(t, []byte(text[:i]+string([]byte{byte(c)})+text[i:]))
				agrees(t, []byte(text[:i]+string([]byte{byte(c)})+text[i+1:]))
			}
		}
	}
}

func TestWhatIsRareIsLeftToADecoder(t *testing.T) {
	for _, text := range []string{`"a"`, `1`, `["\ud800"]`, strings.Repeat("[", 600) + strings.Repeat("]", 600)} {
		if compactjson.IsUsual([]byte(text)) {
			t.Errorf("%.40s passed", text)
		}
	}
}

func FuzzAgreesWithADecoder(f *testing.F) {
	for _, text := range usual {
		f.Add([]byte(text))
	}
	f.Fuzz(agrees)
}
