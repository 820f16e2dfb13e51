// Package fetch opens the file of a load, on the disk or at a URL. Nothing that it returns has a URL's credentials or query.
package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// ErrPassing is in the error of a download that may well succeed if it is tried again.
var ErrPassing = errors.New("the download failed")

// File is an open file.
type File struct {
	io.ReadCloser
	Size  int64  // -1 if it is not known
	Path  string // ends in the file's name
	Shown string // what to call it, to people and in the log
}

// Open takes a path, or a URL that starts with https://, http:// or s3://.
func Open(ctx context.Context, location string) (*File, error) {
	scheme, rest, isURL := cutScheme(location)
	switch {
	case !isURL:
		return openLocal(location)
	case scheme == "https" || scheme == "http":
		return openHTTP(ctx, location, silence)
	case scheme == "s3":
		return openS3(ctx, rest)
	}
	return nil, fmt.Errorf("a URL must start with https://, http:// or s3://, and not with %.20s://", scheme)
}

// Name returns the last part of a location's path.
func Name(location string) string {
	scheme, rest, isURL := cutScheme(location)
	switch {
	case !isURL:
		return filepath.Base(location)
	case scheme == "s3":
		return path.Base(rest)
	}
	parsed, err := url.Parse(location)
	if err != nil {
		return ""
	}
	return path.Base(parsed.Path)
}

func cutScheme(location string) (scheme, rest string, isURL bool) {
	scheme, rest, isURL = strings.Cut(location, "://")
	return strings.ToLower(scheme), rest, isURL && !strings.ContainsAny(scheme, `/\`)
}

func openLocal(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	opened := &File{ReadCloser: file, Size: -1, Path: path, Shown: filepath.Base(path)}
	switch info, err := file.Stat(); {
	case err != nil:
	case info.IsDir():
		return nil, errors.Join(fmt.Errorf("%s is a folder: give one file", path), file.Close())
	case info.Mode().IsRegular():
		opened.Size = info.Size()
	}
	return opened, nil
}

// download is a body that never passes for whole when it has broken off.
type download struct {
	io.ReadCloser
	shown      string
	size, read int64
}

func (d *download) Read(p []byte) (int, error) {
	n, err := d.ReadCloser.Read(p)
	d.read += int64(n)
	switch {
	case err == nil || (err == io.EOF && d.read >= d.size):
		return n, err
	case d.size >= 0:
		return n, fmt.Errorf("%w: %s broke off after %d of its %d bytes (%s)", ErrPassing, d.shown, d.read, d.size, err.Error())
	}
	return n, fmt.Errorf("%w: %s broke off after %d bytes (%s)", ErrPassing, d.shown, d.read, err.Error())
}
