package cli

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/engine/load"
)

func (c *cli) deleteCommand() *cobra.Command {
	return c.remote(&cobra.Command{
		Use:   "delete FEED KEY...",
		Short: "Delete keys, by appending tombstones",
		Long: `Append a tombstone for each key, at the version of the key's winning record, so that a late write
of a lower version stays deleted. On a feed with require_version it takes that version plus one, so
that a repeat of the winning record stays deleted too. If any key is absent, nothing is written.
` + compositeKeyHelp,
		Example: "  sealfeed delete orders policy-1",
	}, func(ctx context.Context, server *client.Client, args []string) error {
		return c.deleteKeys(ctx, server.Feed(args[0]), args[1:])
	})
}

func (c *cli) deleteKeys(ctx context.Context, feed *client.Feed, keys []string) error {
	if err := feed.SealPending(ctx); err != nil { // Or an append that has been acknowledged could outrank the tombstones.
		return err
	}
	settings, err := feed.Describe(ctx)
	if err != nil {
		return err
	}
	var tombstones []api.Record
	var atLargest int64
	for _, typed := range keys {
		key, err := c.resolveKey(ctx, feed, typed)
		if err != nil {
			return err
		}
		winner, err := feed.Latest(ctx, key, api.Head)
		if err != nil {
			return err
		}
		version := load.TombstoneVersion(winner.Version, settings.RequireVersion)
		if settings.RequireVersion && version == winner.Version {
			atLargest++
		}
		tombstones = append(tombstones, api.Record{Key: key, Version: version, HasVersion: true, Form: api.Tombstone})
	}
	receipt, err := appendTombstones(ctx, feed, settings, tombstones)
	if err == nil && atLargest > 0 {
		c.notef("%s", load.NoteAtLargestVersion(atLargest))
	}
	return show(c, receiptView)(receipt, err)
}

// appendTombstones uses an explicit stream where the feed's checks need one.
func appendTombstones(ctx context.Context, feed *client.Feed, described api.Feed, tombstones []api.Record) (api.Receipt, error) {
	schema, err := load.SchemaOf(ctx, remoteFeed{feed}, described)
	if err != nil {
		return api.Receipt{}, err
	}
	if !slices.ContainsFunc(schema.Checks, api.Check.IsOfTable) {
		return feed.Append(ctx, tombstones, client.Sealed())
	}
	stream, err := feed.Open(ctx, api.OpenRequest{TTLS: int64(loadTTL / time.Second)})
	if err != nil {
		return api.Receipt{}, err
	}
	receipt, err := stream.Append(ctx, tombstones)
	if err != nil {
		_ = load.Abort(ctx, remoteFeed{feed}, stream.Number()) // Failing that, its TTL ends it.
		return receipt, err
	}
	sealed, err := stream.Seal(ctx, api.SealRequest{})
	if sealed.Commit != nil {
		receipt.Commit = *sealed.Commit
	}
	return receipt, err
}
