package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
)

// folder is a [Place] on a file system. It needs no links, so a share or a USB disk will do.
type folder string

// partialSuffix ends the name of a file that is being written.
const partialSuffix = ".partial"

func (f folder) Path(name string) string { return filepath.Join(string(f), filepath.FromSlash(name)) }

func (f folder) Put(_ context.Context, name string, data []byte) error {
	dir, base := filepath.Split(f.Path(name))
	if err := os.MkdirAll(filepath.Clean(dir), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Clean(dir), base+".*"+partialSuffix)
	if err != nil {
		return err
	}
	if _, err = file.Write(data); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), f.Path(name))
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return f.syncUpFrom(path.Dir(name))
}

// syncUpFrom makes the entries of a folder durable, and those that lead to it.
func (f folder) syncUpFrom(name string) error {
	if runtime.GOOS == "windows" {
		return nil // A folder cannot be synced there; NTFS journals its entries.
	}
	dir, err := os.Open(f.Path(name))
	if err != nil {
		return err
	}
	if err := errors.Join(dir.Sync(), dir.Close()); err != nil || name == "." {
		return err
	}
	return f.syncUpFrom(path.Dir(name))
}

func (f folder) Create(ctx context.Context, name string, data []byte) error {
	own := f.Path(path.Dir(name))
	if err := os.MkdirAll(filepath.Dir(own), 0o700); err != nil {
		return err
	}
	if err := os.Mkdir(own, 0o700); err != nil {
		return err
	}
	return f.Put(ctx, name, data)
}

func (f folder) Get(_ context.Context, name string) ([]byte, error) { return os.ReadFile(f.Path(name)) }

func (f folder) List(_ context.Context, name string) (files []File, err error) {
	err = fs.WalkDir(os.DirFS(string(f)), name, func(name string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil && !entry.IsDir() {
			if info, err = entry.Info(); err == nil {
				files = append(files, File{Name: name, Size: info.Size(), Modified: info.ModTime()})
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", f.Path(name), err)
	}
	return files, nil
}

func (f folder) Delete(_ context.Context, name string) error {
	if err := os.Remove(f.Path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if path.Base(name) != manifestFile {
		return nil
	}
	// A manifest must be gone for good before its segments go.
	if err := f.syncUpFrom(path.Dir(name)); err != nil {
		return err
	}
	_ = os.Remove(f.Path(path.Dir(name))) // An empty folder does no harm.
	return nil
}
