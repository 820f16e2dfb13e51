package cli

import (
	"context"
	"iter"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

func (c *cli) diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff FEED [FROM [TO]]",
		Short: "Show what changed between two commits",
		Long: `Show the keys that were added, updated or deleted between two positions, in key order. By default that is
what the last commit changed. On a terminal it shows each changed cell, old and new. In a pipe it prints
keys, versions and fingerprints, and with --values the payloads too.
` + positionHelp,
		Example: `  sealfeed diff prices
  sealfeed diff prices 1 3 --summary
  sealfeed diff prices yesterday today --out changes.csv`,
	}
	var f diffFlags
	f.add(cmd)
	return c.remote(cmd, func(ctx context.Context, server *client.Client, args []string) error {
		d := diff{feed: server.Feed(args[0])}
		d.query = api.DiffQuery{From: api.Position(optional(args, 1)), To: api.Position(optional(args, 2))}
		described, err := d.feed.Describe(ctx)
		if err != nil {
			return err
		}
		if len(args) == 1 {
			d.query.From, d.query.To = api.AtCommit(max(described.Head-1, 0)), api.AtCommit(described.Head)
		}
		c.noteErased(described)
		return c.printDiff(ctx, cmd, f, d)
	})
}

// diffFlags say how to show a diff.
type diffFlags struct {
	prefix, out               string
	values, summary, exitCode bool
}

func (f *diffFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.prefix, "prefix", "", "only the keys that start with this `text`")
	flags.BoolVar(&f.values, "values", false, "in a pipe, print the payloads and the names of the fields that differ")
	flags.BoolVar(&f.summary, "summary", false, "count the changed keys, and for updates the changes of each field")
	flags.StringVarP(&f.out, "out", "o", "", "write a .csv or .csv.gz `file` with one row for each changed cell")
	flags.BoolVar(&f.exitCode, "exit-code", false, "exit with 3 if anything differs")
	cmd.MarkFlagsMutuallyExclusive("summary", "out", "values")
}

func (c *cli) printDiff(ctx context.Context, cmd *cobra.Command, f diffFlags, d diff) (err error) {
	if err := refuseEmpty(cmd, "out"); err != nil {
		return err
	}
	d.query.Prefix = f.prefix
	switch {
	case f.summary:
		err = c.printSummary(d.changes(ctx))
	case f.out != "":
		err = c.writeCells(ctx, f.out, d.changes(ctx))
	case c.tables():
		err = printAll(c, cellView, cellLines(d.changes(ctx)))
	case f.values:
		err = printAll(c, changeView, d.changes(ctx))
	default:
		err = printAll(c, diffView, d.entries(ctx))
	}
	if d.trimmed {
		c.notef("%s has been trimmed, and a key with no record left counts as absent: "+
			"a key shown as added may have had a value before.", d.feed.Name())
	}
	if err == nil && f.exitCode && d.differs {
		return errLook
	}
	return err
}

// diff reads one diff, and notes what its pages have said.
type diff struct {
	feed             *client.Feed
	query            api.DiffQuery
	trimmed, differs bool
}

func (d *diff) entries(ctx context.Context) iter.Seq2[diffLine, error] {
	return expand(d.feed.DiffPages(ctx, d.query), func(page api.Diff) (lines []diffLine) {
		for _, entry := range page.Entries() {
			lines = append(lines, diffLine{changeKind(entry.Before != nil, entry.After != nil), entry})
		}
		d.trimmed, d.differs = page.Trimmed, d.differs || len(lines) > 0
		return lines
	})
}

func (d *diff) changes(ctx context.Context) iter.Seq2[api.Change, error] {
	return expand(d.feed.ChangePages(ctx, d.query), func(page api.ValueDiff) []api.Change {
		changes := page.Changes()
		d.trimmed, d.differs = page.Trimmed, d.differs || len(changes) > 0
		return changes
	})
}

// expand yields the parts of each value, until an error.
func expand[Whole, Part any](values iter.Seq2[Whole, error], parts func(Whole) []Part) iter.Seq2[Part, error] {
	return func(yield func(Part, error) bool) {
		for value, err := range values {
			if err != nil {
				yield(*new(Part), err)
				return
			}
			for _, part := range parts(value) {
				if !yield(part, nil) {
					return
				}
			}
		}
	}
}

// The kinds of change.
const (
	keyAdded   = "added"
	keyUpdated = "updated"
	keyDeleted = "deleted"
)

func changeKind(hasBefore, hasAfter bool) string {
	switch {
	case !hasAfter: // After a trim it may have no Before either.
		return keyDeleted
	case !hasBefore:
		return keyAdded
	}
	return keyUpdated
}

func kindOf(change api.Change) string { return changeKind(change.Before != nil, change.After != nil) }

type diffLine struct {
	Change string `json:"change"`
	api.DiffEntry
}

// These two are only ever printed as JSON.
var (
	diffView   = view[diffLine]{}
	changeView = view[api.Change]{json: func(b []byte, change api.Change) []byte {
		b = append(b, `{"change":"`+kindOf(change)+`",`...)
		return append(b, change.AppendJSON(nil)[len("{"):]...)
	}}
)
