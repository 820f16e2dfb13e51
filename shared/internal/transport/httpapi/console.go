package httpapi

import (
	"net/http"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/transport/console"
)

func getConsolePage(c *call) (reply, error) { return c.consoleReply(console.Page) }

func getConsoleFile(c *call) (reply, error) {
	name := c.request.PathValue("file")
	if name == console.Page {
		return reply{}, api.ErrRouteNotFound.Withf("the console is at /") // Its links are relative to that.
	}
	return c.consoleReply(name)
}

func (c *call) consoleReply(name string) (reply, error) {
	file, found := console.Open(name)
	if !found {
		return reply{}, api.ErrRouteNotFound.Withf("the console has no file %.80q: open it at /", name)
	}
	file.SetHeaders(c.header)
	if strings.Contains(c.request.Header.Get("If-None-Match"), file.ETag) {
		return reply{status: http.StatusNotModified}, nil
	}
	return reply{http.StatusOK, file.ContentType, file.Body}, nil
}
