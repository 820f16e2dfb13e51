package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

func (c *cli) eraseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "erase FEED [KEY...]",
		Short: "Remove every record of some keys from all history, for good",
		Long: `Remove every record of the keys from the feed, and from all that are related to it by forks.
A tombstone for each key tells mirrors to delete it. Without --yes it only shows what would go.
Loads, the inbox and cdc leave the keys out from then on, until --allow ends that.
` + compositeKeyHelp,
		Example: `  sealfeed erase customers c-1042
  sealfeed erase customers --keys-from requests.txt --yes
  sealfeed erase customers c-1042 --allow`,
	}
	var req api.EraseRequest
	file := cmd.Flags().String("keys-from", "", "also erase the keys in this `file`, one a line; - is standard input")
	cmd.Flags().BoolVar(&req.KeyToo, "key-too", false, "leave no tombstones, for keys that are personal data themselves")
	cmd.Flags().BoolVar(&req.Allow, "allow", false, "erase nothing, and let loads write these erased keys again")
	cmd.MarkFlagsMutuallyExclusive("allow", "key-too")
	yes := cmd.Flags().Bool("yes", false, "erase, and wait until that is done")
	return c.remote(cmd, func(ctx context.Context, server *client.Client, args []string) error {
		feed := server.Feed(args[0])
		keys, err := c.keysToErase(ctx, feed, args[1:], *file)
		if err != nil {
			return err
		}
		req.DryRun = !*yes && !req.Allow
		if req.KeyToo {
			c.notef("With --key-too there are no tombstones, so mirrors are not told: remove the keys from them yourself.")
		}
		reached, err := c.erase(ctx, feed, req, keys)
		if err != nil {
			return err
		}
		unreached, err := unreachedForks(ctx, server, reached)
		if len(unreached) > 0 {
			c.notef("Warning: this does not reach %s. A restore, or a new feed of the same name, has parted that from the forks "+
				"that it seems related to: erase from it too.", strings.Join(unreached, ", "))
		}
		return err
	})
}

func (c *cli) keysToErase(ctx context.Context, feed *client.Feed, typed []string, file string) (keys []string, err error) {
	if file != "" {
		listed, err := c.readKeys(file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		typed = append(typed, listed...)
	}
	if len(typed) == 0 {
		return nil, usagef("there are no keys to erase: give them as arguments, or in a file with --keys-from")
	}
	described, err := feed.Describe(ctx)
	if err != nil {
		return nil, err
	}
	for _, text := range typed {
		if text == "" || len(text) > api.MaxKeyBytes {
			return nil, usagef("%.60q is not a key, which has from 1 to %d bytes", text, api.MaxKeyBytes)
		}
		key, err := c.resolveKeyBy(text, func(key string) (bool, error) {
			if key != text && strings.Contains(described.Import.Key, ",") {
				return true, nil // The feed's keys are composite, though nothing may be left of this one.
			}
			return isKnownKey(ctx, feed, key)
		})
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	return slices.Compact(slices.Sorted(slices.Values(keys))), nil
}

// isKnownKey reports whether a key has records or has been erased. Unlike a key's history, a dry run also sees the
// forks, and what is not sealed yet.
func isKnownKey(ctx context.Context, feed *client.Feed, key string) (bool, error) {
	preview, err := feed.Erase(ctx, api.EraseRequest{Keys: []string{key}, DryRun: true})
	if err != nil || preview.Records > 0 {
		return preview.Records > 0, err
	}
	suppressed, err := feed.Suppressed(ctx, []string{key})
	return len(suppressed) > 0, err
}

// readKeys reads a key from each line that is not empty. To erase another key than was meant would leave the
// right one in place, so a line that could mean two is refused.
func (c *cli) readKeys(file string) (keys []string, err error) {
	var data []byte
	if file == "-" {
		data, err = io.ReadAll(c.stdin)
	} else {
		data, err = os.ReadFile(file)
	}
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	}
	if err != nil {
		return nil, err
	}
	for i, line := range regexp.MustCompile(`\r\n|\r|\n`).Split(string(data), -1) {
		switch bare := strings.TrimSpace(line); {
		case !utf8.ValidString(line) || strings.ContainsAny(line, "\x00\ufffd\ufeff"):
			return nil, fmt.Errorf("line %d is not UTF-8 text: save the file as UTF-8", i+1)
		case bare == "":
		case bare != line || strings.HasPrefix(line, `"`) && strings.HasSuffix(line, `"`):
			return nil, fmt.Errorf("line %d has spaces or quotes around it: remove them, or if the key has them, give it as an argument", i+1)
		default:
			keys = append(keys, line)
		}
	}
	return keys, nil
}

// erase makes as many erasures as the keys need, and returns the feeds that they reach.
func (c *cli) erase(ctx context.Context, feed *client.Feed, req api.EraseRequest, keys []string) (reached []string, err error) {
	p, records := newPrinter(c, erasureView), int64(0)
	var last api.Erasure
	lots := api.SplitKeys(keys)
	for i, lot := range lots {
		req.Keys = lot
		stop := c.watchLastError(ctx, feed)
		erasure, err := feed.Erase(ctx, req)
		stop()
		if err != nil && erasure.ID != "" {
			const hint = "The server goes on with the erasure: `sealfeed erasures %s %s` shows when it is done.%s"
			return nil, withHint(err, hint, feed.Name(), erasure.ID, when(i+1 < len(lots), " Then run this again, for the rest of the keys."))
		}
		if err == nil {
			err = p.print(erasure)
		}
		if err != nil {
			return nil, err
		}
		records, last = records+erasure.Records+erasure.DeadLetters, erasure
	}
	switch {
	case req.Allow:
		c.notef("Loads may write these keys again.")
	case records == 0:
		c.notef("No record has these keys. Keys are compared exactly, capitals included.")
	case req.DryRun:
		c.notef("Nothing has been erased yet: with --yes, %d records go for good.", records)
	default:
		c.notef("The files of older backups still have the records: take another, and then run `sealfeed backup --prune --keep 1 DEST`.")
	}
	if len(last.Outputs) > 0 {
		c.notef("Transactions have written from these feeds to %s: erase there too.", strings.Join(last.Outputs, ", "))
	}
	if last.OtherOutputs > 0 {
		c.notef("Transactions have written from these feeds to %d on which the token lacks admin: have them erased there too.", last.OtherOutputs)
	}
	return last.Feeds, nil
}

// watchLastError shows a feed's last_error until stop is called. An erasure waits at a damaged pack for as long as that is there.
func (c *cli) watchLastError(ctx context.Context, feed *client.Feed) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for shown := ""; ; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(2 * time.Second):
			}
			if f, err := feed.Describe(ctx); err == nil && f.LastError != "" && f.LastError != shown {
				shown = f.LastError
				c.notef("Still waiting, and %s reports: %s", f.Name, shown)
			}
		}
	})
	return func() {
		cancel()
		watcher.Wait()
	}
}

