// Command githistory loads a git repository's first-parent history into a feed, and checks the
// feed against git.
//
//	sealfeed serve --dir ./data &
//	go run ./shared/client/examples/githistory [-feed NAME] REPO
//
// Each git commit that changes a file becomes one commit of the feed: the key is the path, the value
// is the blob's id, and a deleted file is a tombstone. A second run loads only what is new.
// It talks to SEALFEED_URL with SEALFEED_TOKEN, as the sealfeed command does.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

func main() {
	url := flag.String("url", cmp.Or(os.Getenv("SEALFEED_URL"), "http://127.0.0.1:7480"), "the server")
	name := flag.String("feed", "githistory", "the feed to load into")
	flag.Parse()
	if flag.NArg() != 1 {
		fmt.Fprintln(os.Stderr, "usage: githistory [-url URL] [-feed NAME] REPO")
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	c, err := client.New(*url, client.WithToken(os.Getenv("SEALFEED_TOKEN")), client.WithRetries(5))
	if err == nil {
		err = run(ctx, c.Feed(*name), repository(flag.Arg(0)), os.Stdout)
	}
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "githistory:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, feed *client.Feed, repo repository, out io.Writer) error {
	revisions, err := repo.firstParents(ctx)
	if err != nil {
		return err
	}
	if _, err := feed.Create(ctx, api.SettingsPatch{}); err != nil {
		return fmt.Errorf("creating the feed (is `sealfeed serve` running?): %w", err)
	}
	loaded, err := loadedRevisions(ctx, feed, revisions[0])
	if err != nil {
		return err
	}
	start := slices.Index(revisions, loaded[len(loaded)-1])
	if start < 0 {
		return fmt.Errorf("feed %s holds something other than this history: name a new one with -feed", feed.Name())
	}

	commits, records := 0, 0
	for i := start + 1; i < len(revisions); i++ {
		changes, err := repo.diff(ctx, revisions[i-1], revisions[i])
		if err != nil {
			return err
		}
		if len(changes) == 0 {
			continue
		}
		if err := publish(ctx, feed, api.CommitNum(len(loaded)-1), revisions[i], changes); err != nil {
			return fmt.Errorf("git commit %s: %w", revisions[i], err)
		}
		loaded, commits, records = append(loaded, revisions[i]), commits+1, records+len(changes)
	}
	fmt.Fprintf(out, "Loaded %d git commits into feed %s, as %d commits of %d records.\n",
		len(revisions)-1-start, feed.Name(), commits, records)
	return check(ctx, feed, repo, loaded, out)
}

// loadedRevisions returns the git revision of each of the feed's commits, which is its message.
// Commit 0, the start of the feed, is the empty tree.
func loadedRevisions(ctx context.Context, feed *client.Feed, emptyTree string) ([]string, error) {
	revisions := []string{emptyTree}
	for commit, err := range feed.Log(ctx, api.AtCommit(0)) {
		if err != nil {
			return nil, err
		}
		revisions = append(revisions, commit.Message)
	}
	return revisions, nil
}

// publish writes one git commit, of any size, as the commit after head or not at all.
func publish(ctx context.Context, feed *client.Feed, head api.CommitNum, revision string, changes []change) error {
	// The time to live aborts the stream if this program dies or fails before the seal.
	stream, err := feed.Open(ctx, api.OpenRequest{TTLS: int64(time.Hour.Seconds())})
	if err != nil {
		return err
	}
	producer := stream.Producer(ctx, client.ProducerOptions{})
	for _, c := range changes {
		record := api.Record{Key: c.path, Value: []byte(c.after)}
		if c.after == "" {
			record.Form = api.Tombstone
		}
		if err := producer.Send(ctx, record); err != nil {
			return errors.Join(fmt.Errorf("path %q: %w", c.path, err), producer.Close(ctx), stream.Abort(ctx))
		}
	}
	if err := producer.Close(ctx); err != nil {
		return err
	}
	_, err = stream.Seal(ctx, api.SealRequest{Message: revision, IfHead: &head})
	return err
}
