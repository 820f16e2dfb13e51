package httpapi

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine/scan"
)

var scanParams = with(listParams,
	"at", "prefix", "history", "columns", "types", "fields", "stored", "lasting", "mode", "from", "since", "parts")

func getScan(c *call) (reply, error) {
	req := c.query.scan()
	if c.query.err != nil {
		return reply{}, c.query.err
	}
	req.Buffer = *c.buffer(api.MaxPageBytes)
	answer, err := c.Engine.Scanner.Scan(c.ctx, c.feed(), req)
	switch {
	case err != nil:
		return reply{}, err
	case answer.Progress != nil:
		return jsonReply(http.StatusAccepted, answer.Progress, nil)
	case answer.Plan != nil:
		return ok(answer.Plan, nil)
	}
	c.header.Set(api.CommitHeader, strconv.FormatInt(int64(answer.Page.Commit), 10))
	if answer.Page.Next != "" {
		c.header.Set(api.NextHeader, answer.Page.Next)
	}
	return reply{http.StatusOK, api.ArrowType, answer.Page.Arrow}, nil
}

func (p *params) scan() scan.Request {
	req := scan.Request{After: p.text("after"), Parts: p.capped("parts", 1, api.MaxScanParts)}
	req.ScanQuery = api.ScanQuery{
		At: p.position("at"), Prefix: p.text("prefix"), From: p.position("from"), Since: p.position("since"),
		Columns: p.names("columns"), Stored: p.flag("stored", false), Lasting: p.flag("lasting", false),
		Limit: p.capped("limit", 1, api.MaxPageBytes), History: p.flag("history", false),
	}
	for _, field := range p.names("fields") {
		req.Fields = append(req.Fields, api.ScanField(field))
	}
	if p.text("mode") != "" {
		var err error
		if req.Mode, err = api.ParseMode(p.text("mode")); err != nil {
			p.fail(err)
		}
	}
	if text := p.text("types"); text != "" && json.Unmarshal([]byte(text), &req.Types) != nil {
		p.fail(api.ErrInvalidRequest.Withf(`types must be a JSON object such as {"zip":"text"}, not %.80q`, text))
	}
	return req
}

// names reads a list with commas between its names, or a JSON array, which can have any name. It is nil if absent.
func (p *params) names(name string) (names []string) {
	switch text := p.text(name); {
	case text == "":
	case text[0] != '[':
		names = strings.Split(text, ",")
	case json.Unmarshal([]byte(text), &names) != nil:
		p.fail(api.ErrInvalidRequest.Withf("%s must be names with commas between them, or a JSON array of names, not %.80q", name, text))
	}
	return names
}
