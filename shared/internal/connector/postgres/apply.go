package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/sealfeed/sealfeed/shared/api"
)

// applier turns the stream's messages into rows for the feeds.
type applier struct {
	*session
	followers []*follower
	byTable   map[uint32]*follower
	awaiting  []*follower // whose last stored transaction the slot must still replay
	described *follower   // by the last message, if that was a relation

	done          pglogrepl.LSN // every transaction that commits before this has been applied or skipped
	doneAt        time.Time     // when the database was in that state, as far as is known
	lastCommitEnd pglogrepl.LSN

	// Since the last checkpoint.
	xids []uint32
	date api.Date // of the commits, once one has needed it

	// Of the transaction that is arriving, or else the last one.
	inTransaction bool
	commit        commitID
	visible       bool // to other connections
	touched       []*follower
	buffered      int // bytes, in all the followers' buffers
}

func newApplier(s *session) *applier {
	a := &applier{session: s, byTable: map[uint32]*follower{}}
	if s.slot != nil {
		a.done = s.slot.confirmed
	}
	for _, m := range s.mirrors {
		if !m.isLive() || m.halted {
			continue
		}
		f := &follower{mirrored: m, oid: m.stored.Table}
		a.followers, a.byTable[f.oid] = append(a.followers, f), f
		if m.stored.Last.LSN >= a.done {
			a.awaiting = append(a.awaiting, f)
		}
	}
	return a
}

func (a *applier) apply(ctx context.Context, message pglogrepl.Message) error {
	described := a.described
	a.described = nil
	switch m := message.(type) {
	case *pglogrepl.TypeMessage:
		a.described = described
	case *pglogrepl.BeginMessage:
		a.inTransaction, a.visible = true, false
		a.commit, a.xids = commitID{m.FinalLSN, m.CommitTime.UnixMicro()}, append(a.xids, m.Xid)
		return a.advance(m.FinalLSN)
	case *pglogrepl.RelationMessage:
		if f := a.byTable[m.RelationID]; f != nil {
			f.relation, f.layout, a.described = m, nil, f
		} else if described != nil && described.next.Shape.Partitions != "" && a.commit.LSN >= described.stored.LSN {
			described.partitions = append(described.partitions, m.RelationID) // A partition is described right after its table.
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
	for _, f := range a.awaiting {
		if f.isLive() && !f.halted && f.stored.Last.LSN < a.done {
			return errDiverged(f)
		}
	}
	return nil
}

func errDiverged(f *follower) error {
	reason := "the slot replays other transactions than those that the feed " + f.feed.Name() + " has, so the database has been restored"
	return errGap(reason, &table{relation: &relation{SQLName: f.sqlName()}})
}

// sqlName names the feed's table in SQL, whether or not there is one.
func (m *mirrored) sqlName() string {
	if m.table != nil {
		return m.table.SQLName
	}
	return quote(m.name.Schema, m.name.Name)
}

// errUnfit means that a change is not of the table as its feed knows it.
var errUnfit = errors.New("has sent a change with other columns or another key")

// change applies one change to a table, unless its feed has it already.
func (a *applier) change(ctx context.Context, oid uint32, do func(*follower) error) error {
	f := a.byTable[oid]
	if f == nil || f.halted {
		return nil
	}
	p := &f.stored
	// A replay must be of the history that the feed has: it has the feed's last transaction, and no later one.
	stored := a.commit.LSN < p.LSN || (a.commit.LSN == p.LSN && p.Changes > 0)
	if a.commit == p.Last {
		a.awaiting = slices.DeleteFunc(a.awaiting, func(other *follower) bool { return other == f })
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
	err := a.adoptRelation(ctx, f)
	if err == nil {
		err = do(f)
	}
	if errors.Is(err, errUnfit) {
		a.halt(ctx, f, err.Error())
	} else if err != nil {
		return err
	}
	f.changes++
	return a.spillIfFull(ctx)
}

// adoptRelation makes the layout of the columns that the stream has last described, unless the follower has it.
func (a *applier) adoptRelation(ctx context.Context, f *follower) (err error) {
	if f.layout != nil {
		return nil
	}
	const inIdentity = 1
	var columns, stored []tableColumn
	keyColumns := 0
	for _, c := range f.relation.Columns {
		column := tableColumn{c.Name, c.DataType, c.TypeModifier}
		if columns = append(columns, column); !slices.Contains(f.next.Ignored, c.Name) {
			stored = append(stored, column)
		}
		if c.Flags&inIdentity != 0 && slices.Contains(f.next.Key, c.Name) {
			keyColumns++
		}
	}
	// The feed of an earlier release has no shape, and no schema that a row could break.
	if was := f.next.Shape.Layout; keyColumns != len(f.next.Key) || (was != "" && was != layoutDigest(stored)) {
		return errUnfit
	}
	if f.layout, err = newLayout(ctx, a.types, columns, f.next.Key, f.next.Ignored); err != nil {
		return err
	}
	return f.layout.watch(ctx, f.feed)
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
	if err := f.checkKey(t.texts); err != nil {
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
	r, problem := f.layout.rowOf(t)
	if problem != nil {
		f.next.FillFrom = f.next.version(a.commit.LSN) + 1
		return a.setAside(ctx, f.mirrored, problem, f.next.version(a.commit.LSN), fmt.Sprint(a.commit, f.changes))
	}
	a.buffered += f.buffer.put(r)
	return nil
}

func (f *follower) checkKey(texts [][]byte) error {
	if slices.ContainsFunc(f.layout.key, func(i int) bool { return texts[i] == nil }) {
		return errUnfit
	}
	return nil
}

func (a *applier) deleteIfMoved(f *follower, old *pglogrepl.TupleData, updated [][]byte) error {
	if before := texts(old); f.checkKey(before) == nil && f.layout.keyOf(before) == f.layout.keyOf(updated) {
		return nil
	}
	return a.delete(f, old)
}

func (a *applier) delete(f *follower, old *pglogrepl.TupleData) error {
	before := texts(old)
	if err := f.checkKey(before); err != nil {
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
	a.dropTransaction(ctx, f)
	if err := a.sealEarlier(ctx, f); err != nil {
		return err
	}
	for winner, err := range f.feed.Winners(ctx) {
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
