package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pglogrepl"

	"github.com/sealfeed/sealfeed/shared/api"
)

// applier turns the stream's messages into rows for the feeds.
type applier struct {
	*session
	followers []*follower
	byTable   map[uint32]*follower

	done          pglogrepl.LSN // every transaction that commits before this has been applied or skipped
	lastCommitEnd pglogrepl.LSN

	// Of the transaction that is arriving, or else the last one.
	inTransaction bool
	commit        commitID
	xid           uint32
	visible       bool // to other connections
	touched       []*follower
	buffered      int // bytes, in all the followers' buffers
}

func newApplier(s *session) *applier {
	a := &applier{session: s, byTable: map[uint32]*follower{}, done: s.slot.confirmed}
	for _, m := range s.mirrors {
		f := &follower{mirror: m, awaitsLast: m.stored.Last.LSN >= s.slot.confirmed}
		a.followers, a.byTable[m.table.oid] = append(a.followers, f), f
	}
	return a
}

func (a *applier) apply(ctx context.Context, message pglogrepl.Message) error {
	switch m := message.(type) {
	case *pglogrepl.BeginMessage:
		a.inTransaction, a.visible = true, false
		a.commit, a.xid = commitID{m.FinalLSN, m.CommitTime.UnixMicro()}, m.Xid
		return a.advance(m.FinalLSN)
	case *pglogrepl.RelationMessage:
		if f := a.byTable[m.RelationID]; f != nil {
			f.relation, f.layout = m, nil
		}
	case *pglogrepl.InsertMessage:
		return a.change(ctx, m.RelationID, func(f *follower) error { return a.update(ctx, f, nil, m.Tuple) })
	case *pglogrepl.UpdateMessage:
		return a.change(ctx, m.RelationID, func(f *follower) error { return a.update(ctx, f, m.OldTuple, m.NewTuple) })
	case *pglogrepl.DeleteMessage:
		return a.change(ctx, m.RelationID, func(f *follower) error { return a.delete(f, m.OldTuple) })
	case *pglogrepl.TruncateMessage:
		for _, oid := range m.RelationIDs {
			if err := a.change(ctx, oid, func(f *follower) error { return a.truncate(ctx, f) }); err != nil {
				return err
			}
		}
	case *pglogrepl.CommitMessage:
		return a.endTransaction(ctx, m.TransactionEndLSN)
	}
	return nil
}

// advance notes that no transaction is left before an LSN.
func (a *applier) advance(lsn pglogrepl.LSN) error {
	a.done = max(a.done, lsn)
	for _, f := range a.followers {
		if f.awaitsLast && f.stored.Last.LSN < a.done {
			return errDiverged(f)
		}
	}
	return nil
}

func errDiverged(f *follower) error {
	reason := "the slot replays other transactions than those that the feed " + f.feed.Name() + " has, so the database has been restored"
	return errGap(reason, f.mirror)
}

// change applies one change to a table, unless its feed has it already.
func (a *applier) change(ctx context.Context, oid uint32, do func(*follower) error) error {
	f := a.byTable[oid]
	if f == nil {
		return nil // The table has since left the publication.
	}
	p := &f.stored
	// A replay must be of the history that the feed has: it has the feed's last transaction, and no later one.
	stored := a.commit.LSN < p.LSN || (a.commit.LSN == p.LSN && p.Changes > 0)
	if a.commit == p.Last {
		f.awaitsLast = false
	} else if stored && a.commit.LSN >= max(p.Copied, p.Last.LSN) {
		return errDiverged(f)
	}
	if a.commit.LSN < p.LSN {
		return nil
	}
	if f.changes == 0 {
		a.touched = append(a.touched, f)
	}
	if a.commit.LSN == p.LSN && f.changes < p.Changes {
		f.changes++
		return nil
	}
	if f.layout == nil {
		if err := a.adoptRelation(ctx, f); err != nil {
			return err
		}
	}
	if err := do(f); err != nil {
		return err
	}
	f.changes++
	return a.spillIfFull(ctx)
}

// adoptRelation makes the layout of the columns that the stream has last described.
func (a *applier) adoptRelation(ctx context.Context, f *follower) (err error) {
	const inIdentity = 1
	var columns []tableColumn
	keyColumns := 0
	for _, c := range f.relation.Columns {
		columns = append(columns, tableColumn{c.Name, c.DataType})
		if c.Flags&inIdentity != 0 && slices.Contains(f.table.key, c.Name) {
			keyColumns++
		}
	}
	if keyColumns != len(f.table.key) {
		return errGap(fmt.Sprintf("the changes of %s at %s do not carry its key (%s)", f.table.name, a.commit.LSN, commas(f.table.key)), f.mirror)
	}
	if f.layout, err = a.newLayout(ctx, f.table, columns); err != nil {
		return err
	}
	a.noteColumns(f, f.layout.signature())
	return nil
}

