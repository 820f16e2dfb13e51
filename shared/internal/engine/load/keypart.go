package load

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/table"
)

// keyPart spells the cells of a key column whose type is known before the file is read.
type keyPart struct {
	column   api.Column
	within   table.Type
	spelling table.Spelling
	isSpelt  bool // otherwise the first cell gives the spelling
	dialect  table.Dialect
	quoted   jsontext.Value
	spelt    []byte
}

// spellKeys has the reader give each row the key that the schema gives it.
func (d *draft) spellKeys(m *mapper) {
	if !slices.EqualFunc(m.key, d.key, table.SameName) {
		return // Its rows will not fit.
	}
	d.keyParts = make([]*keyPart, len(d.key))
	for i, name := range storedNames(d.key, d.job.Columns) {
		column, ok := d.decided(name)
		t, _ := table.ParseType(column.Type)
		if !ok || t.Kind == table.KindText || len(table.Matches(d.job.Ignore, name)) > 0 {
			continue
		}
		spelling, _ := table.ParseKeyFormat(column.KeyFormat, t) // It has been checked, or was just made.
		_, isKnown := d.known(name)
		isSpelt := column.KeyFormat != "" || (isKnown && !d.changesType(name))
		d.keyParts[i] = &keyPart{column: column, within: t, spelling: spelling, isSpelt: isSpelt, dialect: d.dialect.of(name)}
	}
	m.keyParts = d.keyParts
}

// text returns a cell's part of the key, which is good until the next call.
func (p *keyPart) text(cell table.Cell) ([]byte, *table.Misfit) {
	if p.isSpelt && p.within.Kind == table.KindInteger && isShortInteger(cell.Data) {
		return cell.Data, nil
	}
	stored := jsontext.Value(cell.Data)
	if !cell.IsJSON {
		p.quoted = table.AppendQuoted(p.quoted[:0], cell.Data)
		stored = p.quoted
	}
	stored, misfit := p.dialect.Plain(p.column.Name, p.within, stored)
	if misfit != nil {
		return nil, misfit
	}
	value, misfit := p.within.ParseIn(p.column.Name, stored)
	if misfit != nil {
		return nil, misfit
	}
	if !p.isSpelt && !value.Null {
		var first table.Profile
		if first.Observe(stored); first.Fractions.Padded == 0 {
			first.Fractions = table.Fractions{}
		}
		p.spelling, _ = first.OneSpelling()
		p.column.KeyFormat, p.isSpelt = p.spelling.KeyFormat(p.within), true
		p.spelling, _ = table.ParseKeyFormat(p.column.KeyFormat, p.within)
	}
	p.spelt = p.spelling.Append(p.spelt[:0], p.within, &value)
	return p.spelt, nil
}

// isShortInteger reports whether text is the most common sort of key, which has just one spelling in every dialect.
func isShortInteger(text []byte) bool {
	isOther := func(b byte) bool { return b-'0' > 9 }
	return len(text) > 0 && len(text) <= table.ShortDecimal && text[0] != '0' && !slices.ContainsFunc(text, isOther)
}
