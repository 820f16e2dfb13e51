package load

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/grid"
)

// lastRow is what is needed of the row that was read last, to tell whether it is a total or a trailer.
type lastRow struct {
	line  int
	key   string // empty if that could not be read
	label []byte // the first cell, if the row has a gap, as a total has in the columns that cannot be added up
}

func (last *lastRow) note(row *tablefile.Row, key string) {
	const longest = 64
	last.line, last.key, last.label = row.Line, key, last.label[:0]
	isEmpty := func(cell table.Cell) bool { return len(cell.Data) == 0 }
	if len(row.Cells) > 0 && len(row.Cells[0].Data) <= longest && (key == "" || slices.ContainsFunc(row.Cells, isEmpty)) {
		last.label = append(last.label, row.Cells[0].Text()...)
	}
}

const (
	ornament   = `[\s:=.*#()\[\]-]*`
	totalWords = `(?:(?:grand|sub)[ -]?)?(?:totals?|sum|summe|gesamt(?:summe)?|totale|totaal|total g[eé]n[eé]ral|合計|合计|итого)`
	countWords = `(?:total |number of )?(?:rows|records|lines)|(?:row|record|line)[ _]?count`
	endWords   = `trailer|trlr?|footer|eof|end of (?:file|report|data)`
)

var totalLabel = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^` + ornament + `(?:(?:` + totalWords + `|` + countWords + `|` + endWords + `)(?:[\s:=]+\d+)?` +
		`|\d+ (?:rows|records|lines)(?: selected| affected)?)` + ornament + `$`)
})

// longTotalLabel is only for a row with a gap, since a name can start like that too.
var longTotalLabel = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^` + ornament + `(?:(?:grand|sub)[ -]?)?totals?[\s:(]`)
})

// totalOrTrailer returns the text that makes the last row look like one, if any does.
func (r *Reader) totalOrTrailer() string {
	label := string(r.last.label)
	labels := append(table.KeyParts(r.last.key), r.last.key, label)
	if i := slices.IndexFunc(labels, totalLabel().MatchString); i >= 0 {
		return labels[i]
	}
	if longTotalLabel().MatchString(label) {
		return label
	}
	if t, ok := r.file.Rows.(*grid.Reader); ok && t.LastRowStandsOut() && strings.Contains(strings.TrimSpace(r.last.key), " ") {
		return r.last.key // It is a sentence, such as "Source: Acme Ltd".
	}
	return ""
}

// checkEnd judges a file that has been read to its end.
func (l *loader) checkEnd(ctx context.Context) error {
	if err := l.checkLastRow(ctx); err != nil {
		return err
	}
	if l.job.Force || (l.job.appends() && !l.job.Suppress) { // A plain append has no saved options, which could be out of date.
		return nil
	}
	if text := l.reader.file.Text; text != nil && text.MisreadsUTF8() {
		return tablefile.Errorf(0, "the file is valid UTF-8, which --encoding %s would garble: give --encoding utf-8, "+
			"or --force if it really has that encoding", l.reader.reading().Encoding)
	}
	return l.checkFooter(ctx)
}

// checkFooter refuses a file that lacks its footer, so that --skip-footer would leave out a row of the table.
func (l *loader) checkFooter(ctx context.Context) error {
	key, line := l.reader.footerKey()
	if totalLabel().MatchString(key) {
		return nil
	}
	if has, err := l.hasKey(ctx, key); err != nil || !has {
		return err
	}
	return tablefile.Refuse(api.RefusedCutShort, line, "--skip-footer would leave out the table's row %.80q: if the file was cut short, "+
		"fetch it again; if it has no footer, give --skip-footer 0; if that row is to go, give --force", key)
}

func (l *loader) hasKey(ctx context.Context, key string) (bool, error) {
	if key == "" || !l.feed.Keyed || l.feed.Head == 0 {
		return false, nil
	}
	_, err := l.target.Latest(ctx, key, api.AtCommit(l.feed.Head))
	if errors.Is(err, api.ErrKeyNotFound) {
		return false, nil
	}
	return err == nil, err
}

// checkLastRow refuses a file whose last row looks like a total or a trailer, unless the table has that key already.
func (l *loader) checkLastRow(ctx context.Context) error {
	last, label := l.reader.last, l.reader.totalOrTrailer()
	if label == "" || l.reader.rows < 2 || l.job.LastRowIsData {
		return nil
	}
	if has, err := l.hasKey(ctx, last.key); err != nil || has {
		return err
	}
	return tablefile.Refuse(api.RefusedTotal, last.line, "the last row has %.80q, so it looks like a total or a trailer: "+
		"leave it out with --skip-footer %d, or give --skip-footer 0 if it is data", label, l.reader.reading().SkipFooter+1)
}