// noteColumns tells the user of a change of columns. After any but an addition, a name in an earlier record may stand
// for another column, or for a value from before a conversion, so such records no longer fill in large columns.
func (a *applier) noteColumns(f *follower, now []string) {
	before, hash := f.next.Columns, f.next.ColumnsHash
	f.next.Columns, f.next.ColumnsHash = now, ""
	if len(before) > 0 {
		hash = hashColumns(before)
	}
	if hash == "" || hash == hashColumns(now) {
		return
	}
	var details string
	if change := describeChange(before, now); len(before) > 0 && change != "" {
		details = ": " + change
	}
	a.noticef("The columns of %s have changed%s. A row that is not updated keeps its old columns in the feed, until %s.",
		f.table.name, details, recopyFlags([]*mirror{f.mirror}))
	for n := range now {
		if hash == hashColumns(now[:n]) {
			return
		}
	}
	f.next.FillFrom = f.next.version(a.commit.LSN) + 1
}

// describeChange compares two results of [layout.signature].
func describeChange(before, now []string) string {
	name := func(column string) string { return column[:strings.LastIndexByte(column, ' ')] }
	has := func(columns []string, column string) bool {
		return slices.ContainsFunc(columns, func(other string) bool { return name(other) == name(column) })
	}
	var changes []string
	for _, column := range now {
		if !has(before, column) {
			changes = append(changes, name(column)+" was added")
		} else if !slices.Contains(before, column) {
			changes = append(changes, name(column)+" has another type")
		}
	}
	for _, column := range before {
		if !has(now, column) {
			changes = append(changes, name(column)+" was dropped")
		}
	}
	return commas(changes)
}

func texts(data *pglogrepl.TupleData) [][]byte {
	all := make([][]byte, len(data.Columns))
	for i, c := range data.Columns {
		all[i] = c.Data
	}
	return all
}

// update applies an insert or an update. PostgreSQL sends old only if the key may have changed, or the identity is FULL.
func (a *applier) update(ctx context.Context, f *follower, old, updated *pglogrepl.TupleData) error {
	t := tuple{texts: texts(updated)}
	var unchanged []int // the large columns that were left out
	for i, c := range updated.Columns {
		if c.DataType != pglogrepl.TupleDataTypeToast || f.layout.columns[i].ignored {
			continue
		}
		if old != nil && old.Columns[i].DataType == pglogrepl.TupleDataTypeText {
			t.texts[i] = old.Columns[i].Data
		} else {
			unchanged = append(unchanged, i)
		}
	}
	if err := a.checkKey(f, t.texts); err != nil {
		return err
	}
	exists := true
	if len(unchanged) > 0 {
		previous := t.texts
		if old != nil {
			previous = texts(old)
		}
		var err error
		if exists, err = a.fill(ctx, f, &t, unchanged, f.layout.keyOf(previous)); err != nil {
			return err
		}
	}
	if old != nil {
		if err := a.deleteIfMoved(f, old, t.texts); err != nil {
			return err
		}
	}
	if !exists {
		a.putTombstone(f, f.layout.keyOf(t.texts))
		return nil
	}
	r, err := f.layout.rowOf(t)
	if problem, ok := errors.AsType[*unstorableError](err); ok {
		f.next.FillFrom = f.next.version(a.commit.LSN) + 1
		return a.setAside(ctx, f.mirror, problem, f.next.version(a.commit.LSN), fmt.Sprint(a.commit, f.changes))
	}
	a.buffered += f.buffer.put(r)
	return nil
}

func (a *applier) checkKey(f *follower, texts [][]byte) error {
	if slices.ContainsFunc(f.layout.key, func(i int) bool { return texts[i] == nil }) {
		return errGap(fmt.Sprintf("a change of %s at %s does not carry its key (%s)", f.table.name, a.commit.LSN, commas(f.table.key)), f.mirror)
	}
	return nil
}

func (a *applier) deleteIfMoved(f *follower, old *pglogrepl.TupleData, updated [][]byte) error {
	if before := texts(old); a.checkKey(f, before) == nil && f.layout.keyOf(before) == f.layout.keyOf(updated) {
		return nil
	}
	return a.delete(f, old)
}

func (a *applier) delete(f *follower, old *pglogrepl.TupleData) error {
	before := texts(old)
	if err := a.checkKey(f, before); err != nil {
		return err
	}
	a.putTombstone(f, f.layout.keyOf(before))
	return nil
}

// putTombstone deletes a key. One that cannot be stored was never in the feed.
func (a *applier) putTombstone(f *follower, key string) {
	if storableKey(key) {
		a.buffered += f.buffer.put(row{key: key})
	}
}

// truncate deletes every key. Whatever the transaction has done to the table so far no longer matters.
func (a *applier) truncate(ctx context.Context, f *follower) error {
	a.buffered -= f.buffer.bytes
	f.buffer = rowBuffer{}
	if f.spilled {
		f.discard(ctx)
	} else if err := a.sealEarlier(ctx, f); err != nil {
		return err
	}
	for winner, err := range f.winners(ctx) {
		if err != nil {
			return err
		}
		if winner.Form != api.Tombstone {
			a.putTombstone(f, strings.Clone(winner.Key))
		}
		if err := a.spillIfFull(ctx); err != nil {
			return err
		}
	}
	return nil
}
