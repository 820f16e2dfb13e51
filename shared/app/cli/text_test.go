package cli

import "testing"

func TestHarmless(t *testing.T) {
	for text, want := range map[string]string{
		`plain "é" 漢 \n`:       `plain "é" 漢 \n`,
		"\x1b]0;title\a\r\n\t": `\x1b]0;title\a\r\n\t`,
		"\u009b2J\x7f":         `\u009b2J\x7f`,
		"abc\u202edef\u2028":   `abc\u202edef\u2028`,
		"\x9b\xff\ufffd":       `\x9b\xff` + "\ufffd",
	} {
		if got := harmless(text); got != want {
			t.Errorf("harmless(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestSeconds(t *testing.T) {
	for text, want := range map[string]seconds{
		"0": 0, "90": 90, "90s": 90, "1h30m": 5400, "30d": 2_592_000,
		"": -1, "-5": -1, "-1h": -1, "1500ms": -1, "d": -1, "1.5d": -1, "99999999999999999999": -1,
	} {
		got := seconds(-1)
		if err := got.Set(text); got != want || (err != nil) != (want == -1) {
			t.Errorf("%q gives %d and %v, want %d", text, got, err, want)
		}
	}
}
