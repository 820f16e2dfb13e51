package postgres

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pglogrepl"

	"github.com/sealfeed/sealfeed/shared/internal/connector/mirror"
)

// database is what the checks need to know of the server, the database and the role.
type database struct {
	id        string // the cluster's system identifier, and the database's OID
	version   int    // the major one
	sqlName   string
	sqlRole   string
	mayCreate bool
	onlyReads bool // the session will publish nothing
}

// preflight checks all that a run depends on, and changes nothing.
func (s *session) preflight(ctx context.Context) error {
	// The slot is read before the feeds, so that a runner which was still confirming cannot make a feed seem behind it.
	for _, step := range []func(context.Context) error{
		s.describeDatabase, s.checkServer, s.claimSlot, s.readSource, s.readMembers, s.checkTables, s.checkPublication, s.checkRoomForCopy,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) describeDatabase(ctx context.Context) error {
	d := &s.database
	err := s.db.QueryRow(ctx, `
		SELECT current_setting('server_version_num')::int / 10000, (SELECT system_identifier FROM pg_control_system()) || '/' || oid,
			quote_ident(datname), quote_ident(session_user), has_database_privilege(oid, 'CREATE')
		FROM pg_database WHERE datname = current_database()`).Scan(&d.version, &d.id, &d.sqlName, &d.sqlRole, &d.mayCreate)
	if err == nil && d.version < 13 {
		return refusef("the server is PostgreSQL %d, and 13 or later is needed", d.version)
	}
	return err
}

func (s *session) checkServer(ctx context.Context) error {
	var walLevel, standbys string
	var standby, mayReplicate bool
	err := s.db.QueryRow(ctx, `
		SELECT current_setting('wal_level'), current_setting('synchronous_standby_names'), pg_is_in_recovery(),
			EXISTS (SELECT FROM pg_roles WHERE (rolname = session_user AND (rolsuper OR rolreplication))
				OR (rolname = 'rds_replication' AND pg_has_role(oid, 'USAGE')))`).Scan(&walLevel, &standbys, &standby, &mayReplicate)
	switch role := s.database.sqlRole; {
	case err != nil:
		return err
	case standby:
		return refusef("the server is a standby: connect to the primary")
	case walLevel != "logical":
		return refusef("wal_level is %s: run ALTER SYSTEM SET wal_level = logical and restart PostgreSQL; "+
			"on RDS, set rds.logical_replication to 1 in the parameter group and reboot", walLevel)
	case !mayReplicate:
		return refusef("the role %s may not replicate: run ALTER ROLE %[1]s REPLICATION; on RDS, GRANT rds_replication TO %[1]s", role)
	case namesStandby(standbys, s.config.RuntimeParams["application_name"]):
		return refusef("synchronous_standby_names is %q, so PostgreSQL could choose this connector as a standby, and make the "+
			"application's commits wait for it: list the real standbys there by name", standbys)
	}
	return nil
}

var standbyName = regexp.MustCompile(`"(?:[^"]|"")*"|[^\s,()]+`)

// namesStandby reports whether a value of synchronous_standby_names, such as ANY 1 (a, "b c"), takes in an application.
func namesStandby(setting, application string) bool {
	return slices.ContainsFunc(standbyName.FindAllString(setting, -1), func(name string) bool {
		name = strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(name, `"`), `"`), `""`, `"`)
		return name == "*" || strings.EqualFold(name, application)
	})
}

// openSource reads the source of this database and slot.
func (s *session) openSource(ctx context.Context) (err error) {
	sum := sha256.Sum256([]byte(s.database.id))
	s.source, err = mirror.OpenSource(ctx, s.server, fmt.Sprintf("postgres-%x-%s", sum[:8], s.Slot))
	return err
}

func (s *session) readSource(ctx context.Context) error {
	if err := s.openSource(ctx); err != nil {
		return err
	}
	if s.source.Last.InGap || s.source.Last.Point == "" {
		s.openGap()
	}
	return s.readChoice(ctx, s.source.Last.Config)
}

// members opens the feeds of the source's last report, but for those that have been deleted or taken over since.
func (s *session) members(ctx context.Context) ([]*mirrored, error) {
	var names []string
	for _, f := range s.source.Last.Feeds {
		names = append(names, f.Name)
	}
	opened, err := s.openAll(ctx, names)
	return slices.DeleteFunc(opened, func(m *mirrored) bool { return m.feed.Info.Source.ID != s.source.ID }), err
}

