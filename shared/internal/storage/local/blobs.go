package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/rules"
)

const stagedPrefix = "sealfeed-put-"

type blobs struct {
	staging string
	folders folders

	open   sync.RWMutex // each write holds it for reading
	closed bool
}

func openBlobs(dir string) (*blobs, error) {
	b := &blobs{
		staging: filepath.Join(dir, stagingFolder),
		folders: folders{root: filepath.Join(dir, objectsFolder), known: map[string]*folder{}},
	}
	if err := cmp.Or(os.MkdirAll(b.staging, folderMode), os.MkdirAll(b.folders.root, folderMode)); err != nil {
		return nil, err
	}
	leftovers, err := os.ReadDir(b.staging)
	for _, entry := range leftovers {
		if strings.HasPrefix(entry.Name(), stagedPrefix) {
			err = errors.Join(err, os.Remove(filepath.Join(b.staging, entry.Name())))
		}
	}
	return b, err
}

func (b *blobs) close() {
	b.open.Lock()
	defer b.open.Unlock()
	b.closed = true
}

func (b *blobs) whileOpen(write func() error) error {
	b.open.RLock()
	defer b.open.RUnlock()
	if b.closed {
		return fs.ErrClosed
	}
	return write()
}

func (b *blobs) path(name string) string {
	return filepath.Join(b.folders.root, filepath.FromSlash(name))
}

func (b *blobs) Put(ctx context.Context, name string, data []byte) error {
	if err := cmp.Or(rules.CheckObjectName(name), ctx.Err()); err != nil {
		return err
	}
	if err := b.whileOpen(func() error { return b.put(b.path(name), data) }); err != nil {
		return fmt.Errorf("put object %s: %w", name, err)
	}
	return nil
}

// put's commit point is the rename. A crash before it leaves a staged file, which the next Open removes.
func (b *blobs) put(path string, data []byte) error {
	staged, err := os.CreateTemp(b.staging, stagedPrefix)
	if err != nil {
		return err
	}
	if _, err = staged.Write(data); err == nil {
		err = staged.Sync()
	}
	if err = errors.Join(err, staged.Close()); err == nil {
		err = b.folders.change(filepath.Dir(path), func() error { return os.Rename(staged.Name(), path) })
	}
	if err != nil {
		_ = os.Remove(staged.Name()) // If this fails too, the next Open does it.
		b.folders.prune(filepath.Dir(path))
	}
	return err
}

func (b *blobs) Get(ctx context.Context, name string, offset, length int64) ([]byte, error) {
	if err := cmp.Or(rules.CheckGet(name, offset, length), ctx.Err()); err != nil {
		return nil, err
	}
	data, err := readRange(b.path(name), offset, length)
	if isAbsent(err) {
		err = storage.ErrNotFound
	}
	if err != nil {
		return nil, fmt.Errorf("get object %s: %w", name, err)
	}
	return data, nil
}

func readRange(path string, offset, length int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return nil, fs.ErrNotExist
	}
	start, end := rules.Clip(info.Size(), offset, length)
	data := make([]byte, end-start)
	_, err = f.ReadAt(data, start)
	return data, err
}

func (b *blobs) List(ctx context.Context, prefix, after string) ([]storage.Object, error) {
	if err := cmp.Or(rules.CheckPrefix(prefix), ctx.Err()); err != nil {
		return nil, err
	}
	objects, err := b.walk(nil, prefix, after)
	if err != nil {
		return nil, fmt.Errorf("list objects under %s: %w", prefix, err)
	}
	return objects, nil
}

// walk appends the objects under prefix that sort after after, until a listing is full.
func (b *blobs) walk(objects []storage.Object, prefix, after string) ([]storage.Object, error) {
	entries, err := os.ReadDir(b.path(prefix))
	if err != nil && !isAbsent(err) {
		return nil, err
	}
	// A folder sorts as its objects' names do: with the slash.
	wanted := map[string]fs.DirEntry{}
	for _, entry := range entries {
		name := prefix + entry.Name()
		if rules.CheckObjectName(name) != nil {
			continue // Another program's file, such as .DS_Store.
		}
		if entry.IsDir() {
			name += "/"
		}
		if name > after || entry.IsDir() && strings.HasPrefix(after, name) {
			wanted[name] = entry
		}
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if len(objects) == storage.MaxListObjects {
			break
		}
		if wanted[name].IsDir() {
			if objects, err = b.walk(objects, name, after); err != nil {
				return nil, err
			}
		} else if info, err := wanted[name].Info(); err == nil {
			objects = append(objects, storage.Object{Name: name, Size: info.Size(), Modified: info.ModTime()})
		} else if !isAbsent(err) {
			return nil, err
		}
	}
	return objects, nil
}

func (b *blobs) Delete(ctx context.Context, names []string) error {
	if err := cmp.Or(rules.CheckObjectNames(names), ctx.Err()); err != nil {
		return err
	}
	byFolder := map[string][]string{}
	for _, name := range names {
		path := b.path(name)
		byFolder[filepath.Dir(path)] = append(byFolder[filepath.Dir(path)], path)
	}
	for folder, paths := range byFolder {
		if err := b.whileOpen(func() error { return b.delete(folder, paths) }); err != nil {
			return fmt.Errorf("delete objects: %w", err)
		}
	}
	return nil
}

// delete makes nothing, so that it works on a full disk.
func (b *blobs) delete(folder string, paths []string) error {
	defer b.folders.prune(folder)
	for _, path := range paths {
		if err := syscall.Unlink(path); err != nil && !isAbsent(err) {
			return &fs.PathError{Op: "remove", Path: path, Err: err}
		}
	}
	if err := syncFolder(folder); !isAbsent(err) {
		return err
	}
	return nil
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
