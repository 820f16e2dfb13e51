package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/sealfeed/sealfeed/shared/api"
)

// matching is what a session's first match has that the later ones lack.
type matching struct {
	isFirst bool
	recopy  map[string]bool // by feed
}

// match gives each feed the table that has its name in the last survey, and each new table a feed. It notes which feeds the
// catalog has outdated, and which tables cannot be mirrored. It changes nothing outside the session.
func (s *session) match(ctx context.Context, how matching) error {
	byFeed := map[string]*mirrored{}
	for _, m := range s.mirrors {
		byFeed[m.feed.Name()], m.table = m, nil
	}
	var names []string
	for _, t := range s.survey.tables {
		if byFeed[t.feed] == nil && t.problem == nil {
			names = append(names, t.feed)
		}
	}
	opened, err := s.openAll(ctx, names)
	if err != nil {
		return err
	}
	var unchecked []*mirrored
	if how.isFirst {
		unchecked = slices.Clone(s.mirrors)
	}
	for _, t := range s.survey.tables {
		m, isNew := byFeed[t.feed], false
		if m == nil && t.problem == nil {
			m, opened, isNew = opened[0], opened[1:], true
			t.problem = s.checkFeed(m, t, how.recopy[t.feed])
		}
		if m != nil && m.table == nil && (!isNew || t.problem == nil) {
			m.bind(t, how.recopy[t.feed])
		}
		if isNew && m.table != nil {
			s.mirrors, unchecked = append(s.mirrors, m), append(unchecked, m)
		}
		if err := s.checkChosen(t, m, how); err != nil {
			return err
		}
	}
	if err := s.admit(ctx, unchecked, how); err != nil {
		return err
	}
	s.noteProblems()
	return s.findOutdated()
}

// bind gives a feed its table, unless it is another table's, or that would expose an ignored column.
func (m *mirrored) bind(t *table, recopy bool) {
	if m.name != t.tableName && m.name != (tableName{}) && !t.isNamed {
		t.problem = refusef("%s and %s both go to the feed %s: name another with --table '%[2]s=FEED'", m.name, t.SQLName, t.feed)
		return
	}
	if m.table = t; m.job != nil {
		return
	}
	m.name = t.tableName
	if m.stored.Format == 1 { // Its membership tells whether that is right.
		m.stored.Table, m.next.Table = t.OID, t.OID
	}
	if recopy {
		m.stored.Hidden, m.next.Hidden = nil, nil
	}
	t.problem = cmp.Or(t.problem, m.checkHidden(t))
}

// checkHidden refuses a table in which an ignored column has been renamed.
func (m *mirrored) checkHidden(t *table) error {
	for _, c := range t.Columns {
		if t.OID == m.stored.Table && slices.Contains(m.stored.Hidden, c.Number) && !slices.Contains(t.ignored, c.Name) &&
			slices.Equal(t.ignored, m.stored.Ignored) {
			return refusef("an ignored column of %s is now called %s: run with --ignore %s.%s, or with --recopy %[3]s to mirror it",
				t, c.Name, t.SQLName, quote(c.Name))
		}
	}
	return nil
}

// checkFeed refuses a feed that a table cannot start to fill.
func (s *session) checkFeed(m *mirrored, t *table, recopy bool) error {
	switch f := m.feed.Info; {
	case !m.feed.Exists():
	case !f.Keyed:
		return refusef("the feed %s is not keyed: name another with --table %s=FEED", f.Name, t.SQLName)
	case !f.RequireVersion:
		return refusef("the feed %s takes records with no version: run `sealfeed feed update %[1]s --require-version`", f.Name)
	case recopy:
	case f.Source.Revision == 0 && f.Records > 0:
		return errGap(fmt.Sprintf("the feed %s already has records, and a copy would delete the keys that %s lacks", f.Name, t), t)
	case f.Source.Revision > 0 && m.stored.Slot != s.Slot:
		return errGap(fmt.Sprintf("the feed %s is filled from %s, and not through the slot %s", f.Name, f.Source.Name, s.Slot), t)
	}
	return nil
}

// checkChosen refuses a new choice of tables for any fault of one. A fault that appears later only leaves that table out.
func (s *session) checkChosen(t *table, m *mirrored, how matching) error {
	if !how.isFirst || !s.choice.isNew {
		return nil
	}
	isKnown := slices.ContainsFunc(s.source.Last.Problems, func(p api.SourceProblem) bool { return p.Feed == t.feed })
	if err := cmp.Or(t.problem, t.omission); err != nil && (t.isNamed || !isKnown) {
		return err
	}
	for _, name := range t.ignored { // One that was ignored before may have been dropped since.
		exists := slices.ContainsFunc(t.Columns, func(c catalogColumn) bool { return c.Name == name })
		if !exists && m != nil && !slices.Contains(m.stored.Ignored, name) {
			return refusef("--ignore names the column %q, which %s does not have", name, t)
		}
	}
	return nil
}

