package httpapi

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
)

// Origins is a set of web origins, in which "*" stands for all.
type Origins []string

// ParseOrigins checks origins such as "https://app.example", and spells them as browsers do.
func ParseOrigins(given []string) (Origins, error) {
	var origins Origins
	for _, text := range given {
		origin := strings.ToLower(strings.TrimSuffix(strings.TrimSpace(text), "/"))
		if origin != "*" {
			u, err := url.Parse(origin)
			if err != nil || u.Host == "" || origin != u.Scheme+"://"+u.Host || strings.ContainsAny(u.Host, "*,") {
				return nil, fmt.Errorf("%q is not an origin: give a scheme and a host, such as https://app.example, or *", text)
			}
			if u.Scheme == "http" && u.Port() == "80" || u.Scheme == "https" && u.Port() == "443" {
				origin = strings.TrimSuffix(origin, ":"+u.Port())
			}
		}
		origins = append(origins, origin)
	}
	return origins, nil
}

func (o Origins) allow(origin string) bool {
	return origin != "" && (slices.Contains(o, origin) || slices.Contains(o, "*"))
}

// checkBrowser lets the allowed origins read the answer. On a server with no token it also keeps other
// web pages out, whether they post across origins or point a name of their own at loopback.
func (c *call) checkBrowser() error {
	origin := c.request.Header.Get("Origin")
	allowed := c.Origins.allow(origin)
	if len(c.Origins) > 0 {
		c.header.Add("Vary", "Origin")
	}
	if allowed {
		c.header.Set("Access-Control-Allow-Origin", origin)
		c.header.Set("Access-Control-Expose-Headers", "Request-Id, Sealfeed-Usage, Sealfeed-Id, Sealfeed-Commit, Sealfeed-Next, Retry-After")
	}
	if !c.Open {
		return nil
	}
	host := url.URL{Host: c.request.Host}
	if !IsLoopback(host.Hostname()) {
		return api.ErrForbidden.Withf("this server has no token, so it answers only to localhost, not to host %.100q: "+
			"start it with --token", c.request.Host)
	}
	// A link or an image sends no Origin, and a poll that advances is the one GET that could do harm unseen.
	site := c.request.Header.Get("Sec-Fetch-Site")
	if origin == "" && (site == "cross-site" || site == "same-site") && c.request.URL.Query().Has("advance") {
		return api.ErrForbidden.Withf("this server has no token, so a link or an image on another site may not advance a subscription")
	}
	if origin == "" || allowed {
		return nil
	}
	if u, err := url.Parse(origin); err != nil || !IsLoopback(u.Hostname()) || u.Port() != host.Port() {
		return errOrigin(origin)
	}
	return nil
}

// IsLoopback reports whether a host, without a port, can only mean this machine.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

func errOrigin(origin string) error {
	return api.ErrForbidden.Withf("pages from %.100q may not call this server: add that to its allowed origins (--allow-origin)", origin)
}

func isPreflight(r *http.Request) bool {
	return r.Method == http.MethodOptions && r.Header.Get("Origin") != "" && r.Header.Get("Access-Control-Request-Method") != ""
}

// preflight answers for any path, because on AWS one function gets the preflights of all.
func (c *call) preflight() (reply, error) {
	if origin := c.request.Header.Get("Origin"); !c.Origins.allow(origin) {
		return reply{}, errOrigin(origin)
	}
	c.header.Set("Access-Control-Allow-Methods", "GET, POST, PUT, PATCH, DELETE")
	c.header.Set("Access-Control-Allow-Headers", "Authorization, Content-Type, Content-Encoding, Idempotency-Key")
	c.header.Set("Access-Control-Max-Age", "600")
	return noContent(nil)
}
