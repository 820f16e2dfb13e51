package httpapi

import (
	"errors"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
)

// params is a request's query. Its getters keep the first fault in err, so that a handler can read
// all that it needs and then check once. An empty value counts as absent.
type params struct {
	values url.Values
	err    error
}

func (c *call) parseQuery() (err error) {
	if c.route.access == public {
		return nil // Health checkers and links add parameters of their own.
	}
	if c.isForCatalog() { // So do engines, for parts of Iceberg's protocol that a catalog is free to ignore.
		c.query.values = c.request.URL.Query()
		return nil
	}
	c.query, err = parseParams(c.request.URL.RawQuery, c.route.params)
	return err
}

func parseParams(query string, allowed []string) (params, error) {
	if query == "" {
		return params{}, nil
	}
	values, err := url.ParseQuery(query)
	if err != nil {
		return params{}, api.ErrInvalidRequest.Withf("the query is not valid: %v; percent-encode each value", err)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		switch {
		case len(allowed) == 0:
			return params{}, api.ErrInvalidRequest.Withf("unknown query parameter %.60q: this route takes none", name)
		case !slices.Contains(allowed, name):
			return params{}, api.ErrInvalidRequest.Withf("unknown query parameter %.60q: this route takes %s", name, strings.Join(allowed, ", "))
		case len(values[name]) > 1:
			return params{}, api.ErrInvalidRequest.Withf("query parameter %s is there %d times: give it once", name, len(values[name]))
		}
	}
	return params{values: values}, nil
}

func (p *params) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

func (p *params) text(name string) string { return p.values.Get(name) }

func (p *params) required(name string) string {
	if p.text(name) == "" {
		p.fail(api.ErrInvalidRequest.Withf("query parameter %s is missing or empty", name))
	}
	return p.text(name)
}

// position undoes what a query does to the unescaped + of a time's zone. No position has a space.
func (p *params) position(name string) api.Position {
	text := p.text(name)
	if zone := len(text) - len("+00:00"); zone > len(time.DateOnly) && text[zone] == ' ' {
		text = text[:zone] + "+" + text[zone+1:]
	}
	return api.Position(text)
}

func (p *params) flag(name string, byDefault bool) bool {
	if p.text(name) == "" {
		return byDefault
	}
	value, err := strconv.ParseBool(p.text(name))
	if err != nil {
		p.fail(api.ErrInvalidRequest.Withf("%s must be true or false, not %.40q", name, p.text(name)))
	}
	return value
}

// capped reads a number that is lowered to most, however large it is. It is 0 if absent.
func (p *params) capped(name string, least, most int) int {
	text := p.text(name)
	if text == "" {
		return 0
	}
	n, err := strconv.ParseUint(text, 10, 63)
	if errors.Is(err, strconv.ErrRange) && strings.Trim(text, "0123456789") == "" {
		return most
	}
	if err != nil || n < uint64(least) {
		p.fail(api.ErrInvalidRequest.Withf("%s must be a whole number, %d or more, not %.40q", name, least, text))
		return 0
	}
	return int(min(n, uint64(most)))
}

// number reads text, a value from the query or the path, which must be there and be exact.
func (p *params) number(name, text string, least int64) int64 {
	n, err := strconv.ParseUint(text, 10, 63)
	if err != nil || int64(n) < least {
		p.fail(api.ErrInvalidRequest.Withf("%s must be a whole number from %d to %d, not %.40q", name, least, int64(math.MaxInt64), text))
		return 0
	}
	return int64(n)
}

func (p *params) list() api.ListQuery {
	return api.ListQuery{After: p.text("after"), Limit: p.capped("limit", 1, api.MaxPageRecords)}
}

func (p *params) page() api.PageQuery {
	mode, err := api.ParseMode(p.text("mode"))
	if err != nil {
		p.fail(err)
	}
	return api.PageQuery{
		From: p.position("from"), To: p.position("to"), Since: p.position("since"), Mode: mode,
		Limit:     p.capped("limit", 1, api.MaxPageRecords),
		MaxBytes:  p.capped("max_bytes", 1, api.MaxPageBytes),
		NoPayload: !p.flag("payload", true),
	}
}

// stream is the stream that the path names. A fault is kept with the query's.
func (c *call) stream() api.StreamNum {
	return api.StreamNum(c.query.number("the stream", c.request.PathValue("stream"), 1))
}
