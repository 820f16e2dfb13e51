// Package scratch makes temporary files that are left behind as seldom as the system allows.
package scratch

import (
	"errors"
	"os"
)

// File is a temporary file. Closing it removes it.
type File struct {
	*os.File
	removed bool
}

// Create makes a file in dir, or in the system's folder for temporary files if dir is empty.
// The file loses its name at once, so that even a process that is killed leaves nothing.
func Create(dir string) (*File, error) {
	file, err := os.CreateTemp(dir, ".sealfeed-*.partial")
	if err != nil {
		return nil, err
	}
	return &File{File: file, removed: os.Remove(file.Name()) == nil}, nil // Windows cannot remove an open file.
}

// Close closes and removes the file.
func (f *File) Close() error {
	err := f.File.Close()
	if !f.removed {
		err = errors.Join(err, os.Remove(f.Name()))
	}
	return err
}
