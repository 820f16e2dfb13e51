package auth

import (
	"slices"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
)

// Grant is what a request may do. The zero Grant allows nothing.
type Grant struct {
	root   bool
	name   string
	feeds  []string
	scopes []api.Scope
}

// Root returns the grant that allows everything.
func Root() Grant { return Grant{root: true} }

// TokenName names the scoped token behind the grant, if there is one.
func (g Grant) TokenName() string { return g.name }

// Access returns the grant's feeds and scopes, or nil if it allows everything.
func (g Grant) Access() *api.Access {
	if g.root {
		return nil
	}
	return &api.Access{Feeds: g.feeds, Scopes: g.scopes}
}

// Allows reports whether the grant has the scope on the feed.
func (g Grant) Allows(scope api.Scope, feed string) bool {
	return g.root || (g.has(scope) && g.Covers(feed))
}

// Covers reports whether the grant is for the feed, with whatever scope, and so may learn its name.
func (g Grant) Covers(feed string) bool {
	return g.root || slices.ContainsFunc(g.feeds, func(pattern string) bool {
		prefix, wild := strings.CutSuffix(pattern, "*")
		return feed == pattern || wild && strings.HasPrefix(feed, prefix)
	})
}

// Require refuses a grant that lacks the scope on any of the feeds, or has it on no feed at all.
// The refusal names the feed, so show it only to a caller who supplied that name.
func (g Grant) Require(scope api.Scope, feeds ...string) error {
	if !g.root && !g.has(scope) {
		return api.ErrForbidden.Withf("token %q lacks the %s scope: use a token that has it", g.name, scope)
	}
	for _, feed := range feeds {
		if !g.Allows(scope, feed) {
			return api.ErrForbidden.Withf("token %q does not cover feed %.140q: use a token with the %s scope on it", g.name, feed, scope)
		}
	}
	return nil
}

// RequireRoot refuses any grant but the root token's.
func (g Grant) RequireRoot() error {
	if !g.root {
		return api.ErrForbidden.Withf("only the root token can manage tokens")
	}
	return nil
}

func (g Grant) has(scope api.Scope) bool {
	return slices.Contains(g.scopes, scope) || slices.Contains(g.scopes, api.ScopeAdmin)
}
