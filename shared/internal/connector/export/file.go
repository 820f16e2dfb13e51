package export

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// WriteFile is [Write] to a path, which afterwards holds the whole export or what it held before.
// Only a process that is killed leaves something behind: a hidden file that ends in .partial.
// A path that ends in .gz is gzipped.
func WriteFile(ctx context.Context, path string, format tablefile.Format, records Records) (int64, error) {
	return replaceFile(path, func(w io.Writer, scratchDir string) (int64, error) { return Write(ctx, w, format, records, scratchDir) })
}

// writeFunc writes a file's content, and returns its number of rows. It may keep temporary files in scratchDir.
type writeFunc func(w io.Writer, scratchDir string) (int64, error)

// replaceFile writes a file in the way that [WriteFile] describes.
func replaceFile(path string, write writeFunc) (count int64, err error) {
	if strings.EqualFold(filepath.Ext(path), ".gz") {
		write = gzipped(write)
	}
	old, statErr := os.Stat(path)
	if statErr == nil && !old.Mode().IsRegular() {
		return writeInPlace(path, write)
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	dir := filepath.Dir(path)
	// Not os.CreateTemp, whose files ignore the umask.
	file, err := os.OpenFile(filepath.Join(dir, ".sealfeed-"+rand.Text()+".partial"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return 0, fmt.Errorf("cannot write in the folder %s: %w", dir, cause.Err)
	} else if err != nil {
		return 0, err
	}
	defer func() {
		if err != nil {
			_ = file.Close()
			_ = os.Remove(file.Name())
		}
	}()
	if statErr == nil {
		if err := file.Chmod(old.Mode().Perm()); err != nil {
			return 0, err
		}
	}
	if count, err = write(file, dir); err != nil {
		return 0, err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return 0, err
	}
	return count, os.Rename(file.Name(), path)
}

// writeInPlace is for a named pipe or a device, which a rename would replace.
func writeInPlace(path string, write writeFunc) (int64, error) {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return 0, err
	}
	count, err := write(file, "")
	return count, errors.Join(err, file.Close())
}

// gzipped writes no trailer after a failure, so a pipe's reader sees that the file is cut short.
func gzipped(write writeFunc) writeFunc {
	return func(w io.Writer, scratchDir string) (int64, error) {
		zipped := gzip.NewWriter(w)
		count, err := write(zipped, scratchDir)
		if err != nil {
			return 0, err
		}
		return count, zipped.Close()
	}
}
