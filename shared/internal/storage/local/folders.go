package local

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
)

// folders makes, syncs and removes the folders under root.
type folders struct {
	root string

	mu    sync.Mutex
	known map[string]*folder
}

type folder struct {
	path     string
	users    int // guarded by folders.mu
	syncs    group[struct{}]
	anchored bool // the folders above it are synced; guarded by syncs
}

// change runs edit while the folder exists, and then makes its entries durable.
func (t *folders) change(path string, edit func() error) error {
	f, err := t.enter(path)
	if err != nil {
		return err
	}
	defer t.leave(f)
	if err := edit(); err != nil {
		return err
	}
	return f.syncs.join(struct{}{}, func([]struct{}) error { return t.sync(f) })
}

func (t *folders) enter(path string) (*folder, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	f := t.known[path]
	if f == nil {
		if err := os.MkdirAll(path, folderMode); err != nil {
			return nil, err
		}
		f = &folder{path: path}
		t.known[path] = f
	}
	f.users++
	return f, nil
}

func (t *folders) leave(f *folder) {
	t.mu.Lock()
	defer t.mu.Unlock()
	f.users--
}

// sync covers the folders above f the first time, even if f was found and not made: whoever made
// it may have been killed before syncing them.
func (t *folders) sync(f *folder) error {
	for path := f.path; ; path = filepath.Dir(path) {
		if err := syncFolder(path); err != nil {
			return err
		}
		if f.anchored || path == t.root {
			f.anchored = true
			return nil
		}
	}
}

// prune removes path and the folders above it, for as long as they are empty and unused.
func (t *folders) prune(path string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for ; path != t.root; path = filepath.Dir(path) {
		if f := t.known[path]; f != nil && f.users > 0 {
			return
		}
		// Unlike os.Remove, this can never take a file.
		if err := syscall.Rmdir(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return
		}
		delete(t.known, path)
	}
}

// makeFolder is os.MkdirAll, made durable.
func makeFolder(path string) error {
	parent := filepath.Dir(path)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || parent == path {
		return os.MkdirAll(path, folderMode) // It says what is wrong, if anything is.
	}
	if err := makeFolder(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(path, folderMode); err != nil {
		return err
	}
	return syncFolder(parent)
}

func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil // A folder opened this way cannot be synced there; NTFS journals its entries.
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
