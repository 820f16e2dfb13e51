package load

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"sync"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// lastRow is what is needed of the row that was read last, to tell whether it is a total or a trailer.
type lastRow struct {
	line  int
	key   string // empty if that could not be read
	label []byte // the first cell, if the row has a gap, as a total has in the columns that cannot be added up
}

func (last *lastRow) note(row tablefile.Row, key string) {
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

// checkLastRow refuses a file whose last row looks like a total or a trailer, unless the table has that key already.
func (l *loader) checkLastRow(ctx context.Context) error {
	last := l.reader.last
	labels := append(table.KeyParts(last.key), last.key, string(last.label))
	i := slices.IndexFunc(labels, totalLabel().MatchString)
	if i < 0 || l.reader.rows < 2 || l.job.LastRowIsData {
		return nil
	}
	if last.key != "" && l.feed.Keyed && l.feed.Head > 0 {
		if _, err := l.target.Latest(ctx, last.key, api.AtCommit(l.feed.Head)); !errors.Is(err, api.ErrKeyNotFound) {
			return err
		}
	}
	return tablefile.Refuse(api.RefusedTotal, last.line, "the last row has %q, so it looks like a total or a trailer: "+
		"leave it out with --skip-footer %d, or give --skip-footer 0 if it is data", labels[i], l.reader.reading().SkipFooter+1)
}
