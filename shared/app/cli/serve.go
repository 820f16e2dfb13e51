package cli

import (
	"cmp"
	"context"
	"log/slog"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/app/server"
	"github.com/sealfeed/sealfeed/shared/app/server/bucket"
)

func (c *cli) serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run a server, on a folder or on S3 and DynamoDB",
		Long: `Run a server until interrupted. Once it listens it prints its URL; its log goes to standard error.
With --token or SEALFEED_TOKEN every request needs a token. Without one it listens only on loopback.`,
		Example: `  sealfeed serve --dir ./data --listen 127.0.0.1:7480
  sealfeed serve --bucket my-feeds --table my-feeds --region eu-west-1`,
		Args: argumentsOfUse,
	}
	var store storeFlags
	var config server.Config
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&store.dir, "dir", "", "keep the data in this `folder`")
	flags.StringVar(&store.bucket, "bucket", "", "keep the data in this S3 bucket, with --table")
	flags.StringVar(&store.table, "table", "", "the DynamoDB table that goes with --bucket")
	flags.StringVar(&store.region, "region", "", "their AWS region (default as the AWS tools find it)")
	flags.StringVar(&config.Listen, "listen", defaultListen, "the `address` to listen on; port 0 takes a free one")
	flags.StringSliceVar(&config.AllowOrigins, "allow-origin", nil,
		"let in browsers on this `origin`, such as https://app.example; may be repeated")
	flags.StringSliceVar(&config.AllowPush, "allow-push", nil,
		"let webhooks be in this `network`, such as 10.0.0.0/8, and use http there; may be repeated")
	var level slog.Level
	flags.TextVar(&level, "log-level", slog.LevelInfo, "the least `level` to log: debug, info, warn or error")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		backend, err := store.open(cmd.Context())
		if err != nil {
			return err
		}
		config.Token, config.Log = c.token, c.logger(level)
		config.Ready = func(url string) {
			_ = printOne(c, servingView, serving{url, cmp.Or(store.dir, "s3://"+store.bucket)}) // It can serve with nobody listening here.
		}
		return server.Serve(cmd.Context(), backend, config)
	}
	return cmd
}

// storeFlags say where a server keeps its data.
type storeFlags struct{ dir, bucket, table, region string }

func (s storeFlags) open(ctx context.Context) (app.Backend, error) {
	switch {
	case s.dir != "" && s != storeFlags{dir: s.dir}:
		return app.Backend{}, usagef("--dir cannot go with --bucket, --table or --region")
	case s.dir != "":
		return server.OpenDir(s.dir)
	case s.bucket != "" && s.table != "":
		return bucket.Open(ctx, s.bucket, s.table, s.region)
	}
	return app.Backend{}, usagef("say where the data is kept: --dir ./data, or both --bucket and --table")
}

func (c *cli) logger(level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if c.stderrIsTerminal {
		return slog.New(slog.NewTextHandler(c.stderr, options))
	}
	return slog.New(slog.NewJSONHandler(c.stderr, options))
}

type serving struct {
	URL  string `json:"url"`
	Data string `json:"data"`
}

var servingView = view[serving]{
	columns: []string{"API AND CONSOLE", "DATA"},
	cells:   func(s serving) []string { return []string{s.URL, s.Data} },
}

func (c *cli) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Show this command's version",
		Example: "  sealfeed version",
		Args:    argumentsOfUse,
		RunE: func(*cobra.Command, []string) error {
			return printOne(c, buildView, build{app.Version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH})
		},
	}
}

type build struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

var buildView = view[build]{
	columns: []string{"VERSION", "GO", "PLATFORM"},
	cells:   func(b build) []string { return []string{b.Version, b.Go, b.Platform} },
}