// unreachedForks returns the feeds that are related to some others by the names in their forked_from, and are not among them.
func unreachedForks(ctx context.Context, server *client.Client, reached []string) (unreached []string, err error) {
	exists, neighbours := map[string]bool{}, map[string][]string{}
	for f, err := range server.Feeds(ctx) {
		if err != nil {
			return nil, err
		}
		exists[f.Name] = true
		if parent := f.ForkedFrom.Feed; parent != "" {
			neighbours[parent], neighbours[f.Name] = append(neighbours[parent], f.Name), append(neighbours[f.Name], parent)
		}
	}
	related := slices.Clone(reached)
	for i := 0; i < len(related); i++ {
		for _, name := range neighbours[related[i]] {
			if !slices.Contains(related, name) {
				related = append(related, name)
			}
		}
	}
	return slices.DeleteFunc(related[len(reached):], func(name string) bool { return !exists[name] }), nil
}

func (c *cli) erasuresCommand() *cobra.Command {
	return c.remote(&cobra.Command{
		Use:     "erasures FEED [ID]",
		Short:   "List a feed's erasures: when, by which token and how many records",
		Example: "  sealfeed erasures customers",
	}, func(ctx context.Context, server *client.Client, args []string) error {
		feed := server.Feed(args[0])
		if len(args) > 1 {
			return show(c, erasureView)(feed.Erasure(ctx, args[1]))
		}
		return printAll(c, erasureView, feed.Erasures(ctx))
	})
}

var erasureView = view[api.Erasure]{
	columns: []string{"ID", "KIND", "STATE", "TIME", "TOKEN", "KEYS", "RECORDS", "DEAD LETTERS", "FEEDS"},
	cells: func(e api.Erasure) []string {
		return []string{
			e.ID, cmp.Or(when(e.Allow, "allow"), "erase"), string(e.State), timestamp(e.Time), cmp.Or(e.Token, "(root)"),
			strconv.Itoa(e.Keys), number(e.Records), number(e.DeadLetters), strings.Join(e.Feeds, ", "),
		}
	},
	none: "The feed has had no erasure.",
}

// erasedText says what a feed has lost to erasures, if anything.
func erasedText(f api.Feed) string {
	switch erased := f.Erased; {
	case f.Erasing:
		return "an erasure is still running"
	case erased == nil:
		return ""
	case erased.Records == 0:
		return "records were erased, by a restore or before an upgrade"
	default:
		return fmt.Sprintf("%s%s erased, the last at %s",
			when(erased.Uncounted, "at least "), tablefile.Counted(erased.Records, "record"), timestamp(erased.LastAt))
	}
}

// noteErased says why an answer may lack what a feed once had.
func (c *cli) noteErased(f api.Feed) {
	if text := erasedText(f); text != "" {
		c.notef("%s: %s. Erased records are missing from earlier commits too.", f.Name, text)
	}
}
