package catalog

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// Token is a scoped token, less its secret.
type Token struct {
	Name    string      `json:"name"`
	Hash    []byte      `json:"sha256"`
	Feeds   []string    `json:"feeds"`
	Scopes  []api.Scope `json:"scopes"`
	Created time.Time   `json:"created"`
	Expires time.Time   `json:"expires,omitzero"`
}

// ExpiredAt reports whether the token is no longer good at that time.
func (t Token) ExpiredAt(now time.Time) bool { return !t.Expires.IsZero() && !now.Before(t.Expires) }

const tokenPartition = "tokens"

func tokenKey(name string) storage.Key { return storage.Key{Partition: tokenPartition, Sort: name} }

// CreateToken stores a token, unless its name is that of one which had not expired when it was created.
func (c *Catalog) CreateToken(ctx context.Context, token Token) error {
	item, err := c.write(ctx, token.put(storage.Absent()))
	if !errors.Is(err, ErrConditionFailed) || len(item.Attrs) == 0 {
		return err
	}
	switch holder, err := document[Token](item); {
	case err != nil:
		return err
	case bytes.Equal(holder.Hash, token.Hash):
		return nil // The first try won.
	case !holder.ExpiredAt(token.Created):
		return api.ErrTokenExists.Withf("there is already a token named %q: delete it, or choose another name", token.Name)
	}
	return c.apply(ctx, token.put(storage.Is(item.Attr(attrDoc))))
}

func (t Token) put(condition storage.Cond) storage.Write {
	w := put(tokenKey(t.Name), t, condition)
	if !t.Expires.IsZero() {
		w.Set = append(w.Set, storage.Int(storage.ExpiresAttr, t.Expires.Unix()+1))
	}
	return w
}

// Token returns a token, even an expired one that the table has yet to drop.
func (c *Catalog) Token(ctx context.Context, name string) (Token, error) {
	item, err := c.get(ctx, tokenKey(name))
	if errors.Is(err, storage.ErrNotFound) {
		return Token{}, errNoToken(name)
	} else if err != nil {
		return Token{}, err
	}
	return document[Token](item)
}

// Tokens yields the tokens whose names sort after that one.
func (c *Catalog) Tokens(ctx context.Context, after string) iter.Seq2[Token, error] {
	return func(yield func(Token, error) bool) {
		for q := (storage.Query{Partition: tokenPartition, After: after, Limit: 256}); ; {
			tokens, err := queryAs(ctx, c, q, document[Token])
			if err != nil {
				yield(Token{}, err)
				return
			}
			for _, token := range tokens {
				if !yield(token, nil) {
					return
				}
				q.After = token.Name
			}
			if len(tokens) < q.Limit {
				return
			}
		}
	}
}

// DeleteToken removes a token. It looks first, since a conditional delete whose reply was lost would
// be tried again, and report that there never was one.
func (c *Catalog) DeleteToken(ctx context.Context, name string) error {
	found, err := c.exists(ctx, tokenKey(name))
	if err != nil {
		return err
	}
	if !found {
		return errNoToken(name)
	}
	return c.apply(ctx, remove(tokenKey(name)))
}

func errNoToken(name string) error {
	return api.ErrTokenNotFound.Withf("there is no token named %q", name)
}
