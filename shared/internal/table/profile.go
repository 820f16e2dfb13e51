package table

import (
	"bytes"
	"hash/maphash"

	"github.com/go-json-experiment/json/jsontext"
)

// Profile is what a column's cells have in common, from which its type follows. docs/guides/types.md states the rules.
// It is small whatever it has seen, and can be saved as JSON to go on later.
type Profile struct {
	// The sorts of JSON value that it has seen.
	Booleans bool `json:"booleans,omitzero"`
	Numbers  bool `json:"numbers,omitzero"`
	Strings  bool `json:"strings,omitzero"`
	Nested   bool `json:"nested,omitzero"`

	// Kind is that of every value so far, or text once two differ. Any number counts as a decimal.
	Kind     Kind     `json:"kind,omitzero"`
	Spelling Spelling `json:"spelling,omitzero"` // of the first value, but for its fraction
	Varied   bool     `json:"varied,omitzero"`   // some value is spelt in another way

	Whole     int       `json:"whole,omitzero"` // the most digits before a point
	Fractions Fractions `json:"fractions,omitzero"`
	NotInt64  bool      `json:"not_int64,omitzero"`
	NotDouble bool      `json:"not_double,omitzero"`
	Exponent  bool      `json:"exponent,omitzero"`
}

// Fractions is what is known of the digits after the points of a column's numbers or seconds.
type Fractions struct {
	Least     int  `json:"least,omitzero"` // of those that have any
	Most      int  `json:"most,omitzero"`
	Padded    int  `json:"padded,omitzero"`     // the length of those that end in 0, or -1 if that differs
	Bare      bool `json:"bare,omitzero"`       // some value has no point
	OnlyZeros bool `json:"only_zeros,omitzero"` // some fraction has no other digit
}

func (f *Fractions) observe(digits []byte) {
	n := len(digits)
	if n == 0 {
		f.Bare = true
		return
	}
	if f.Least == 0 || n < f.Least {
		f.Least = n
	}
	f.Most = max(f.Most, n)
	if digits[n-1] != '0' {
		return
	}
	if f.Padded != 0 && f.Padded != n {
		n = -1
	}
	f.Padded, f.OnlyZeros = n, f.OnlyZeros || len(trimTrailingZeros(digits)) == 0
}

// Observe takes a stored cell.
func (p *Profile) Observe(cell jsontext.Value) {
	if IsNull(cell) {
		return
	}
	switch cell[0] {
	case '{', '[':
		p.Nested = true
		p.agree(KindText, Spelling{}, true)
	case '"':
		if !p.observeUsual(unquoted(cell)) {
			p.ObserveText(Text(cell))
		}
	case 't', 'f':
		p.Booleans = true
		p.agree(KindBoolean, Spelling{}, true)
	default:
		p.Numbers = true
		n, _ := parseNumeral(cell)
		p.observeNumber(cell, &n)
	}
}

// ObserveText takes the text of a string.
func (p *Profile) ObserveText(text []byte) {
	p.Strings = true
	if n, ok := parseNumeral(text); ok {
		p.observeNumber(text, &n)
		// Programs write a tiny double with an exponent. With any other it may be a code, or a long number that was rounded.
		if !n.isCanonical() || (n.exponent != nil && n.exponent[0] != '-') {
			p.Kind = KindText
		}
		return
	}
	if len(text) == 0 || p.Kind == KindText {
		return
	}
	switch string(text) {
	case "true", "false":
		p.agree(KindBoolean, Spelling{}, true)
	case "True", "False":
		p.agree(KindBoolean, Spelling{True: "True"}, true)
	case "TRUE", "FALSE":
		p.agree(KindBoolean, Spelling{True: "TRUE"}, true)
	default:
		p.observeTime(text)
	}
}

func (p *Profile) observeNumber(text []byte, n *numeral) {
	p.agree(KindDecimal, Spelling{}, n.exponent == nil)
	if !p.NotDouble && (n.exponent != nil || len(text) > doubleDigits) {
		p.NotDouble = !FitsDouble(text)
	}
	if n.exponent != nil {
		p.Exponent = true
		return
	}
	p.Whole = max(p.Whole, len(n.whole))
	p.Fractions.observe(n.fraction)
	if len(n.whole) > ShortDecimal {
		number, _ := n.number()
		_, fits := number.integer()
		p.NotInt64 = p.NotInt64 || !fits
	}
}

func (p *Profile) observeTime(text []byte) {
	m, ok := parseMoment(text)
	if !ok || (!m.hasDate && !m.isISO) { // 3:16 may be a verse, a ratio or a number of minutes.
		p.agree(KindText, Spelling{}, true)
		return
	}
	spelling := Spelling{Spaced: m.separator == ' ', Zone: p.Spelling.Zone}
	if zone := bytes.TrimPrefix(m.zone, []byte("Z")); string(zone) != spelling.Zone {
		spelling.Zone = string(zone)
	}
	p.agree(m.kind(), spelling, m.isISO)
	p.Fractions.observe(m.fraction)
}

// agree takes the kind of a value, and its spelling if it has one that a [Spelling] can describe.
func (p *Profile) agree(kind Kind, spelling Spelling, isDescribed bool) {
	if p.Kind == KindUndecided {
		p.Kind, p.Spelling = kind, spelling
	} else if p.Kind != kind {
		p.Kind = KindText
	}
	p.Varied = p.Varied || !isDescribed || spelling != p.Spelling
}

