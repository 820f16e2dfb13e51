package postgres

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"github.com/sealfeed/sealfeed/shared/api"
)

// tableName is a table's schema and name, unquoted. A feed mirrors whichever table has its name.
type tableName struct {
	Schema string `json:"schema"`
	Name   string `json:"name"`
}

func (n tableName) String() string { return n.Schema + "." + n.Name }

// asSource is the name of the source of its feed.
func (n tableName) asSource() string { return "PostgreSQL table " + n.String() }

// choice is the tables that a slot mirrors. The source stores it, as JSON.
type choice struct {
	Schemas    []string        `json:"schemas,omitempty"`
	Tables     []chosenTable   `json:"tables,omitempty"`
	Exclude    []tableName     `json:"exclude,omitempty"`
	Ignore     []ignoredColumn `json:"ignore,omitempty"`
	DeadLetter string          `json:"dead_letter,omitzero"`
	// Names says which table each name in a flag stood for, so that the same flags still work once it is gone.
	Names map[string]tableName `json:"names,omitempty"`

	text  string // all the above as JSON
	isNew bool   // the source has another
}

type chosenTable struct {
	tableName
	Feed string `json:"feed"`
}

type ignoredColumn struct {
	tableName
	Column string `json:"column"`
}

// ErrNoChoice is the error of a slot's first run if it names no tables.
var ErrNoChoice = errors.New("say what to mirror, as in --schema public or --table public.orders")

// feedOf returns the feed of a table, or "" if it is not chosen.
func (c *choice) feedOf(name tableName) (feed string, isNamed bool) {
	for _, t := range c.Tables {
		if t.tableName == name {
			return t.Feed, true
		}
	}
	if slices.Contains(c.Schemas, name.Schema) && !slices.Contains(c.Exclude, name) {
		return name.String(), false
	}
	return "", false
}

// ignoredOf returns the columns of a table that are left out, sorted.
func (c *choice) ignoredOf(name tableName) (columns []string) {
	for _, ignored := range c.Ignore {
		if ignored.tableName == name {
			columns = append(columns, ignored.Column)
		}
	}
	slices.Sort(columns)
	return columns
}

// chooser turns flags into a choice.
type chooser struct {
	db           *pgx.Conn
	stored, next choice
}

// readChoice makes the session's choice from the flags and the stored one.
func (s *session) readChoice(ctx context.Context, stored string) error {
	c := chooser{db: s.db}
	if stored != "" && json.Unmarshal([]byte(stored), &c.stored) != nil {
		return refusef("the stored choice of tables of the slot %s cannot be read: upgrade this command", s.Slot)
	}
	if len(s.Schemas)+len(s.Tables) == 0 {
		if c.next = c.stored; stored == "" {
			return ErrNoChoice
		}
	}
	c.next.DeadLetter, c.next.Names = cmp.Or(s.DeadLetter, c.next.DeadLetter), maps.Collect(maps.All(c.next.Names))
	for _, flag := range []struct {
		values []string
		add    func(context.Context, string) error
	}{{s.Schemas, c.addSchema}, {s.Tables, c.addTable}, {s.Exclude, c.exclude}, {s.Ignore, c.ignore}} {
		for _, value := range flag.values {
			if err := flag.add(ctx, value); err != nil {
				return err
			}
		}
	}
	text, err := json.Marshal(c.next, json.Deterministic(true))
	s.choice = &c.next
	s.choice.text, s.choice.isNew = string(text), string(text) != stored
	return err
}

func (c *chooser) addSchema(ctx context.Context, given string) error {
	parts, err := parseName(ctx, c.db, given)
	if err != nil {
		return err
	}
	var exists bool
	if err := c.db.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1)`, parts[0]).Scan(&exists); err != nil {
		return err
	}
	switch {
	case len(parts) > 1 || (!exists && !slices.Contains(c.stored.Schemas, parts[0])):
		return refusef("the database has no schema %.200q: put double quotes around a name that has capitals", given)
	case strings.HasPrefix(parts[0], "pg_") || parts[0] == "information_schema":
		return refusef("%s is one of PostgreSQL's own schemas, whose tables cannot be published", parts[0])
	}
	c.next.Schemas = append(c.next.Schemas, parts[0])
	return nil
}

func (c *chooser) addTable(ctx context.Context, spec string) error {
	given, feed := spec, ""
	if i := strings.LastIndex(spec, "="); i > strings.LastIndex(spec, `"`) { // An equals sign inside a quoted name is part of that.
		given, feed = spec[:i], spec[i+1:]
	}
	name, err := c.find(ctx, given)
	if err != nil {
		return err
	}
	chosen := chosenTable{name, cmp.Or(feed, name.String())}
	if err := api.CheckName("feed", chosen.Feed); err != nil {
		return refusef("%w; name the feed with --table '%s=FEED'", err, given)
	}
	if _, isNamed := c.next.feedOf(name); isNamed {
		return refusef("the table %s is named twice", name)
	}
	c.next.Tables = append(c.next.Tables, chosen)
	return nil
}

func (c *chooser) exclude(ctx context.Context, given string) error {
	name, err := c.find(ctx, given)
	if err == nil && !slices.Contains(c.next.Exclude, name) {
		c.next.Exclude = append(c.next.Exclude, name)
		c.next.Tables = slices.DeleteFunc(c.next.Tables, func(t chosenTable) bool { return t.tableName == name })
	}
	return err
}

func (c *chooser) ignore(ctx context.Context, spec string) error {
	parts, err := parseName(ctx, c.db, spec)
	if err != nil {
		return err
	}
	if len(parts) < 2 {
		return refusef("--ignore takes TABLE.COLUMN, not %.200q", spec)
	}
	name, err := c.find(ctx, quote(parts[:len(parts)-1]...))
	if err != nil {
		return err
	}
	if feed, _ := c.next.feedOf(name); feed == "" {
		return refusef("--ignore names the table %s, which no --table or --schema does", name)
	}
	if ignored := (ignoredColumn{name, parts[len(parts)-1]}); !slices.Contains(c.next.Ignore, ignored) {
		c.next.Ignore = append(c.next.Ignore, ignored)
	}
	return nil
}

// find returns the table that a name stands for, or stood for in the last run.
func (c *chooser) find(ctx context.Context, given string) (name tableName, err error) {
	name, wasFound := c.stored.Names[given]
	if !wasFound {
		name, err = findTable(ctx, c.db, given)
	}
	c.next.Names[given] = name
	return name, err
}

// findTable finds a table that is named as in SQL.
func findTable(ctx context.Context, db *pgx.Conn, given string) (name tableName, err error) {
	err = db.QueryRow(ctx, `
		SELECT n.nspname::text, c.relname::text FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.oid = to_regclass($1)`, given).Scan(&name.Schema, &name.Name)
	if errors.Is(err, pgx.ErrNoRows) || isLasting(err) {
		err = refusef(`the database has no table %.200q: name it as SCHEMA.TABLE, with double quotes around a part that has capitals`, given)
	}
	return name, err
}
