package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

func (c *cli) appendCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "append FEED",
		Short: "Append records or a file, as one commit",
		Long:  "Append records, all or none. They are readable when the command returns.\n\n" + recordHelp + "\n\n" + fileHelp,
		Example: `  sealfeed append orders --record k1=hello --record k2=world
  sealfeed append orders --record '{"key": "k1", "version": 2, "value": {"total": 12.50}}'
  sealfeed append orders --file drop.csv --key id --snapshot --dry-run`,
	}
	var inline inlineRecords
	inline.addFlags(cmd)
	var file fileLoad
	file.addFlags(cmd)
	return c.remote(cmd, func(ctx context.Context, server *client.Client, args []string) error {
		switch err := file.check(cmd); {
		case err != nil:
			return err
		case file.path != "":
			return c.appendFile(ctx, server.Feed(args[0]), &file)
		case len(inline.texts) == 0:
			return usagef("there is nothing to append: give --record KEY=VALUE or --file FILE")
		}
		records, err := inline.parse()
		if err != nil {
			return err
		}
		receipt, err := server.Feed(args[0]).Append(ctx, records, client.Sealed(), client.IdempotencyKey(inline.idempotencyKey))
		return show(c, receiptView)(receipt, mayHaveAppended(err, inline.idempotencyKey))
	})
}

const recordHelp = `A --record is KEY=VALUE, whose value is text; =VALUE, for a record with no key; or a whole record
as a JSON object, with any of key, version, value, value_base64, tombstone, headers and fingerprint.`

// inlineRecords are records given on the command line.
type inlineRecords struct {
	texts          []string
	idempotencyKey string
}

func (in *inlineRecords) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&in.texts, "record", nil, "a record, as `KEY=VALUE` or as JSON; may be repeated")
	cmd.Flags().StringVar(&in.idempotencyKey, "idempotency-key", "", "a `name` under which a repeat within 24 hours stores nothing")
}

func (in *inlineRecords) parse() ([]api.Record, error) {
	if len(in.texts) == 0 {
		return nil, usagef("there is nothing to append: give --record KEY=VALUE")
	}
	records := make([]api.Record, len(in.texts))
	for i, text := range in.texts {
		var err error
		if records[i], err = parseRecord(text); err != nil {
			return nil, usagef("--record %.60q: %w", text, err)
		}
	}
	return records, nil
}

func parseRecord(text string) (api.Record, error) {
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		return api.ParseRecord([]byte(text))
	}
	key, value, ok := strings.Cut(text, "=")
	if !ok {
		return api.Record{}, usagef("write KEY=VALUE, =VALUE for no key, or a JSON object")
	}
	record := api.Record{Key: key, Value: []byte(value)}
	err := record.Normalize()
	return record, err
}

var receiptView = view[api.Receipt]{
	columns: []string{"COMMIT", "RECORDS", "STREAM", "FIRST SEQ", "DUPLICATE"},
	cells: func(r api.Receipt) []string {
		return []string{when(r.Commit != 0, number(r.Commit)), number(r.Count), number(r.Stream), number(r.FirstSeq),
			when(r.Duplicate, "yes: an earlier request stored them")}
	},
}
