package httpapi

import (
	"net/http"

	"github.com/sealfeed/sealfeed/shared/api"
)

func createToken(c *call) (reply, error) {
	var req api.TokenRequest
	if err := c.decode(&req); err != nil {
		return reply{}, err
	}
	token, err := c.Authority.Create(c.ctx, req)
	if err != nil {
		return reply{}, err
	}
	return jsonReply(http.StatusCreated, token)
}

func listTokens(c *call) (reply, error) {
	q := c.query.list()
	if c.query.err != nil {
		return reply{}, c.query.err
	}
	return ok(c.Authority.List(c.ctx, q))
}

func deleteToken(c *call) (reply, error) {
	return noContent(c.Authority.Delete(c.ctx, c.request.PathValue("name")))
}
