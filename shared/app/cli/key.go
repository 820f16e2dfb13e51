package cli

import (
	"context"
	"encoding/csv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

const compositeKeyHelp = `A composite key such as ["A","1"] can be typed as A,1, unless the feed has a key of just that text.`

// resolveKey returns the key that a user means. One typed as A,1 is the composite key ["A","1"] if the
// feed has records of that, and none of the text as typed.
func (c *cli) resolveKey(ctx context.Context, feed *client.Feed, typed string) (string, error) {
	return c.resolveKeyBy(typed, func(key string) (bool, error) { return hasRecords(ctx, feed, key) })
}

func (c *cli) resolveKeyBy(typed string, has func(key string) (bool, error)) (string, error) {
	rows, err := csv.NewReader(strings.NewReader(typed)).ReadAll()
	if err != nil || len(rows) != 1 || len(rows[0]) < 2 {
		return typed, nil
	}
	composite, err := json.Marshal(rows[0])
	if err != nil {
		return typed, nil // It is not UTF-8, as the server will say.
	}
	if known, err := has(typed); known || err != nil {
		return typed, err
	}
	if len(composite) > api.MaxKeyBytes {
		return typed, nil
	}
	if known, err := has(string(composite)); !known {
		return typed, err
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
