package postgres

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
)

// table is a chosen table, as one survey found it.
type table struct {
	*relation
	feed    string
	isNamed bool // by --table
	key     []string
	ignored []string // sorted

	problem  error // why it cannot be mirrored
	omission error // which rows of it no feed has, though it is mirrored
}

// only names the table in SQL, without any tables that inherit from it.
func (r *relation) only() string {
	if r.Kind == "p" {
		return r.SQLName
	}
	return "ONLY " + r.SQLName
}

// stored returns the columns that its feed has.
func (t *table) stored() (columns []tableColumn) {
	for _, c := range t.Columns {
		if !c.Generated && !slices.Contains(t.ignored, c.Name) {
			columns = append(columns, c.tableColumn)
		}
	}
	return columns
}

func (r *relation) generated() (names []string) {
	for _, c := range r.Columns {
		if c.Generated {
			names = append(names, c.Name)
		}
	}
	return names
}

// partitions returns those of a partitioned table, at any depth.
func (r *relation) partitions() (all []*relation) {
	for _, child := range r.children {
		if child.IsPartition {
			all = append(append(all, child), child.partitions()...)
		}
	}
	return all
}

func (r *relation) index(is func(index) bool) index {
	if i := slices.IndexFunc(r.Indexes, is); i >= 0 {
		return r.Indexes[i]
	}
	return index{}
}

func (r *relation) primaryKey() index    { return r.index(func(i index) bool { return i.Primary }) }
func (r *relation) identityIndex() index { return r.index(func(i index) bool { return i.Identity }) }

// keyIndex returns the index whose columns are the key of the table's feed.
func (r *relation) keyIndex() index {
	if primary := r.primaryKey(); primary.Primary {
		return primary
	}
	return r.identityIndex()
}

// identityColumns returns those whose old values an update or a delete carries.
func (r *relation) identityColumns() (names []string) {
	switch r.Identity {
	case "d":
		return r.primaryKey().Columns
	case "i":
		return r.identityIndex().Columns
	case "f":
		for _, c := range r.Columns {
			names = append(names, c.Name)
		}
	}
	return names
}

// chooseTables returns the chosen tables of a survey, each with what is wrong with it.
func (s *session) chooseTables(found *survey) (tables []*table) {
	for _, r := range found.Relations {
		feed, isNamed := s.choice.feedOf(r.tableName)
		if feed == "" || (!isNamed && r.parent != nil) { // A partition goes with its table.
			continue
		}
		t := &table{relation: r, feed: feed, isNamed: isNamed, key: r.keyIndex().Columns, ignored: s.choice.ignoredOf(r.tableName)}
		tables = append(tables, t)
	}
	place := func(t *table) uint { // The -1 of a table that no flag names comes last.
		return uint(slices.IndexFunc(s.choice.Tables, func(c chosenTable) bool { return c.tableName == t.tableName }))
	}
	slices.SortStableFunc(tables, func(a, b *table) int { return cmp.Compare(place(a), place(b)) })

	byFeed, usable := map[string]*table{}, map[*relation]bool{}
	for _, t := range tables {
		t.problem = cmp.Or(s.checkKind(t), s.checkKey(t), s.checkRights(t, found.Publication), s.checkFeedName(t, byFeed[t.feed]))
		byFeed[t.feed], usable[t.relation] = cmp.Or(byFeed[t.feed], t), t.problem == nil
	}
	for _, t := range tables {
		for _, child := range t.children {
			if !child.IsPartition && !usable[child] {
				t.omission = refusef("%s inherits from %s, whose feed would lack those rows: mirror it too, with --table %s",
					child, t, child.SQLName)
			}
		}
	}
	return tables
}

func (s *session) checkKind(t *table) error {
	switch {
	case t.Kind != "r" && t.Kind != "p":
		return refusef("%s is not a table: PostgreSQL publishes only tables, not views or foreign tables", t)
	case !t.Logged:
		return refusef("%s is unlogged, so its changes are not in the WAL: run ALTER TABLE %s SET LOGGED", t, t.SQLName)
	}
	for above := t.parent; above != nil; above = above.parent {
		if feed, _ := s.choice.feedOf(above.tableName); feed != "" {
			return refusef("%s is a partition of %s: mirror only one of them", t, above)
		}
	}
	return nil
}

