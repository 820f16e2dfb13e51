package catalog

import (
	"context"
	"slices"
	"strings"
)

// Caller is on whose behalf something is written. The zero value has no name and no admin scope.
type Caller struct {
	Name    string                 // the author of its commits
	IsAdmin func(feed string) bool // may be nil
}

// MayAdmin reports whether the caller has the admin scope on a feed.
func (c Caller) MayAdmin(feed string) bool { return c.IsAdmin != nil && c.IsAdmin(feed) }

type callerKey struct{}

// WithCaller returns a context in which work is done for the caller.
func WithCaller(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// CallerOf returns the context's caller.
func CallerOf(ctx context.Context) Caller {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	return caller
}

// mostAuthors is how many authors one commit names.
const mostAuthors = 8

// JoinAuthors returns the first few different names, with commas between. Each may be such a list itself.
func JoinAuthors(lists ...string) string {
	var names []string
	for _, list := range lists {
		for name := range strings.SplitSeq(list, ",") {
			if name != "" && len(names) < mostAuthors && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return strings.Join(names, ",")
}

// Authors returns who wrote a stream: whoever opened an explicit one, and the producers that share an auto stream.
func (s *Stream) Authors() string {
	if !s.Auto {
		return s.Author
	}
	lists := make([]string, len(s.Batches))
	for i, b := range s.Batches {
		lists[i] = b.Author
	}
	return JoinAuthors(lists...)
}
