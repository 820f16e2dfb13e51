package httpapi

import (
	"net/http"

	"github.com/sealfeed/sealfeed/shared/api"
)

func getTable(c *call) (reply, error) {
	list := c.query.list()
	q := api.TableQuery{
		At: c.query.position("at"), Prefix: c.query.text("prefix"), NoPayload: !c.query.flag("payload", true), Limit: list.Limit,
	}
	if c.query.err != nil {
		return reply{}, c.query.err
	}
	table, err := c.Engine.Reader.Table(c.ctx, c.feed(), q, list.After)
	if err != nil {
		return reply{}, err
	}
	return c.recordsReply(table.Records, struct {
		Commit api.CommitNum `json:"commit"`
		Next   string        `json:"next,omitzero"`
	}{table.Commit, table.Next})
}

func getDiff(c *call) (reply, error) {
	q := api.DiffQuery{From: c.query.position("from"), To: c.query.position("to"), Prefix: c.query.text("prefix")}
	list, values := c.query.list(), c.query.flag("values", false)
	if c.query.values.Has("stream") {
		q.Stream = api.StreamNum(c.query.number("stream", c.query.text("stream"), 1))
	}
	if c.query.err != nil {
		return reply{}, c.query.err
	}
	if q.Stream != 0 {
		return getHeldDiff(c, q, list, values)
	}
	if !values {
		return ok(c.Engine.Reader.Diff(c.ctx, c.feed(), q, list))
	}
	diff, err := c.Engine.Reader.DiffValues(c.ctx, c.feed(), q, list)
	if err != nil {
		return reply{}, err
	}
	return valueDiffReply(diff)
}

// valueDiffReply has the changes write themselves, for the reason that [call.recordsReply] gives.
func valueDiffReply(diff api.ValueDiff) (reply, error) {
	body, err := marshal(struct {
		From    api.CommitNum `json:"from"`
		To      api.CommitNum `json:"to"`
		Next    string        `json:"next,omitzero"`
		Trimmed bool          `json:"trimmed,omitzero"`
	}{diff.From, diff.To, diff.Next, diff.Trimmed})
	if err != nil {
		return reply{}, err
	}
	body = body[:len(body)-len("}\n")]
	body = appendChanges(append(body, `,"added":`...), diff.Added)
	body = appendChanges(append(body, `,"updated":`...), diff.Updated)
	body = appendChanges(append(body, `,"deleted":`...), diff.Deleted)
	return reply{http.StatusOK, jsonType, append(body, "}\n"...)}, nil
}

func appendChanges(b []byte, changes []api.Change) []byte {
	b = append(b, '[')
	for i := range changes {
		if i > 0 {
			b = append(b, ',')
		}
		b = changes[i].AppendJSON(b)
	}
	return append(b, ']')
}

func revert(c *call, req api.RevertRequest) (reply, error) {
	return mergeReply(c.Engine.Merger.Revert(c.ctx, c.feed(), req))
}