// admit decides whether feeds that are new to the session can go on from their positions.
func (s *session) admit(ctx context.Context, mirrors []*mirrored, how matching) error {
	if len(mirrors) == 0 {
		return nil
	}
	walEnd, err := s.walEnd(ctx)
	if err != nil {
		return err
	}
	var reason string
	var broken []*table
	for _, m := range mirrors {
		gap := s.gap(m, walEnd)
		if gap != "" && m.isUsable() && !how.recopy[m.feed.Name()] {
			reason, broken = cmp.Or(reason, gap), append(broken, m.table)
		}
		if m.halted = gap != "" || how.recopy[m.feed.Name()]; m.halted || !s.source.Covers(m.feed) {
			s.openGap() // It may have a part of a point that was never finished.
		}
	}
	if len(broken) > 0 {
		return errGap(reason, broken...)
	}
	for _, m := range mirrors {
		s.source.Pass(m.feed.Info.AsOf)
		if m.summary = new(Summary); m.table != nil {
			m.summary = s.summaryOf(m.feed.Name())
			m.summary.Table = m.name.String()
		}
	}
	return nil
}

// gap says why a feed cannot go on from its position, or returns "".
func (s *session) gap(m *mirrored, walEnd pglogrepl.LSN) string {
	feed, p := m.feed.Name(), m.stored
	wasFilled := s.source.Last.Revision == 0 || slices.ContainsFunc(s.source.Last.Feeds, func(f api.SourceFeed) bool { return f.Name == feed })
	switch {
	case p.Format == 0 && wasFilled && m.table != nil && s.slot != nil && s.survey.Publication.membership(m.table.OID) != 0:
		return fmt.Sprintf("the slot %s already carries %s, but the feed %s has no position in it: it is new, or was deleted or made again",
			s.Slot, m.name, feed)
	case p.Format == 0 || (p.Copying && (p.Database == s.database.id || m.feed.Info.Records == 0)):
		return ""
	case p.Database != s.database.id || p.LSN > walEnd:
		return fmt.Sprintf("this is not the database that filled the feed %s, or it has been restored or upgraded since", feed)
	case s.slot == nil:
		return fmt.Sprintf("the slot %s is gone, so the feed %s lacks any changes since %s", s.Slot, feed, p.LSN)
	case s.slot.confirmed > p.LSN:
		return fmt.Sprintf("the feed %s is at %s, behind the slot %s at %s, so it lacks the changes between; it may have been restored",
			feed, p.LSN, s.Slot, s.slot.confirmed)
	case m.table == nil:
		return ""
	case p.Name != m.name && p.Table != m.table.OID:
		return fmt.Sprintf("the feed %s was filled from another table, %s", feed, p.Name)
	case !slices.Equal(p.Ignored, m.table.ignored):
		return fmt.Sprintf("the feed %s was filled ignoring the columns (%s), but this run ignores (%s)",
			feed, commas(p.Ignored), commas(m.table.ignored))
	}
	return s.unpublished(m)
}

// unpublished says so if someone has taken a live feed's table out of the publication, even for a while.
func (s *session) unpublished(m *mirrored) string {
	if t := m.table; t != nil && t.OID == m.stored.Table && s.survey.Publication.membership(t.OID) != m.stored.Membership {
		return fmt.Sprintf("the feed %s was filled from another table, or %s has been dropped or unpublished since", m.feed.Name(), t)
	}
	return ""
}

func errGap(reason string, broken ...*table) error {
	var flags []string
	for _, t := range broken {
		flags = append(flags, "--recopy "+t.SQLName)
	}
	if len(flags) > 5 {
		flags = []string{"--recopy '*'"}
	}
	return refusef("%s. To make the feed equal to the table and go on from there, run once with %s", reason, strings.Join(flags, " "))
}

// findOutdated compares each live feed's table with what its position remembers.
func (s *session) findOutdated() error {
	for _, m := range s.mirrors {
		switch {
		case !m.isLive() || m.outdated || m.halted:
		case m.table == nil:
			s.outdate(m)
			s.noticef("%s has been dropped or renamed. Its feed %s stays as it is.", m.name, m.feed.Name())
		case m.table.problem != nil:
			s.outdate(m)
		case s.unpublished(m) != "":
			return errGap(s.unpublished(m), m.table)
		default:
			now := m.table.shape(s.survey.Publication)
			if change := m.table.changeSince(m.next, now); change != "" {
				s.outdate(m)
				s.noticef("%s %s, so it will be copied again.", m.name, change)
			} else {
				m.next.Shape = now
			}
		}
		if m.isLive() && m.halted && !m.outdated {
			s.outdate(m)
		}
		if !m.isLive() && m.isUsable() {
			s.openGap()
		}
	}
	return nil
}

// outdate notes that a feed differs from its table since some time before the last survey.
func (s *session) outdate(m *mirrored) {
	m.outdated, m.outdatedAt, m.outdatedSince = true, s.survey.Flushed, time.Now()
	s.horizon = max(s.horizon, s.survey.Flushed)
	s.openGap()
}

// noteProblems lists the tables that are not mirrored in full, and tells the user of those that are new.
func (s *session) noteProblems() {
	before := s.problems
	s.problems = nil
	for _, t := range s.survey.tables {
		err := errors.Join(t.problem, t.omission)
		if err == nil {
			continue
		}
		problem := api.SourceProblem{Feed: t.feed, Since: s.survey.Time, Detail: err.Error()}
		isSame := func(other api.SourceProblem) bool { return other.Detail == problem.Detail }
		if i := slices.IndexFunc(s.source.Last.Problems, isSame); i >= 0 {
			problem.Since = s.source.Last.Problems[i].Since
		}
		if !slices.ContainsFunc(before, isSame) {
			s.noticef("Not mirrored: %v.", err)
		}
		s.problems = append(s.problems, problem)
	}
}
