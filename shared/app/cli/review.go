package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

const heldStreamHelp = "STREAM may be left out if only one load is held."

func (c *cli) reviewCommand() *cobra.Command {
	list := c.remote(&cobra.Command{
		Use:     "list FEED",
		Short:   "List the loads that wait for a review",
		Example: "  sealfeed review list prices",
	}, func(ctx context.Context, server *client.Client, args []string) error {
		return printAll(c, heldView, server.Feed(args[0]).HeldLoads(ctx))
	})
	approve := c.onHeldLoad(&cobra.Command{
		Use:     "approve FEED [STREAM]",
		Short:   "Publish a held load",
		Long:    "Publish exactly what `review show` shows. If the feed has had a commit since, the load is dropped.\n" + heldStreamHelp,
		Example: "  sealfeed review approve prices 7",
	}, func(ctx context.Context, feed *client.Feed, stream *client.Stream) error {
		approved, err := stream.Approve(ctx)
		if errors.Is(err, api.ErrHeadMoved) {
			return withHint(err, "Nothing was published. Load the file again, to compare it with the feed as it is now.")
		}
		return show(c, streamView)(approved, mayHaveCommitted(err, feed.Name())) // With no STREAM, a repeat could approve the next load.
	})
	reject := c.onHeldLoad(&cobra.Command{
		Use:     "reject FEED [STREAM]",
		Short:   "Drop a held load",
		Long:    "Drop a held load. " + heldStreamHelp,
		Example: "  sealfeed review reject prices 7",
	}, func(ctx context.Context, feed *client.Feed, stream *client.Stream) error {
		return mayHaveHappened(stream.Reject(ctx), "look at `sealfeed review list %s` first", feed.Name())
	})
	return parent(&cobra.Command{Use: "review", Short: "Look at loads before their readers do"}, list, c.reviewShowCommand(), approve, reject)
}

func (c *cli) reviewShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show FEED [STREAM]",
		Short:   "Show the diff that approving a held load would make",
		Long:    "Show what approving a held load would change, as `sealfeed diff` does but in the file's order.\n" + heldStreamHelp,
		Example: "  sealfeed review show prices\n  sealfeed review show prices 7 --summary",
	}
	var f diffFlags
	f.add(cmd)
	return c.onHeldLoad(cmd, func(ctx context.Context, feed *client.Feed, stream *client.Stream) error {
		held, err := stream.Describe(ctx)
		if err != nil {
			return err
		}
		if held.Held != nil && held.Held.Schema != nil {
			if err := c.noteSchemaChange(ctx, feed, *held.Held); err != nil {
				return err
			}
		}
		return c.printDiff(ctx, cmd, f, diff{feed: feed, query: api.DiffQuery{Stream: stream.Number()}})
	})
}

// noteSchemaChange says what approving a load would do to the columns.
func (c *cli) noteSchemaChange(ctx context.Context, feed *client.Feed, hold api.Hold) error {
	current, err := feed.Schema(ctx, api.AtCommit(hold.Head))
	if err != nil && !errors.Is(err, api.ErrSchemaNotFound) {
		return err
	}
	types := make(map[string]api.ColumnType)
	for _, column := range current.Columns {
		types[column.Name] = column.Type
	}
	var changes []string
	for _, column := range hold.Schema.Columns {
		if was, existed := types[column.Name]; !existed {
			changes = append(changes, fmt.Sprintf("%s is added as %s", column.Name, column.Type))
		} else if was != column.Type {
			changes = append(changes, fmt.Sprintf("%s goes from %s to %s", column.Name, was, column.Type))
		}
		delete(types, column.Name)
	}
	for _, column := range current.Columns {
		if _, isGone := types[column.Name]; isGone {
			changes = append(changes, column.Name+" is removed")
		}
	}
	if len(changes) > 0 {
		c.notef("The load changes the columns: %s.", strings.Join(changes, ", "))
	}
	return nil
}

// onHeldLoad is remote for a command whose arguments are a feed and perhaps the stream of a held load.
func (c *cli) onHeldLoad(cmd *cobra.Command, do func(context.Context, *client.Feed, *client.Stream) error) *cobra.Command {
	return c.remote(cmd, func(ctx context.Context, server *client.Client, args []string) (err error) {
		feed := server.Feed(args[0])
		var n api.StreamNum
		if len(args) > 1 {
			n, err = parseNumber[api.StreamNum]("STREAM", args[1])
		} else {
			n, err = onlyHeldLoad(ctx, feed)
		}
		if err != nil {
			return err
		}
		return do(ctx, feed, feed.Stream(n))
	})
}

func onlyHeldLoad(ctx context.Context, feed *client.Feed) (only api.StreamNum, _ error) {
	for held, err := range feed.HeldLoads(ctx) {
		if err != nil {
			return 0, err
		}
		if only != 0 {
			return 0, withHint(fmt.Errorf("feed %q has several held loads, so name one by its stream", feed.Name()),
				"`sealfeed review list %s` lists them.", feed.Name())
		}
		only = held.Stream
	}
	if only == 0 {
		return 0, fmt.Errorf("feed %q has no held load", feed.Name())
	}
	return only, nil
}

var heldView = view[api.Stream]{
	columns: []string{"STREAM", "SINCE", "AUTHOR", "RECORDS", "AFTER COMMIT", "EXPIRES", "MESSAGE"},
	cells: func(s api.Stream) []string {
		return []string{
			number(s.Stream), timestamp(s.Held.Since), s.Held.Author, number(s.Records), number(s.Held.Head), timestamp(s.Expires), s.Held.Message,
		}
	},
	none: "No loads are held.",
}
