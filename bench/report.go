package main

import (
	"fmt"
	"html"
	"io"
	"strconv"
	"text/tabwriter"
)

// row is one kind of work.
type row struct {
	name, unit string
	of         func(figures) float64
	// rival is the figure that Sealfeed's is divided by.
	rival func(*field) float64
}

var rows = []row{
	{"append", "records/s", func(f figures) float64 { return f.append }, func(f *field) float64 { return f.valkey.append }},
	{
		"read", "records/s", func(f figures) float64 { return f.read }, func(f *field) float64 {
			return max(f.valkey.read,
				f.nats.read, f.natsS2.read)
		},
	},
	{"latest", "keys/s", func(f figures) float64 { return f.latest }, func(f *field) float64 { return f.nats.latest }},
	{"disk", "bytes/record", func(f figures) float64 { return f.disk }, func(f *field) float64 { return f.natsS2.disk }},
	{"single", "appends/s", func(f figures) float64 { return f.single }, func(f *field) float64 { return f.natsSynced.single }},
	{"shared", "appends/s", func(f figures) float64 { return f.shared }, func(f *field) float64 { return f.valkey.shared }},
}

func writeTable(w io.Writer, entrants []*entrant) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprint(table, "store\t")
	for _, r := range rows {
		fmt.Fprintf(table, "%s %s\t", r.name, r.unit)
	}
	fmt.Fprintln(table, "peak MiB\t")
	for _, e := range entrants {
		fmt.Fprintf(table, "%s\t", e.name)
		for _, r := range rows {
			fmt.Fprintf(table, "%s\t", grouped(r.of(e.figures)))
		}
		fmt.Fprintf(table, "%s\t\n", grouped(e.memory))
	}
	return table.Flush()
}

func writeRatios(w io.Writer, f *field) error {
	for _, r := range rows {
		if _, err := fmt.Fprintf(w, "%s %.2f\n", r.name, r.of(f.sealfeed.figures)/r.rival(f)); err != nil {
			return err
		}
	}
	return nil
}

// grouped writes a figure with commas between its thousands, and a dash for one that was not measured.
func grouped(figure float64) string {
	if figure == 0 {
		return "-"
	}
	digits := strconv.FormatFloat(figure, 'f', 0, 64)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// chart draws a group of bars for each row, each group to its own scale. The first entrant stands out.
func chart(entrants []*entrant) []byte {
	const width, left, longest, line = 640, 110, 430, 20
	var body []byte
	y := 0
	for _, r := range rows {
		y += line + 10
		body = fmt.Appendf(body, `<text x="12" y="%d"><tspan font-weight="bold">%s</tspan>, %s</text>`+"\n", y, r.name, r.unit)
		most := 0.0
		for _, e := range entrants {
			most = max(most, r.of(e.figures))
		}
		for i, e := range entrants {
			figure, colour := r.of(e.figures), "#aab2bd"
			if figure == 0 {
				continue
			}
			if i == 0 {
				colour = "#1766c2"
			}
			y += line
			length := max(int(longest*figure/most), 1)
			body = fmt.Appendf(body, `<text x="%d" y="%d" text-anchor="end">%s</text>`, left-8, y, html.EscapeString(e.name))
			body = fmt.Appendf(body, `<rect x="%d" y="%d" width="%d" height="14" fill="%s"/>`, left, y-12, length, colour)
			body = fmt.Appendf(body, `<text x="%d" y="%d">%s</text>`+"\n", left+length+6, y, grouped(figure))
		}
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d"
 font-family="sans-serif" font-size="13" fill="#1f2328">
<title>Sealfeed beside Valkey and NATS</title>
<rect width="100%%" height="100%%" fill="#fff"/>
%s</svg>
`, width, y+line, body)
}
