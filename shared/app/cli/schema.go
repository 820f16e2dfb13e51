package cli

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/engine/load"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

const typeNames = "text, integer, decimal, decimal(P,S), double, boolean, date, time, timestamp, timestamptz, binary or json"

func (c *cli) schemaCommand() *cobra.Command {
	drop := c.remote(&cobra.Command{
		Use:     "drop FEED",
		Short:   "Let a feed take any record, and keep loads from inferring a schema",
		Example: "  sealfeed schema drop prices",
	}, func(ctx context.Context, server *client.Client, args []string) error {
		return show(c, schemaChangeView)(server.Feed(args[0]).DropSchema(ctx))
	})
	return parent(&cobra.Command{Use: "schema", Short: "Show and change a table's columns and their types"},
		c.schemaShowCommand(), c.schemaSetCommand(), drop)
}

func (c *cli) schemaShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show FEED",
		Short:   "Show a feed's columns, their types and its key",
		Example: "  sealfeed schema show prices\n  sealfeed schema show prices --at 1",
	}
	var at api.Position
	positionFlag(cmd, &at, "at", "the schema as it was at this `position` (default head)")
	return c.remote(cmd, func(ctx context.Context, server *client.Client, args []string) error {
		schema, err := server.Feed(args[0]).Schema(ctx, at)
		if errors.Is(err, api.ErrSchemaNotFound) {
			return withHint(err, "A feed gets one from its first `sealfeed load`, or from `sealfeed schema set`.")
		} else if err != nil {
			return err
		}
		if !c.tables() {
			return printOne(c, view[api.Schema]{}, schema)
		}
		c.notef("Version %d, since commit %d.", schema.Version, schema.Commit)
		return c.printColumns(schema)
	})
}

// printColumns prints a schema for a person.
func (c *cli) printColumns(schema api.Schema) error {
	columns := view[api.Column]{
		columns: []string{"COLUMN", "TYPE", "KEY", "DECLARED"},
		cells: func(column api.Column) []string {
			key := when(slices.Contains(schema.Key, column.Name), "yes")
			if key != "" && len(schema.Key) > 1 {
				key = "part " + strconv.Itoa(slices.Index(schema.Key, column.Name)+1)
			}
			return []string{column.Name, string(column.Type), key, when(column.Declared, "yes")}
		},
	}
	return newPrinter(c, columns).print(schema.Columns...)
}

func (c *cli) schemaSetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set FEED",
		Short: "Declare the types of columns, after checking the present rows",
		Long: `Give columns other types, in a commit with no records. No row is rewritten, so each must fit already.
A feed with no schema gets one, whose other types are inferred from its rows. An empty feed gets the columns that you name.`,
		Example: `  sealfeed schema set prices --type 'price=decimal(10,2)'
  sealfeed schema set orders --key id --type id=integer --type placed=timestamptz`,
	}
	var key string
	cmd.Flags().Var(&columnList{joined: &key}, "key", "the key `column`, for a feed that does not name one yet")
	types := cmd.Flags().StringArray("type", nil, "a column's type, as `COL=TYPE`: "+typeNames+"; may be repeated")
	return c.remote(cmd, func(ctx context.Context, server *client.Client, args []string) error {
		declarations, err := parseDeclarations(*types)
		if err != nil {
			return err
		}
		keyColumns, err := splitNames("key", key)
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
		schema, err := load.Redeclare(ctx, feed, described, current, keyColumns, declarations)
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

func parseDeclarations(types []string) (declarations []load.Declaration, err error) {
	for _, text := range types {
		declaration, err := load.ParseDeclaration(text)
		if err != nil {
			return nil, usagef("%w", err)
		}
		declarations = append(declarations, declaration)
	}
	return declarations, checkOneForEachColumn("type", types)
}

// listBadCells prints the cells that a refusal names, a line each, and returns it without them.
func (c *cli) listBadCells(err error) error {
	if refusal, ok := errors.AsType[*tablefile.Error](err); ok {
		for _, cell := range refusal.Cells {
			c.notef("%s", cell)
		}
		refusal.Cells = nil
	}
	return err
}

var schemaChangeView = view[api.SchemaChange]{
	columns: []string{"COMMIT"},
	cells: func(change api.SchemaChange) []string {
		if change.Commit == nil {
			return []string{"none: nothing has changed"}
		}
		return []string{number(*change.Commit)}
	},
}