// checkKey refuses a table whose changes cannot be followed by key. Publishing one that has no replica identity would make the
// application's own updates fail, so this is checked before anything is published.
func (s *session) checkKey(t *table) error {
	inKey := func(name string) bool { return slices.Contains(t.key, name) }
	switch {
	case len(t.key) == 0:
		return refusef("%s has no primary key: add one, name a unique index with ALTER TABLE %s REPLICA IDENTITY USING INDEX, "+
			"or leave it out with --exclude %[2]s", t, t.SQLName)
	case t.primaryKey().Deferrable:
		return refusef("the primary key of %s is deferrable, so two rows can have one key during a transaction: make it NOT DEFERRABLE", t)
	case slices.ContainsFunc(t.generated(), inKey):
		return refusef("the key of %s has a generated column, which PostgreSQL does not stream: key the table by ordinary columns", t)
	case slices.ContainsFunc(t.ignored, inKey):
		return refusef("a column in the key of %s (%s) cannot be ignored", t, commas(t.key))
	}
	for _, r := range append([]*relation{t.relation}, t.partitions()...) {
		if r == t.relation || r.Kind != "p" {
			if err := s.checkIdentity(r, t.key); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *session) checkIdentity(r *relation, key []string) error {
	identity, cure := r.identityColumns(), "DEFAULT"
	if len(r.primaryKey().Columns) == 0 {
		cure = "USING INDEX with a unique index on the key"
	}
	generated := slices.DeleteFunc(r.generated(), func(name string) bool { return !slices.Contains(identity, name) })
	switch {
	case !r.Logged:
		return refusef("the partition %s is unlogged or foreign, so its changes are not in the WAL: detach it, or make it logged", r.SQLName)
	case slices.ContainsFunc(key, func(name string) bool { return !slices.Contains(identity, name) }):
		return refusef("the replica identity of %s does not cover its key (%s): run ALTER TABLE %[1]s REPLICA IDENTITY %[3]s",
			r.SQLName, commas(key), cure)
	case len(generated) > 0 && s.database.version >= 18:
		return refusef("the replica identity of %s has the generated column %s, so PostgreSQL refuses its updates and deletes "+
			"while it is published: run ALTER TABLE %[1]s REPLICA IDENTITY %[3]s", r.SQLName, generated[0], cure)
	}
	return nil
}

func (s *session) checkRights(t *table, p *publication) error {
	role := s.database.sqlRole
	switch {
	case t.Filtered:
		return refusef("row-level security would hide rows of %s from the copy: connect as a role with BYPASSRLS", t)
	case !t.Readable:
		return refusef("the role %s may not read %s: run GRANT SELECT ON %s TO %[1]s", role, t, t.SQLName)
	case s.database.onlyReads || p.membership(t.OID) != 0 || (t.Owned && (p == nil || p.Owned)):
		return nil
	}
	cure := fmt.Sprintf("ALTER PUBLICATION %s ADD TABLE %s", s.Slot, t.only())
	if p == nil {
		cure = fmt.Sprintf("CREATE PUBLICATION %s WITH (publish_via_partition_root = true); %s", s.Slot, cure)
	}
	if p == nil && !s.database.mayCreate {
		return refusef("the role %s may not make a publication: run GRANT CREATE ON DATABASE %s TO %[1]s. Or have the owner of %[3]s run: %s",
			role, s.database.sqlName, t, cure)
	}
	return refusef("to publish %s, the role %s must own it and the publication. Or have their owner run: %s", t, role, cure)
}

// checkFeedName is given the table, if any, that has the same feed and comes first.
func (s *session) checkFeedName(t, rival *table) error {
	switch err := api.CheckName("feed", t.feed); {
	case err != nil:
		return refusef("%w; name the feed with --table '%s=FEED'", err, t.SQLName)
	case t.feed == s.choice.DeadLetter:
		return refusef("%s cannot be both the feed of %s and the dead-letter feed", t.feed, t)
	case rival != nil:
		return refusef("%s and %s both go to the feed %s: each table needs its own", rival.SQLName, t.SQLName, t.feed)
	}
	return nil
}
