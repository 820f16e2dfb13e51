package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"maps"
	"strings"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
)

const (
	maxFeeds = 100
	maxTTLS  = 100 * 365 * 24 * 60 * 60
)

// Create makes a scoped token. The result holds the only copy of its secret.
func (a *Authority) Create(ctx context.Context, req api.TokenRequest) (api.Token, error) {
	if err := checkRequest(req); err != nil {
		return api.Token{}, err
	}
	secret := prefix + req.Name + "." + rand.Text()
	hash := sha256.Sum256([]byte(secret))
	token := catalog.Token{
		Name: req.Name, Hash: hash[:], Feeds: req.Feeds, Scopes: req.Scopes,
		Created: a.clock.Now().UTC().Truncate(time.Millisecond),
	}
	if req.TTLS > 0 {
		token.Expires = token.Created.Add(time.Duration(req.TTLS) * time.Second)
	}
	if err := a.retry.Do(ctx, func() error { return a.catalog.CreateToken(ctx, token) }); err != nil {
		return api.Token{}, err
	}
	shown := describe(token)
	shown.Token = secret
	return shown, nil
}

func checkRequest(req api.TokenRequest) error {
	if err := api.CheckName("token", req.Name); err != nil {
		return err
	}
	switch {
	case len(req.Feeds) == 0 || len(req.Feeds) > maxFeeds:
		return api.ErrInvalidRequest.Withf(`feeds must hold 1 to %d names, or prefixes that end in *; ["*"] covers every feed`, maxFeeds)
	case len(req.Scopes) == 0 || len(req.Scopes) > 4:
		return api.ErrInvalidRequest.Withf("scopes must hold one or more of read, append, consume and admin, once each")
	case req.TTLS < 0 || req.TTLS > maxTTLS:
		return api.ErrInvalidRequest.Withf("ttl_s must be from 1 to %d; leave it out for a token that never expires", int64(maxTTLS))
	}
	for _, pattern := range req.Feeds {
		if pattern != "*" && api.CheckName("feed", strings.TrimSuffix(pattern, "*")) != nil {
			return api.ErrInvalidRequest.Withf("%.140q in feeds is neither a feed's name nor a prefix that ends in *", pattern)
		}
	}
	for _, scope := range req.Scopes {
		switch scope {
		case api.ScopeRead, api.ScopeAppend, api.ScopeConsume, api.ScopeAdmin:
		default:
			return api.ErrInvalidRequest.Withf("unknown scope %.40q: use read, append, consume or admin", string(scope))
		}
	}
	return nil
}

// List returns a page of the tokens that have not expired, without their secrets.
func (a *Authority) List(ctx context.Context, q api.ListQuery) (api.TokenList, error) {
	if q.After != "" && api.CheckName("token", q.After) != nil {
		return api.TokenList{}, api.ErrInvalidCursor.Withf("after must be the next of an earlier page of tokens")
	}
	limit := min(cmp.Or(q.Limit, api.DefaultPageRecords), api.DefaultPageRecords)
	var list api.TokenList
	for token, err := range a.catalog.Tokens(ctx, q.After) {
		switch {
		case err != nil:
			return api.TokenList{}, err
		case token.ExpiredAt(a.clock.Now()):
		case len(list.Tokens) == limit:
			list.Next = list.Tokens[limit-1].Name
			return list, nil
		default:
			list.Tokens = append(list.Tokens, describe(token))
		}
	}
	return list, nil
}

// Delete revokes a token: at once in this process, and within 30 seconds in every other.
func (a *Authority) Delete(ctx context.Context, name string) error {
	if err := api.CheckName("token", name); err != nil {
		return err
	}
	err := a.catalog.DeleteToken(ctx, name)
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.trusted, func(_ Hash, known trust) bool { return known.grant.name == name })
	return err
}

func describe(token catalog.Token) api.Token {
	return api.Token{Name: token.Name, Feeds: token.Feeds, Scopes: token.Scopes, Created: token.Created, Expires: token.Expires}
}
