package cli_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/connector/backup"
)

// kin returns a feed with its forks and its restored copies. A restore may have parted those, so erasures are made in each.
func (m *mix) kin(f *feed) []*feed {
	return slices.DeleteFunc(slices.Clone(m.feeds), func(other *feed) bool { return other.heritage != f.heritage })
}

func (f *feed) forget(key string) {
	delete(f.rows, key)
	for _, rows := range f.history {
		delete(rows, key)
	}
}

func (m *mix) erase(f *feed) bool {
	m.mayLeavePending(f)
	m.eraseKey(f, pick(m, keys))
	return true
}

func (m *mix) eraseKey(f *feed, key string) {
	f.heritage.erasedAt[key], f.heritage.suppressed[key] = m.now, true
	for _, member := range m.kin(f) {
		m.must("erase", member.name, key, "--yes")
		member.forget(key)
	}
}

func (m *mix) allow(f *feed) bool {
	if len(f.heritage.suppressed) == 0 {
		return false
	}
	key := pick(m, slices.Sorted(maps.Keys(f.heritage.suppressed)))
	delete(f.heritage.suppressed, key)
	for _, member := range m.kin(f) {
		m.must("erase", member.name, key, "--allow")
	}
	return true
}

// modelBackup is the feeds as they were when a backup was taken, by name.
type modelBackup struct {
	step  int
	feeds map[string]*feed
}

// backupLine is one feed of one backup, as backup, backup --list and restore print it.
type backupLine struct {
	Backup   int
	Feed, ID string
}

func (m *mix) place() string { return filepath.Join(m.dir, "backups") }

func (m *mix) backUp(f *feed) bool {
	m.mayLeavePending(f)
	if m.oneIn(2) {
		m.takeBackup(f.name)
	} else {
		m.takeBackup()
	}
	return true
}

func (m *mix) takeBackup(only ...string) {
	number := printed[backupLine](m, m.must(append([]string{"backup", m.place()}, only...)...))[0].Backup
	m.check()
	taken := modelBackup{m.now, map[string]*feed{}}
	for _, f := range m.feeds {
		if len(only) == 0 || slices.Contains(only, f.name) {
			taken.feeds[f.name] = f.clone()
		}
	}
	m.backups[number] = taken
}

// damageBackup spoils a file that the next backup would reuse.
func (m *mix) damageBackup(f *feed) bool {
	m.takeBackup(f.name)
	place, err := backup.Open(m.Context(), m.place())
	m.ok(err)
	newest, _, err := backup.Choose(m.Context(), place, 0, []string{f.name})
	m.ok(err)
	if len(newest[0].Segments) == 0 {
		return false
	}
	path := place.Path("segments/" + pick(m, newest[0].Segments).SHA256)
	data, err := os.ReadFile(path)
	m.ok(err)
	data[len(data)/2] ^= 1
	m.ok(os.WriteFile(path, data, 0o600))
	m.takeBackup(f.name)
	m.must("backup", "--verify", m.place())
	return true
}

// listed returns the backups that the place has of the model's feeds.
func (m *mix) listed() []backupLine {
	if len(m.backups) == 0 {
		return nil
	}
	all := ask[backupLine](m, "backup", "--list", m.place())
	return slices.DeleteFunc(all, func(line backupLine) bool { return !slices.Contains(names, line.Feed) })
}

// prune must leave the last backup of every feed that has ever had one.
func (m *mix) prune(*feed) bool {
	last := map[string]backupLine{}
	for _, line := range m.listed() {
		last[line.ID] = line
	}
	if len(last) == 0 {
		return false
	}
	m.must("backup", "--prune", "--keep", "1", m.place())
	left := m.listed()
	for _, line := range last {
		if !slices.Contains(left, line) {
			m.Fatalf("the prune dropped %+v, which was that feed's last", line)
		}
	}
	return true
}

// takeRestored adds a feed of a backup to the model, less what has been erased since.
func (m *mix) takeRestored(line backupLine, as string) *feed {
	from := m.backups[line.Backup]
	f := from.feeds[line.Feed].clone()
	for key, step := range f.heritage.erasedAt {
		if step > from.step {
			f.forget(key)
		}
	}
	f.name, f.parent, f.old, f.output = as, "", 0, nil
	if f.retention == byAge {
		f.mayLose = f.floor // Ages count from the restore.
	}
	m.feeds = append(m.feeds, f)
	m.must("maintain", as)
	return f
}

func (m *mix) restoreOne(*feed) bool {
	lines := m.listed()
	if len(lines) == 0 {
		return false
	}
	line := pick(m, lines)
	args, as := []string{"restore", m.place(), line.Feed, "--backup", fmt.Sprint(line.Backup)}, line.Feed
	if m.oneIn(2) {
		as = pick(m, names)
		args = append(args, "--as", as)
	}
	m.vacate(as)
	m.must(args...)
	m.takeRestored(line, as)
	return true
}

// restoreAll brings back a server that has lost every feed. A transform's output may come from an older backup than its input.
func (m *mix) restoreAll(f *feed) bool {
	if m.oneIn(2) {
		m.transform(f)
		m.takeBackup()
		m.put(f, pick(m, keys))
		m.transform(f)
		m.takeBackup(f.name)
	}
	if len(m.listed()) == 0 {
		return false
	}
	for _, shown := range ask[api.Feed](m, "feed", "list") {
		m.must("feed", "delete", shown.Name)
	}
	m.feeds = nil
	lines := printed[backupLine](m, m.must("restore", m.place()))
	slices.SortFunc(lines, func(a, b backupLine) int { return strings.Compare(a.Feed, b.Feed) })
	for _, line := range lines {
		if slices.Contains(names, line.Feed) {
			restored := m.takeRestored(line, line.Feed)
			m.relink(restored, line, lines)
		}
	}
	return true
}

// relink carries on with a restored feed's transform, if its subscription and its output have come back and belong together.
func (m *mix) relink(f *feed, input backupLine, restored []backupLine) {
	at := slices.IndexFunc(restored, func(line backupLine) bool { return line.Feed == outputOf(f) })
	if at < 0 {
		return
	}
	writing, written := m.backups[input.Backup].feeds[f.name], m.backups[restored[at].Backup].feeds[f.name]
	if written == nil || written.output == nil || writing.output == nil || written.output.begun != writing.output.begun {
		return
	}
	f.output = &output{begun: m.now, rows: written.output.rows}
	m.check()
	m.transform(f)
}
