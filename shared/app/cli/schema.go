package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/connector/odcs"
	"github.com/sealfeed/sealfeed/shared/internal/engine/load"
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
	return parent(&cobra.Command{Use: "schema", Short: "Show and change a table's columns, their types and its checks"},
		c.schemaShowCommand(), c.schemaSetCommand(), drop)
}

func (c *cli) schemaShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show FEED",
		Short: "Show a feed's columns, their types, its key and its checks",
		Example: `  sealfeed schema show prices
  sealfeed schema show prices --at 1
  sealfeed schema show prices --format odcs > contract.yaml`,
	}
	var at api.Position
	positionFlag(cmd, &at, "at", "the schema as it was at this `position` (default head)")
	format := cmd.Flags().String("format", "", "odcs, for a contract of the Open Data Contract Standard")
	completeFlag(cmd, "format", "odcs")
	return c.remote(cmd, func(ctx context.Context, server *client.Client, args []string) error {
		if cmd.Flags().Changed("format") && *format != "odcs" {
			return usagef("--format takes only odcs; for JSON, give --json")
		}
		schema, err := server.Feed(args[0]).Schema(ctx, at)
		if errors.Is(err, api.ErrSchemaNotFound) {
			return withHint(err, "A feed gets one from its first `sealfeed load`, or from `sealfeed schema set`.")
		} else if err != nil {
			return err
		}
		switch {
		case *format != "":
			return c.printContract(ctx, server.Feed(args[0]), schema)
		case !c.tables():
			return printOne(c, view[api.Schema]{}, schema)
		}
		c.notef("Version %d, since commit %d.", schema.Version, schema.Commit)
		if err := c.printColumns(schema); err != nil || len(schema.Checks) == 0 {
			return err
		}
		if err := c.write([]byte("\n")); err != nil {
			return err
		}
		return newPrinter(c, checkView).print(schema.Checks...)
	})
}

func (c *cli) printContract(ctx context.Context, feed *client.Feed, schema api.Schema) error {
	described, err := feed.Describe(ctx)
	if err != nil {
		return err
	}
	contract, err := odcs.Write(described, schema)
	if err != nil {
		return err
	}
	return c.write(contract)
}

var checkView = view[api.Check]{
	columns: []string{"CHECK", "VALUE"},
	cells: func(check api.Check) []string {
		return []string{check.Name(), check.Value + strings.Join(check.Values, ",")}
	},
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
		return []string{cmp.Or(numberOrNone(change.Commit), "none: nothing has changed")}
	},
}
