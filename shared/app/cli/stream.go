package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

func (c *cli) streamCommand() *cobra.Command {
	describe := c.onStream(&cobra.Command{
		Use:     "show FEED STREAM",
		Short:   "Show a stream's state and size",
		Example: "  sealfeed stream show orders 3",
	}, func(ctx context.Context, stream *client.Stream) error {
		return show(c, streamView)(stream.Describe(ctx))
	})
	return parent(&cobra.Command{Use: "stream", Short: "Build one commit from many appends"},
		c.streamOpenCommand(), c.streamAppendCommand(), c.streamSealCommand(), c.streamAbortCommand(), c.streamListCommand(), describe)
}

// onStream is remote for a command whose arguments are a feed and a stream's number.
func (c *cli) onStream(cmd *cobra.Command, do func(context.Context, *client.Stream) error) *cobra.Command {
	return c.remote(cmd, func(ctx context.Context, server *client.Client, args []string) error {
		n, err := parseNumber[api.StreamNum]("STREAM", args[1])
		if err != nil {
			return err
		}
		return do(ctx, server.Feed(args[0]).Stream(n))
	})
}

func (c *cli) streamOpenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "open FEED",
		Short:   "Open an explicit stream",
		Example: "  sealfeed stream open orders --ttl 1h",
	}
	var req api.OpenRequest
	cmd.Flags().Var((*seconds)(&req.TTLS), "ttl", "abort the stream if it is still open after this long, such as 1h")
	key := cmd.Flags().String("idempotency-key", "", "a `name` under which a repeat within 24 hours gives the same stream")
	return c.remote(cmd, func(ctx context.Context, server *client.Client, args []string) error {
		stream, err := server.Feed(args[0]).Open(ctx, req, client.IdempotencyKey(*key))
		if err != nil {
			return err
		}
		if *key != "" { // It may be an earlier stream, in any state.
			return show(c, streamView)(stream.Describe(ctx))
		}
		return printOne(c, streamView, api.Stream{Stream: stream.Number(), State: api.StreamOpen})
	})
}

func (c *cli) streamAppendCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "append FEED STREAM",
		Short:   "Append records to an explicit stream",
		Long:    "Append records to an explicit stream. The feed shows them once the stream is sealed.\n\n" + recordHelp,
		Example: "  sealfeed stream append orders 3 --record k1=hello --expect-seq 0",
	}
	var inline inlineRecords
	inline.addFlags(cmd)
	expectSeq := cmd.Flags().Int64("expect-seq", 0, "refuse unless the stream has exactly this many records")
	return c.onStream(cmd, func(ctx context.Context, stream *client.Stream) error {
		records, err := inline.parse()
		if err != nil {
			return err
		}
		options := []client.WriteOption{client.IdempotencyKey(inline.idempotencyKey)}
		if cmd.Flags().Changed("expect-seq") {
			return show(c, receiptView)(stream.Append(ctx, records, append(options, client.ExpectSeq(api.Seq(*expectSeq)))...))
		}
		receipt, err := stream.Append(ctx, records, options...)
		return show(c, receiptView)(receipt, mayHaveAppended(err, inline.idempotencyKey))
	})
}

func (c *cli) streamSealCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "seal FEED STREAM",
		Short:   "Publish a stream as one commit",
		Example: "  sealfeed stream seal orders 3 --message 'Nightly load' --if-head 2",
	}
	message := cmd.Flags().StringP("message", "m", "", "the commit's message")
	ifHead := cmd.Flags().Int64("if-head", 0, "abort the stream instead, unless the feed's head is this `commit`")
	asOf := cmd.Flags().String("as-of", "", "the commit's business `date`: a day such as 2025-03-03, or an RFC 3339 time")
	return c.onStream(cmd, func(ctx context.Context, stream *client.Stream) error {
		request := api.SealRequest{Message: *message, IfHead: ifGiven(cmd, api.CommitNum(*ifHead), "if-head"), AsOf: api.Date(*asOf)}
		return show(c, streamView)(stream.Seal(ctx, request))
	})
}

func (c *cli) streamAbortCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "abort FEED STREAM",
		Short:   "Throw away an open explicit stream",
		Example: "  sealfeed stream abort orders 3",
	}
	force := cmd.Flags().Bool("force", false, "abort any stream that cannot be sealed, and lose its records")
	return c.onStream(cmd, func(ctx context.Context, stream *client.Stream) error {
		if *force {
			return stream.ForceAbort(ctx)
		}
		return stream.Abort(ctx)
	})
}

func (c *cli) streamListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list FEED",
		Short:   "List a feed's streams",
		Example: "  sealfeed stream list orders --state open",
	}
	state := cmd.Flags().String("state", "", "only streams that are open, held, sealing, sealed or aborted")
	completeFlag(cmd, "state", "open", "held", "sealing", "sealed", "aborted")
	return c.remote(cmd, func(ctx context.Context, server *client.Client, args []string) error {
		return printAll(c, streamView, server.Feed(args[0]).Streams(ctx, api.StreamState(*state)))
	})
}

var streamView = view[api.Stream]{
	columns: []string{"STREAM", "STATE", "KIND", "RECORDS", "SIZE", "COMMIT", "OPENED", "EXPIRES"},
	cells: func(s api.Stream) []string {
		kind := "explicit"
		if s.Auto {
			kind = "auto"
		}
		return []string{number(s.Stream), string(s.State), kind, number(s.Records), byteSize(s.Bytes), numberOrNone(s.Commit),
			timestamp(s.Opened), timestamp(s.Expires)}
	},
	none: "No streams.",
}
