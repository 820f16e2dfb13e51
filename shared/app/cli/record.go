package cli

import (
	"context"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

func (c *cli) recordCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "record FEED OFFSET",
		Short:   "Show the record at an offset",
		Example: "  sealfeed record orders 41",
	}
	payload := payloadFlag(cmd)
	return c.remote(cmd, func(ctx context.Context, server *client.Client, args []string) error {
		offset, err := parseNumber[api.Offset]("OFFSET", args[1])
		if err != nil {
			return err
		}
		if !*payload {
			return show(c, recordView)(server.Feed(args[0]).Stat(ctx, offset))
		}
		return show(c, recordView)(server.Feed(args[0]).Record(ctx, offset))
	})
}

func (c *cli) latestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "latest FEED KEY",
		Short: "Show a key's winning record",
		Long: "Show the record of a key with the highest version, then the highest offset.\nIt fails if the key is absent or deleted.\n" +
			compositeKeyHelp + "\n" + positionHelp,
		Example: `  sealfeed latest orders policy-1
  sealfeed latest orders policy-1 --at 2026-01-01T00:00:00Z`,
	}
	var at api.Position
	positionFlag(cmd, &at, "at", "as it was at this `position` (default head)")
	return c.remote(cmd, func(ctx context.Context, server *client.Client, args []string) error {
		feed := server.Feed(args[0])
		key, err := c.resolveKey(ctx, feed, args[1])
		if err != nil {
			return err
		}
		return show(c, recordView)(feed.Latest(ctx, key, at))
	})
}

func (c *cli) historyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "history FEED KEY",
		Short:   "Print every record of a key, newest first",
		Long:    "Print every record of a key, newest first.\n" + compositeKeyHelp,
		Example: "  sealfeed history orders policy-1",
	}
	limit := limitFlag(cmd)
	return c.remote(cmd, func(ctx context.Context, server *client.Client, args []string) error {
		feed := server.Feed(args[0])
		key, err := c.resolveKey(ctx, feed, args[1])
		if err != nil {
			return err
		}
		described, err := feed.Describe(ctx)
		if err != nil {
			return err
		}
		c.noteErased(described)
		return printAll(c, recordListView, first(*limit, feed.History(ctx, key)))
	})
}

var recordListView = view[api.Record]{
	columns: []string{"OFFSET", "COMMIT", "KEY", "VERSION", "VALUE"},
	cells: func(r api.Record) []string {
		return []string{number(r.Offset), number(r.Commit), r.Key, versionCell(r), valueCell(r)}
	},
	json: appendRecord,
	none: "No records.",
}

var streamRecordView = view[api.Record]{
	columns: []string{"SEQ", "KEY", "VERSION", "VALUE"},
	cells:   func(r api.Record) []string { return []string{number(r.Seq), r.Key, versionCell(r), valueCell(r)} },
	json:    appendRecord,
	none:    "No records.",
}

var recordView = view[api.Record]{
	columns: []string{"KEY", "VERSION", "VALUE", "HEADERS", "OFFSET", "COMMIT", "TIME", "FINGERPRINT", "SHA256"},
	cells: func(r api.Record) []string {
		return []string{r.Key, versionCell(r), valueCell(r), pairsCell(r.Headers), number(r.Offset), number(r.Commit),
			timestamp(r.Time), hex.EncodeToString(r.Fingerprint), hex.EncodeToString(r.SHA256)}
	},
	json: appendRecord,
}

func appendRecord(b []byte, r api.Record) []byte { return r.AppendJSON(b) }

func versionCell(r api.Record) string { return when(r.Key != "", number(r.Version)) }

func valueCell(r api.Record) string {
	switch r.Form {
	case api.Tombstone:
		return "(tombstone)"
	case api.Binary:
		return fmt.Sprintf("(%s of binary)", byteSize(len(r.Value)))
	case api.Omitted:
		return fmt.Sprintf("(%s, SHA-256 %x)", byteSize(r.Size), r.SHA256)
	default:
		return string(r.Value)
	}
}

func pairsCell(pairs map[string]string) string {
	var cells []string
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		cells = append(cells, name+"="+pairs[name])
	}
	return strings.Join(cells, ", ")
}
