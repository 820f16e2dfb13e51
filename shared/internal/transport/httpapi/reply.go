package httpapi

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine/query"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
)

// reply is a whole answer. None is streamed, since API Gateway cannot, and a failure half-way would
// look like a short page.
type reply struct {
	status      int
	contentType string
	body        []byte
}

const (
	jsonType = "application/json"

	compressFrom = 1024             // bytes; less is not worth it
	sendTimeout  = 30 * time.Second // for a client to take an answer
)

// marshal writes a nil slice as [] and a nil map as {}. It is not for records: see [call.recordsReply].
func marshal(v any) ([]byte, error) {
	text, err := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	return append(text, '\n'), err
}

// jsonReply answers with what an engine call gave, unless that failed.
func jsonReply(status int, v any, err error) (reply, error) {
	if err != nil {
		return reply{}, err
	}
	body, err := marshal(v)
	return reply{status, jsonType, body}, err
}

// ok is [jsonReply] with status 200.
func ok[T any](v T, err error) (reply, error) { return jsonReply(http.StatusOK, v, err) }

// noContent answers 204, unless the engine call failed.
func noContent(err error) (reply, error) { return reply{status: http.StatusNoContent}, err }

// okOrAccepted is the status of work that may go on after the answer.
func okOrAccepted(done bool) int {
	if done {
		return http.StatusOK
	}
	return http.StatusAccepted
}

func recordReply(r api.Record, err error) (reply, error) {
	if err != nil {
		return reply{}, err
	}
	return reply{http.StatusOK, jsonType, append(r.AppendJSON(make([]byte, 0, len(r.Value)+512)), '\n')}, nil
}

func (c *call) pageReply(page api.Page, err error) (reply, error) {
	if err != nil {
		return reply{}, err
	}
	c.header.Add("Vary", "Accept")
	if prefers(c.request.Header, wire.PageType) {
		buffer := c.recordsBuffer(page.Records, 32)
		*buffer = wire.AppendPage(*buffer, &page)
		return reply{http.StatusOK, wire.PageType, *buffer}, nil
	}
	return c.recordsReply(page.Records, struct {
		End    api.Position  `json:"end"`
		Commit api.CommitNum `json:"commit"`
		Head   api.CommitNum `json:"head"`
		More   bool          `json:"more"`
	}{page.End, page.Commit, page.Head, page.More})
}

func (c *call) blocksReply(page query.BlockPage, err error) (reply, error) {
	if err != nil || len(page.Blocks) == 0 {
		return c.pageReply(page.Page, err)
	}
	c.header.Add("Vary", "Accept")
	size := 1 << 10
	for _, block := range page.Blocks {
		size += len(block.Identities) + len(block.Contents) + block.Records
	}
	buffer := c.buffer(size)
	*buffer = wire.AppendBlocks(*buffer, &page.Page, page.Blocks)
	return reply{http.StatusOK, wire.BlocksType, *buffer}, nil
}

// recordsReply answers with an object of the records and then the fields of rest. The records write
// themselves, because a general encoder would check every payload again, and might rewrite it.
func (c *call) recordsReply(records []api.Record, rest any) (reply, error) {
	tail, err := marshal(rest)
	if err != nil {
		return reply{}, err
	}
	buffer := c.recordsBuffer(records, 160)
	body := append(*buffer, `{"records":[`...)
	for i := range records {
		if i > 0 {
			body = append(body, ',')
		}
		body = records[i].AppendJSON(body)
	}
	body = append(body, ']')
	if tail[1] != '}' {
		body = append(body, ',')
	}
	*buffer = append(body, tail[1:len(tail)-1]...) // Without the line's end, which max_bytes has no room for.
	return reply{http.StatusOK, jsonType, *buffer}, nil
}

// recordsBuffer lends a buffer for records that each take about so many bytes besides their key and payload.
func (c *call) recordsBuffer(records []api.Record, overhead int) *[]byte {
	size := 256
	for i := range records {
		size += overhead + len(records[i].Key) + len(records[i].Value)
	}
	return c.buffer(size)
}

// send writes the answer. An error means that the client has gone, and leaves nothing to do.
func (c *call) send(w http.ResponseWriter, answer reply) {
	body := answer.body
	c.header.Set("X-Content-Type-Options", "nosniff")
	if c.header.Get("Cache-Control") == "" {
		c.header.Set("Cache-Control", "no-store")
	}
	if len(body) >= compressFrom && answer.contentType != wire.BlocksType { // Blocks are compressed already.
		c.header.Add("Vary", "Accept-Encoding")
		if encoding := negotiate(c.request.Header); encoding != identity {
			buffer := c.buffer(len(body) / 2)
			*buffer = encoding.pack(*buffer, body)
			body = *buffer
			c.header.Set("Content-Encoding", string(encoding))
		}
	}
	if answer.contentType != "" {
		c.header.Set("Content-Type", answer.contentType)
		c.header.Set("Content-Length", strconv.Itoa(len(body)))
	}

	// A slow client holds only the buffers, and not for long.
	held := 0
	for _, buffer := range c.buffers {
		held += cap(*buffer)
	}
	c.wire.shrink(0)
	c.work.shrink(int64(max(held, len(body))))
	_ = c.control.SetWriteDeadline(time.Now().Add(sendTimeout)) // Not on Lambda, which has no slow clients.

	unread := !c.bodyRead && c.request.ContentLength != 0 && c.control.EnableFullDuplex() == nil
	if unread {
		c.header.Set("Connection", "close")
	}
	w.WriteHeader(answer.status)
	if c.writeBody(w, body) && unread {
		c.release()
		skipBody(c.control, c.request.Body)
	}
}

// writeBody reports whether the client took all of the body.
func (c *call) writeBody(w http.ResponseWriter, body []byte) bool {
	if c.Memory == nil {
		_, err := w.Write(body)
		return err == nil
	}
	interrupt := func() { _ = c.control.SetWriteDeadline(time.Now()) }
	for part := range slices.Chunk(body, transferStep) {
		var err error
		if cutOff := c.work.transfer(func() { _, err = w.Write(part) }, interrupt); cutOff || err != nil {
			return false
		}
	}
	return true
}
