package postgres

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pglogrepl"

	"github.com/sealfeed/sealfeed/shared/api"
)

// database is what the checks need to know of the server, the database and the role.
type database struct {
	id        string // the cluster's system identifier, and the database's OID
	sqlName   string
	sqlRole   string
	walEnd    pglogrepl.LSN
	mayCreate bool
	freeSlots int
}

// preflight checks all that a run depends on, and changes nothing.
func (s *session) preflight(ctx context.Context) error {
	// The slot is read before the feeds, so that a runner which was still confirming cannot make a feed seem behind it.
	for _, step := range []func(context.Context) error{
		s.checkServer, s.findTables, s.claimSlot, s.readPublication, s.checkPublication, s.readFeeds, s.checkFeeds, s.checkRoomForCopy,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) checkServer(ctx context.Context) error {
	var version int
	var walLevel, oid string
	var standby, mayReplicate bool
	d := &s.database
	err := s.db.QueryRow(ctx, `
		SELECT current_setting('server_version_num')::int, current_setting('wal_level'), pg_is_in_recovery(),
			EXISTS (SELECT FROM pg_roles WHERE (rolname = session_user AND (rolsuper OR rolreplication))
				OR (rolname = 'rds_replication' AND pg_has_role(oid, 'USAGE'))),
			oid::text, quote_ident(datname), quote_ident(session_user), has_database_privilege(oid, 'CREATE')
		FROM pg_database WHERE datname = current_database()`).
		Scan(&version, &walLevel, &standby, &mayReplicate, &oid, &d.sqlName, &d.sqlRole, &d.mayCreate)
	switch {
	case err != nil:
		return err
	case version < 13_00_00:
		return refusef("the server is PostgreSQL %d, and 13 or later is needed", version/1_00_00)
	case standby:
		return refusef("the server is a standby: connect to the primary")
	case walLevel != "logical":
		return refusef("wal_level is %s: run ALTER SYSTEM SET wal_level = logical and restart PostgreSQL; "+
			"on RDS, set rds.logical_replication to 1 in the parameter group and reboot", walLevel)
	case !mayReplicate:
		return refusef("the role %s may not replicate: run ALTER ROLE %[1]s REPLICATION; on RDS, GRANT rds_replication TO %[1]s", d.sqlRole)
	}
	conn, err := s.connectForReplication(ctx)
	if err != nil {
		return err
	}
	defer hangUp(ctx, conn)
	system, err := pglogrepl.IdentifySystem(ctx, conn)
	d.id = system.SystemID + "/" + oid
	return err
}

// findTables makes a mirror for each table that the user named.
func (s *session) findTables(ctx context.Context) error {
	for i, spec := range s.Tables {
		name, feed := splitSpec(spec)
		oid, err := findTable(ctx, s.db, name)
		if err != nil {
			return err
		}
		t, err := describeTable(ctx, s.db, oid)
		if err != nil {
			return err
		}
		if feed == "" {
			feed = t.name
		}
		if err := s.checkNewMirror(t, feed); err != nil {
			return err
		}
		summary := &s.summaries[i]
		summary.Table, summary.Feed = t.name, feed
		s.mirrors = append(s.mirrors, &mirror{table: t, feed: s.server.Feed(feed), summary: summary, mostRecords: s.limits.commitRecords})
	}
	for _, name := range s.Recopy {
		m, err := s.findMirror(ctx, "--recopy", name)
		if err != nil {
			return err
		}
		m.needsCopy = true
	}
	return s.applyIgnore(ctx)
}

// splitSpec splits TABLE=FEED. An equals sign inside a quoted name is part of that.
func splitSpec(spec string) (name, feed string) {
	if i := strings.LastIndex(spec, "="); i > strings.LastIndex(spec, `"`) {
		return spec[:i], spec[i+1:]
	}
	return spec, ""
}

func (s *session) checkNewMirror(t *table, feed string) error {
	if err := api.CheckName("feed", feed); err != nil {
		return refusef("%w; name the feed with --table '%s=FEED'", err, t.sqlName)
	}
	if feed == s.DeadLetter {
		return refusef("%s cannot be both the feed of %s and the dead-letter feed", feed, t.name)
	}
	if !t.readable {
		return refusef("the role %s may not read %s: run GRANT SELECT ON %s TO %[1]s", s.database.sqlRole, t.name, t.sqlName)
	}
	for _, other := range s.mirrors {
		switch {
		case other.table.oid == t.oid:
			return refusef("the table %s is named twice", t.name)
		case other.feed.Name() == feed:
			return refusef("%s and %s both go to the feed %s: each table needs its own", other.table.name, t.name, feed)
		case slices.Contains(t.ancestors, other.table.oid) || slices.Contains(other.table.ancestors, t.oid):
			return refusef("one of %s and %s is a partition of the other: name only one of them", other.table.name, t.name)
		}
	}
	return nil
}

func (s *session) findMirror(ctx context.Context, flag, name string) (*mirror, error) {
	oid, err := findTable(ctx, s.db, name)
	if err != nil {
		return nil, err
	}
	for _, m := range s.mirrors {
		if m.table.oid == oid {
			return m, nil
		}
	}
	return nil, refusef("%s names the table %.200q, which no --table does", flag, name)
}

func (s *session) applyIgnore(ctx context.Context) error {
	for _, spec := range s.Ignore {
		var parts []string
		if err := s.db.QueryRow(ctx, `SELECT parse_ident($1)`, spec).Scan(&parts); err != nil {
			return err
		}
		if len(parts) < 2 {
			return refusef("--ignore takes TABLE.COLUMN, not %.200q", spec)
		}
		m, err := s.findMirror(ctx, "--ignore", quote(parts[:len(parts)-1]...))
		if err != nil {
			return err
		}
		t, column := m.table, parts[len(parts)-1]
		if slices.Contains(t.key, column) {
			return refusef("the column %s is in the key of %s, so it cannot be ignored", column, t.name)
		}
		t.ignored = slices.Compact(slices.Sorted(slices.Values(append(t.ignored, column))))
	}
	return nil
}

func (s *session) checkPublication(context.Context) error {
	role := s.database.sqlRole
	switch {
	case s.slot != nil && s.slot.lost:
		return refusef("PostgreSQL has removed WAL that the slot %s needs, so changes are lost: "+
			"run with --drop, and then again with %s", s.Slot, recopyFlags(s.mirrors))
	case s.slot != nil && s.publication == nil:
		return refusef("the slot %s has no publication of that name, so it cannot be read: if no other program uses the slot, "+
			"run with --drop, and then again with %s", s.Slot, recopyFlags(s.mirrors))
	case s.publication == nil && !s.database.mayCreate:
		return refusef("the role %s may not make a publication: run GRANT CREATE ON DATABASE %s TO %[1]s", role, s.database.sqlName)
	}
	for _, m := range s.mirrors {
		if s.publication.membership(m.table) == 0 && (!m.table.owned || (s.publication != nil && !s.publication.owned)) {
			create := ""
			if s.publication == nil {
				create = "CREATE PUBLICATION " + s.Slot + " WITH (publish_via_partition_root = true); "
			}
			return refusef(
				"to publish %s, the role %s must own it and the publication. Or have their owner run: %sALTER PUBLICATION %s ADD TABLE %s",
				m.table.name, role, create, s.Slot, m.table.only())
		}
	}
	if s.publication == nil {
		return nil
	}
	for _, published := range s.publication.members {
		if !slices.ContainsFunc(s.mirrors, func(m *mirror) bool { return m.table.oid == published.Table }) {
			return refusef("the slot %s also carries %s, whose feed would miss changes: add --table %[2]s, "+
				"or stop mirroring it with ALTER PUBLICATION %[1]s DROP TABLE %[2]s", s.Slot, published.SQLName)
		}
	}
	return nil
}

func (s *session) checkRoomForCopy(context.Context) error {
	if len(s.needingCopy()) > 0 && s.database.freeSlots < 1 {
		return refusef("PostgreSQL has no free replication slot, and a copy needs one: " +
			"drop one that is not used, or raise max_replication_slots and restart the server")
	}
	return nil
}

func (s *session) needingCopy() []*mirror {
	return slices.DeleteFunc(slices.Clone(s.mirrors), func(m *mirror) bool { return !m.needsCopy })
}

func recopyFlags(mirrors []*mirror) string {
	var flags []string
	for _, m := range mirrors {
		flags = append(flags, "--recopy "+m.table.sqlName)
	}
	return strings.Join(flags, " ")
}
