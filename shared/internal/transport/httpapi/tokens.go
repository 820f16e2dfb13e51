package httpapi

import (
	"net/http"

	"github.com/sealfeed/sealfeed/shared/api"
)

func createToken(c *call, req api.TokenRequest) (reply, error) {
	token, err := c.Authority.Create(c.ctx, req)
	return jsonReply(http.StatusCreated, token, err)
}

func listTokens(c *call, q api.ListQuery) (reply, error) {
	return ok(c.Authority.List(c.ctx, q))
}

func deleteToken(c *call) (reply, error) {
	return noContent(c.Authority.Delete(c.ctx, c.request.PathValue("name")))
}
