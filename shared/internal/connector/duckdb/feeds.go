package duckdb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/connector/export"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// Feeds finds tables on a server. It fixes each feed's head when that is first named, and so too the newest point of each source.
type Feeds struct {
	Server *client.Client
	// Resolve may turn a position that only people use, such as yesterday, into one for the server.
	Resolve func(ctx context.Context, feed *client.Feed, position string) (string, error)
	// Check may refuse a table that has been read.
	Check    func(api.Feed, *export.Table) error
	Progress func(bytes int)

	fixed   map[string]api.Feed
	sources map[string]api.SourceState
	points  map[string]api.Date // by source
}

// source is what a name stands for.
type source struct {
	feed    string
	at      api.Position
	history bool
}

// view is a name that DuckDB has been given.
type view struct {
	name Name
	source
	path string // of the copy
}

// Add copies the table that a name stands for: FEED, FEED@POSITION or FEED@history.
func (s *Session) Add(ctx context.Context, feeds *Feeds, name Name) error {
	from, err := feeds.find(ctx, name.String())
	if err != nil {
		return err
	}
	added := view{name: name, source: from}
	for _, other := range s.views {
		switch sameName := slices.EqualFunc(other.name, name, strings.EqualFold); {
		case sameName && other.source == from:
			return nil
		case sameName:
			return fmt.Errorf("to DuckDB, %s and %s are one name: write one of them with @head", other.name, name)
		case other.source == from:
			added.path = other.path
		}
	}
	if added.path == "" {
		file, path, err := s.newFile()
		if err != nil {
			return err
		}
		if err := feeds.copy(ctx, from, file, s.dir); err != nil {
			return err
		}
		added.path = path
	}
	if len(name) > 2 {
		s.setup = append(s.setup, "ATTACH IF NOT EXISTS ':memory:' AS "+name[:1].quoted())
	}
	for parts := max(min(len(name)-1, 2), 1); parts < len(name); parts++ {
		s.setup = append(s.setup, "CREATE SCHEMA IF NOT EXISTS "+name[:parts].quoted())
	}
	s.setup = append(s.setup,
		fmt.Sprintf("CREATE VIEW %s AS FROM read_parquet(%s, hive_partitioning = false)", name.quoted(), literal(added.path)))
	s.views = append(s.views, added)
	return nil
}

// AddFeed is [Session.Add] for a name that no query has spelt. One with a dot or two then works with quotes and without.
func (s *Session) AddFeed(ctx context.Context, feeds *Feeds, name string) error {
	if err := s.Add(ctx, feeds, Name{name}); err != nil {
		return err
	}
	feed, _, _ := strings.Cut(name, "@")
	parts := Name(strings.Split(feed, "."))
	ownNames := []string{"main", "memory", "system", "temp", "information_schema", "pg_catalog"}
	if len(parts) > 3 || slices.Contains(parts, "") || slices.Contains(ownNames, strings.ToLower(parts[0])) {
		return nil
	}
	parts[len(parts)-1] += name[len(feed):]
	return s.Add(ctx, feeds, parts)
}

// isNoTable reports whether an error says that a name is not that of a table which the token may read.
func isNoTable(err error) bool {
	problem, ok := errors.AsType[*api.Error](err)
	return ok && slices.Contains([]api.Code{api.ErrFeedNotFound, api.ErrFeedNotKeyed, api.ErrForbidden, api.ErrInvalidRequest}, problem.Code)
}

func (f *Feeds) find(ctx context.Context, name string) (source, error) {
	name, position, hasPosition := strings.Cut(name, "@")
	feed, err := f.describe(ctx, name)
	if err != nil {
		return source{}, err
	}
	from := source{feed: feed.Name, at: api.AtCommit(feed.Head), history: strings.EqualFold(position, "history")}
	switch back, isRelative := api.Position(position).BeforeHead(); {
	case !hasPosition || from.history:
		from.at, err = f.newest(ctx, feed)
		return from, err
	case strings.EqualFold(position, string(api.Head)):
		return from, nil
	case strings.TrimSpace(position) == "":
		return from, fmt.Errorf("%q has no position after its @", name+"@")
	case isRelative && back <= feed.Head:
		from.at = api.AtCommit(feed.Head - back)
		return from, nil
	}
	if position, err = f.Resolve(ctx, f.Server.Feed(feed.Name), position); err != nil {
		return from, err
	}
	end, err := f.Server.Feed(feed.Name).HeadAt(ctx, api.Position(position))
	_, isDate := api.Position(position).Date()
	if end.Commit <= feed.Head || (isDate && feed.Source.ID != "") { // Otherwise it has been made since the head was fixed.
		from.at = end.Cursor
	}
	return from, err
}

// newest returns a feed's head or, if it shares a source with others, the newest point at which they agree.
func (f *Feeds) newest(ctx context.Context, feed api.Feed) (_ api.Position, err error) {
	id := feed.Source.ID
	if id == "" {
		return api.AtCommit(feed.Head), nil
	}
	state, isFixed := f.sources[id]
	if !isFixed {
		if state, err = f.Server.Source(ctx, id); err != nil {
			return "", err
		}
		if f.sources == nil {
			f.sources, f.points = map[string]api.SourceState{}, map[string]api.Date{}
		}
		f.sources[id] = state
	}
	if state.HasLost(feed.ID, feed.Head) {
		return api.AtCommit(feed.Head), nil
	}
	point := state.PointOf(feed.ID, feed.Source)
	if other := f.points[id]; point == "" || (other != "" && other != point) {
		return "", fmt.Errorf("the feed %s is not complete at its source's newest point, as during its first copy: "+
			`look at "sealfeed status", or read it as it is with "%[1]s@head"`, feed.Name)
	}
	f.points[id] = point
	end, err := f.Server.Feed(feed.Name).HeadAt(ctx, api.AsOf(point))
	if errors.Is(err, api.ErrInvalidRequest) { // As it is, that would mean that there is no such table.
		err = fmt.Errorf(`the feed %s has joined its source since the newest point: wait for the next, or read "%[1]s@head"`, feed.Name)
	}
	return end.Cursor, err
}

// describe finds the feed of that name, or else the only one that has it in another case.
func (f *Feeds) describe(ctx context.Context, name string) (api.Feed, error) {
	if feed, ok := f.fixed[name]; ok {
		return feed, nil
	}
	if err := api.CheckName("feed", name); err != nil {
		return api.Feed{}, err
	}
	feed, err := f.Server.Feed(name).Describe(ctx)
	if errors.Is(err, api.ErrFeedNotFound) {
		var alike []string
		for other, err := range f.Server.Feeds(ctx) {
			if err == nil && other.Name != name && strings.EqualFold(other.Name, name) {
				alike = append(alike, other.Name)
			}
		}
		if len(alike) == 1 {
			return f.describe(ctx, alike[0])
		}
	}
	if err != nil {
		return feed, err
	}
	if f.fixed == nil {
		f.fixed = make(map[string]api.Feed)
	}
	f.fixed[name] = feed
	return feed, nil
}

func (f *Feeds) copy(ctx context.Context, from source, to io.Writer, scratchDir string) error {
	options := export.TableOptions{Format: tablefile.Parquet, ScratchDir: scratchDir, Progress: f.Progress}
	rows, err := export.ReadTable(ctx, f.Server.Feed(from.feed), api.ScanQuery{At: from.at, History: from.history}, options)
	if err != nil {
		return err
	}
	defer rows.Close()
	if err := f.Check(f.fixed[from.feed], rows); err != nil {
		return err
	}
	_, err = rows.Write(ctx, to)
	return err
}