// OneSpelling returns the spelling that gives back the text of every value, if there is one.
func (p *Profile) OneSpelling() (s Spelling, ok bool) {
	f := p.Fractions
	s = p.Spelling
	if s.Digits = f.Padded; f.Padded == 0 && !f.Bare {
		s.Digits = f.Least
	}
	s.OmitZero = f.Bare && s.Digits > 0
	return s, !p.Varied && f.Padded >= 0 && s.Digits <= f.Least && (!f.Bare || !f.OnlyZeros)
}

// Type returns the type that a schema infers: one under which no cell can change its meaning.
// If [Profile.MayHaveTwins], the caller must still look for those.
func (p *Profile) Type() Type {
	const digitsOfAPerson = 15 // A number with more, which a double holds exactly, came from one.
	switch {
	case p.Kind != KindText && p.Kind != KindDecimal:
		return Type{Kind: p.Kind}
	case p.Kind == KindText:
	case p.isInteger():
		return Type{Kind: KindInteger}
	case !p.NotDouble && (p.Exponent || (p.Numbers && p.Fractions.Most > 0 && p.Whole+p.Fractions.Most > digitsOfAPerson)):
		return Type{Kind: KindDouble}
	case p.fitsDecimal():
		return Type{Kind: KindDecimal, Precision: max(p.Whole+p.Fractions.Most, ShortDecimal), Scale: p.Fractions.Most}
	}
	if p.Nested || p.Numbers || p.Booleans {
		return Type{Kind: KindJSON}
	}
	return Type{Kind: KindText}
}

func (p *Profile) isInteger() bool { return !p.Exponent && p.Fractions.Most == 0 && !p.NotInt64 }

func (p *Profile) fitsDecimal() bool { return !p.Exponent && p.Whole+p.Fractions.Most <= LongDecimal }

// KeyType is [Profile.Type] for a key column. It is text unless one spelling gives back every key.
func (p *Profile) KeyType() (Type, Spelling) {
	t := p.Type()
	if spelling, ok := p.OneSpelling(); ok && t.Kind != KindDecimal && t.Kind != KindDouble && t.Kind != KindJSON {
		return t, spelling
	}
	return Type{Kind: KindText}, Spelling{}
}

// MayHaveTwins reports whether two different texts among the cells may be equal under the inferred type, as the
// codes 1.1 and 1.10 are. [Twins] finds out. A column that has any is text.
func (p *Profile) MayHaveTwins() bool {
	_, ok := p.OneSpelling()
	return !ok && p.Strings && p.Type().Kind != KindText && p.Type().Kind != KindJSON
}

// Twins looks for two different texts that have one value.
type Twins struct {
	Type  Type
	Found bool

	seed    maphash.Seed
	texts   map[uint64]uint64 // the hash of each value's text, by that of the value
	scratch []byte
}

// Observe takes a stored cell.
func (t *Twins) Observe(cell jsontext.Value) {
	var v Value
	if t.Found || IsNull(cell) || cell[0] != '"' || t.Type.parse(cell, &v) != nil || v.Null {
		return
	}
	if t.texts == nil {
		t.seed, t.texts = maphash.MakeSeed(), make(map[uint64]uint64)
	}
	t.scratch = Spelling{}.Append(t.scratch[:0], t.Type, &v)
	value, text := maphash.Bytes(t.seed, t.scratch), maphash.Bytes(t.seed, cell)
	if other, seen := t.texts[value]; seen && other != text {
		t.Found, t.texts = true, nil
		return
	}
	t.texts[value] = text
}

// Untyped returns the type for a column of a feed that has no schema. Nothing will hold later cells to it, and
// nobody has seen it, so it is stricter than [Profile.Type]: text gets a type only if all of it is written one way.
func (p *Profile) Untyped() Type {
	sorts := 0
	for _, has := range []bool{p.Booleans, p.Numbers, p.Strings} {
		if has {
			sorts++
		}
	}
	f := p.Fractions
	isUniform := !p.Varied && p.Spelling.Zone == "" && (f.Most == 0 || (f.Least == f.Most && !f.Bare))
	switch {
	case p.Nested || sorts > 1:
		return Type{Kind: KindJSON}
	case p.Kind == KindUndecided || p.Kind == KindTime || (p.Strings && (!isUniform || (p.Kind.HasDate() && f.Most > microsDigits))):
	case p.Kind != KindDecimal:
		return Type{Kind: p.Kind}
	case p.isInteger():
		return Type{Kind: KindInteger}
	case p.Numbers && !p.NotDouble && (p.Exponent || f.Most > 0):
		return Type{Kind: KindDouble}
	case p.fitsDecimal():
		return p.Decimal()
	case p.Numbers:
		return Type{Kind: KindJSON}
	}
	return Type{Kind: KindText}
}

// Decimal returns a decimal of 8 or 16 bytes for the numbers that it has seen.
func (p *Profile) Decimal() Type {
	if p.Whole+p.Fractions.Most <= ShortDecimal {
		return Type{Kind: KindDecimal, Precision: ShortDecimal, Scale: p.Fractions.Most}
	}
	return Type{Kind: KindDecimal, Precision: LongDecimal, Scale: min(p.Fractions.Most, LongDecimal)}
}
