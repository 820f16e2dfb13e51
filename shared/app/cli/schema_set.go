package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/connector/odcs"
	"github.com/sealfeed/sealfeed/shared/internal/engine/load"
	"github.com/sealfeed/sealfeed/shared/internal/table"
)

func (c *cli) schemaSetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set FEED",
		Short: "Declare types and checks, after holding the present rows to them",
		Long: `Give columns other types, and the table checks, in a commit with no records. No row is rewritten, so each must fit
already. A feed with no schema gets one, whose other types are inferred from its rows. An empty feed gets the columns that you name.

Each flag but --key and --from may be repeated. A check replaces the one of the same kind on the same columns.
A feed with --unique, --max-change or --min-rows takes loads and explicit streams, but no plain appends.`,
		Example: `  sealfeed schema set prices --type 'price=decimal(10,2)'
  sealfeed schema set prices --required name --min price=0 --max-change price=30%
  sealfeed schema set prices --drop-check min:price
  sealfeed schema set orders --from contract.yaml`,
	}
	var f schemaFlags
	f.add(cmd)
	return c.remote(cmd, func(ctx context.Context, server *client.Client, args []string) error {
		if err := refuseEmpty(cmd, "from"); err != nil {
			return err
		}
		terms, err := f.terms(args[0])
		if err != nil {
			return err
		}
		feed := server.Feed(args[0])
		if err := feed.SealPending(ctx); err != nil {
			return err
		}
		described, err := feed.Describe(ctx)
		if err != nil {
			return err
		}
		current, err := load.SchemaOf(ctx, remoteFeed{feed}, described)
		if err != nil {
			return err
		}
		if f.contract == "" { // A contract has all the checks.
			if terms.Checks, err = editChecks(current.Checks, f.dropped, terms.Checks); err != nil {
				return err
			}
		}
		schema, err := load.Redeclare(ctx, feed, described, current, terms)
		switch {
		case errors.Is(err, load.ErrNeedsKey):
			return usagef("feed %q does not name its key columns, so give --key", described.Name)
		case err != nil:
			return c.listBadCells(err)
		case table.Same(schema, current):
			return printOne(c, schemaChangeView, api.SchemaChange{})
		}
		return show(c, schemaChangeView)(feed.SetSchema(ctx, schema))
	})
}

type schemaFlags struct {
	key, contract  string
	types, dropped []string
	checks         []checkFlag
}

// checkFlag is named as its kind of check is.
type checkFlag struct {
	kind  api.CheckKind
	usage string
	given []string
}

func (f *schemaFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Var(&columnList{joined: &f.key}, "key", "the key `column`, for a feed that does not name one yet")
	flags.StringArrayVar(&f.types, "type", nil, "a column's type, as `COL=TYPE`: "+typeNames)
	flags.StringVar(&f.contract, "from", "",
		"take the types and all the checks from this `file` of the Open Data Contract Standard, version 3")
	f.checks = []checkFlag{
		{kind: api.CheckRequired, usage: "refuse a null or empty cell in the column `COL`"},
		{kind: api.CheckMin, usage: "refuse a lower value, as `COL=V`"},
		{kind: api.CheckMax, usage: "refuse a higher value, as `COL=V`"},
		{kind: api.CheckOneOf, usage: "refuse any other value, as `COL=a,b`"},
		{kind: api.CheckPattern, usage: "refuse a value unless a regular expression matches all of it, as `COL=RE`"},
		{kind: api.CheckUnique, usage: "refuse two rows with the same values in `COL[,COL]`"},
		{kind: api.CheckMaxChange, usage: "refuse a commit that moves one key's value further, as `COL=30%` or COL=5"},
		{kind: api.CheckMinRows, usage: "refuse a table of fewer than `N` rows"},
	}
	for i := range f.checks {
		check := &f.checks[i]
		flags.StringArrayVar(&check.given, string(check.kind), nil, check.usage)
		cmd.MarkFlagsMutuallyExclusive("from", string(check.kind))
	}
	flags.StringArrayVar(&f.dropped, "drop-check", nil, "remove the check that has this `name`, such as min:price")
	cmd.MarkFlagsMutuallyExclusive("from", "drop-check")
	cmd.MarkFlagsMutuallyExclusive("from", "type")
}

// terms returns what the flags ask for.
func (f *schemaFlags) terms(feed string) (terms load.Terms, err error) {
	if f.contract != "" {
		terms, err = readContract(f.contract, feed)
	} else {
		terms.Types, err = parseDeclarations(f.types)
	}
	if err != nil {
		return terms, err
	}
	if f.key != "" {
		if terms.Key, err = splitNames("key", f.key); err != nil {
			return terms, err
		}
	}
	for _, flag := range f.checks {
		for _, text := range flag.given {
			check, err := parseCheck(flag.kind, text)
			if err != nil {
				return terms, err
			}
			if indexOfCheck(terms.Checks, check.Name()) >= 0 {
				return terms, usagef("the check %s is given more than once: keep one", check.Name())
			}
			terms.Checks = append(terms.Checks, check)
		}
	}
	return terms, nil
}

func readContract(path, feed string) (load.Terms, error) {
	file, err := os.Open(path)
	if err != nil {
		return load.Terms{}, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, odcs.MaxBytes+1))
	if err != nil {
		return load.Terms{}, err
	}
	terms, err := odcs.Read(data, feed)
	if err != nil {
		return terms, fmt.Errorf("%s: %w", path, err)
	}
	return terms, nil
}

func parseCheck(kind api.CheckKind, text string) (check api.Check, err error) {
	check.Kind = kind
	column, value, _ := strings.Cut(text, "=")
	switch {
	case text == "":
		err = usagef("--%s is empty", kind)
	case kind == api.CheckMinRows:
		check.Value = text
	case kind == api.CheckRequired:
		check.Columns = []string{text}
	case kind == api.CheckUnique:
		check.Columns, err = splitNames(string(kind), text)
	case column == "" || value == "":
		err = usagef("--%s takes COL=VALUE, not %.80q", kind, text)
	case kind == api.CheckOneOf:
		check.Columns = []string{column}
		check.Values, err = splitNames(string(kind), value)
	default:
		check.Columns, check.Value = []string{column}, value
	}
	return check, err
}

// editChecks removes checks by their names, and adds or replaces others.
func editChecks(current []api.Check, dropped []string, given []api.Check) ([]api.Check, error) {
	checks := slices.Clone(current)
	for _, name := range dropped {
		i := indexOfCheck(checks, name)
		if i < 0 {
			return nil, withHint(fmt.Errorf("the feed has no check named %.200q", name),
				"`sealfeed schema show` lists the checks. A name is a kind, a colon and the columns, as in min:price.")
		}
		checks = slices.Delete(checks, i, i+1)
	}
	for _, check := range given {
		if i := indexOfCheck(checks, check.Name()); i >= 0 {
			checks = slices.Delete(checks, i, i+1)
		}
	}
	return append(checks, given...), nil
}

func indexOfCheck(checks []api.Check, name string) int {
	names := make([]string, len(checks))
	for i, check := range checks {
		names[i] = check.Name()
	}
	if found := table.Matches(names, name); len(found) == 1 {
		return found[0]
	}
	return -1
}