func (s *session) openAll(ctx context.Context, feeds []string) ([]*mirrored, error) {
	opened, places := make([]*mirrored, len(feeds)), make([]int, len(feeds))
	for i := range places {
		places[i] = i
	}
	err := mirror.Each(places, func(i int) (err error) {
		opened[i], err = s.openMirrored(ctx, feeds[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	return opened, nil
}

func (s *session) readMembers(ctx context.Context) error {
	members, err := s.members(ctx)
	for _, m := range members {
		isItsFeed := func(t chosenTable) bool { return t.Feed == m.feed.Name() }
		if feed, _ := s.choice.feedOf(m.name); feed == m.feed.Name() || slices.ContainsFunc(s.choice.Tables, isItsFeed) {
			s.mirrors = append(s.mirrors, m)
		} else {
			s.released = append(s.released, m)
		}
	}
	return err
}

func (s *session) checkTables(ctx context.Context) (err error) {
	if s.survey, err = s.takeSurvey(ctx, s.db); err != nil {
		return err
	}
	switch {
	case s.slot != nil && s.slot.lost:
		return refusef("PostgreSQL has removed WAL that the slot %s needs, so changes are lost: "+
			"run with --drop, and then again with --recopy '*'", s.Slot)
	case s.slot != nil && s.survey.Publication == nil:
		return refusef("the slot %s has no publication of that name, so it cannot be read: if no other program uses the slot, "+
			"run with --drop, and then again with --recopy '*'", s.Slot)
	}
	recopy, err := s.findRecopies(ctx)
	if err != nil {
		return err
	}
	if err := s.match(ctx, matching{isFirst: true, recopy: recopy}); err != nil {
		return err
	}
	if s.inGap { // A table may have been dropped while its feed was behind.
		s.horizon = s.survey.Flushed
	}
	return nil
}

// findRecopies returns the feeds of the tables that the user wants copied again.
func (s *session) findRecopies(ctx context.Context) (map[string]bool, error) {
	feeds := map[string]bool{}
	for _, given := range s.Recopy {
		if given == "*" {
			for _, t := range s.survey.tables {
				feeds[t.feed] = true
			}
			continue
		}
		name, err := findTable(ctx, s.db, given)
		if err != nil {
			return nil, err
		}
		feed, _ := s.choice.feedOf(name)
		if feeds[feed] = true; feed == "" {
			return nil, refusef("--recopy names the table %.200q, which no --table or --schema does", given)
		}
	}
	return feeds, nil
}

// checkPublication refuses a new choice that has lost a table by mistake.
func (s *session) checkPublication(context.Context) error {
	if s.survey.Publication == nil && !s.database.mayCreate {
		return refusef("the role %s may not make a publication: run GRANT CREATE ON DATABASE %s TO %[1]s", s.database.sqlRole, s.database.sqlName)
	}
	for _, published := range s.survey.Publication.members() {
		feed, _ := s.choice.feedOf(published.tableName)
		wasRenamed := slices.ContainsFunc(s.mirrors, func(m *mirrored) bool { return m.stored.Table == published.Table })
		if s.choice.isNew && feed == "" && !wasRenamed && !slices.Contains(s.choice.Exclude, published.tableName) {
			return refusef("the slot %s also carries %s, whose feed would miss changes: add --table %[2]s, "+
				"or stop mirroring it with --exclude %[2]s or ALTER PUBLICATION %[1]s DROP TABLE %[2]s", s.Slot, published.SQLName)
		}
	}
	return nil
}

func (s *session) checkRoomForCopy(ctx context.Context) error {
	if !slices.ContainsFunc(s.mirrors, func(m *mirrored) bool { return m.isUsable() && (!m.isLive() || m.outdated) }) {
		return nil
	}
	var free int
	err := s.db.QueryRow(ctx, `
		SELECT current_setting('max_replication_slots')::int - (SELECT count(*) FROM pg_replication_slots WHERE NOT temporary)`).Scan(&free)
	if err == nil && free < 1 {
		return refusef("PostgreSQL has no free replication slot, and a copy needs one: " +
			"drop one that is not used, or raise max_replication_slots and restart the server")
	}
	return err
}

// walEnd returns an LSN that is after all that the database has written.
func (s *session) walEnd(ctx context.Context) (lsn pglogrepl.LSN, err error) {
	err = s.db.QueryRow(ctx, `SELECT pg_current_wal_insert_lsn()::text`).Scan(&lsn)
	return lsn, err
}
