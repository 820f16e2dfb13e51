// Package auth decides what a bearer token may do. Tokens are only ever held as SHA-256 hashes.
package auth

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/retry"
)

// Hash is the SHA-256 of a token.
type Hash = [sha256.Size]byte

// A scoped token reads "sf.<name>.<secret>", so one read of the table finds it.
const prefix = "sf."

const (
	trustFor   = 30 * time.Second // a token is read again after this long, which bounds how late a revocation is
	maxTrusted = 4096
)

// Authority checks and manages tokens. It is safe for concurrent use.
type Authority struct {
	catalog *catalog.Catalog
	retry   retry.Loop
	clock   storage.Clock
	root    Hash

	mu      sync.Mutex
	trusted map[Hash]trust // only good tokens, so that guesses cannot fill it and a new token works at once
}

type trust struct {
	grant       Grant
	from, until time.Time
}

// New makes an authority whose root token has that hash.
func New(cat *catalog.Catalog, ports storage.Ports, root Hash) *Authority {
	return &Authority{catalog: cat, clock: ports.Clock, retry: retry.New(ports), root: root, trusted: map[Hash]trust{}}
}

// Check returns a token's grant, or [api.ErrUnauthorized].
func (a *Authority) Check(ctx context.Context, token string) (Grant, error) {
	hash := sha256.Sum256([]byte(token))
	if subtle.ConstantTimeCompare(hash[:], a.root[:]) == 1 {
		return Root(), nil
	}
	// The wall clock, because a monotonic one may stand still while a Lambda is frozen.
	now := a.clock.Now().Round(0)
	a.mu.Lock()
	known, ok := a.trusted[hash]
	a.mu.Unlock()
	if ok && !now.Before(known.from) && now.Before(known.until) {
		return known.grant, nil
	}

	stored, err := a.find(ctx, token, hash)
	if err != nil {
		return Grant{}, err
	}
	if stored.ExpiredAt(now) {
		return Grant{}, api.ErrUnauthorized.Withf("token %q expired at %s: make a new one", stored.Name, stored.Expires.Format(time.RFC3339))
	}
	known = trust{Grant{name: stored.Name, feeds: stored.Feeds, scopes: stored.Scopes}, now, now.Add(trustFor)}
	if stored.ExpiredAt(known.until) {
		known.until = stored.Expires
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.trusted) >= maxTrusted {
		clear(a.trusted)
	}
	a.trusted[hash] = known
	return known.grant, nil
}

func (a *Authority) find(ctx context.Context, token string, hash Hash) (catalog.Token, error) {
	unknown := api.ErrUnauthorized.Withf("the token is wrong, expired or revoked")
	rest, ok := strings.CutPrefix(token, prefix)
	name := rest[:max(strings.LastIndexByte(rest, '.'), 0)]
	if !ok || api.CheckName("token", name) != nil {
		return catalog.Token{}, unknown
	}
	stored, err := a.catalog.Token(ctx, name)
	if errors.Is(err, api.ErrTokenNotFound) || err == nil && subtle.ConstantTimeCompare(hash[:], stored.Hash) != 1 {
		return catalog.Token{}, unknown
	}
	return stored, err
}
