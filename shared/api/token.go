package api

import "time"

// Scope is a kind of access that a token grants on its feeds.
type Scope string

// The scopes.
const (
	ScopeRead    Scope = "read"
	ScopeAppend  Scope = "append"
	ScopeConsume Scope = "consume"
	ScopeAdmin   Scope = "admin" // includes the other three
)

// TokenRequest asks for a scoped token.
type TokenRequest struct {
	Name   string   `json:"name"`
	Feeds  []string `json:"feeds"` // names, or prefixes that end in *
	Scopes []Scope  `json:"scopes"`
	TTLS   int64    `json:"ttl_s,omitzero"`
}

// Token describes a scoped token.
type Token struct {
	Name    string    `json:"name"`
	Feeds   []string  `json:"feeds"`
	Scopes  []Scope   `json:"scopes"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"`
	Token   string    `json:"token,omitzero"` // the secret, shown once, when it is made
}

// Access is what the caller's scoped token allows.
type Access struct {
	Feeds  []string `json:"feeds"`
	Scopes []Scope  `json:"scopes"`
}

// TokenList is a page of tokens, by name.
type TokenList struct {
	Tokens []Token `json:"tokens"`
	Next   string  `json:"next,omitzero"`
}
