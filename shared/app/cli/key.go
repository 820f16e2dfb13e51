package cli

import (
	"context"
	"encoding/csv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/sealfeed/sealfeed/shared/client"
)

const compositeKeyHelp = `A composite key such as ["A","1"] can be typed as A,1, unless the feed has a key of just that text.`

// resolveKey returns the key that a user means. One typed as A,1 is the composite key ["A","1"] if the
// feed has records of that, and none of the text as typed.
func (c *cli) resolveKey(ctx context.Context, feed *client.Feed, typed string) (string, error) {
	rows, err := csv.NewReader(strings.NewReader(typed)).ReadAll()
	if err != nil || len(rows) != 1 || len(rows[0]) < 2 {
		return typed, nil
	}
	composite, err := json.Marshal(rows[0])
	if err != nil {
		return typed, nil // It is not UTF-8, as the server will say.
	}
	if known, err := hasRecords(ctx, feed, typed); known || err != nil {
		return typed, err
	}
	if known, _ := hasRecords(ctx, feed, string(composite)); !known { // It may be too long for a key.
		return typed, nil
	}
	c.notef("Taking %s as the composite key %s.", typed, composite)
	return string(composite), nil
}

func hasRecords(ctx context.Context, feed *client.Feed, key string) (bool, error) {
	for _, err := range feed.History(ctx, key) {
		return err == nil, err
	}
	return false, nil
}
