package local

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"

	"go.etcd.io/bbolt"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// bbolt's file starts with two meta pages, which its commits write in turn. If the newer one fails its
// checksum, bbolt falls back on the older in silence. That is right after a crash, which can tear the page of
// a commit that was never acknowledged. After a clean stop it means damage. The file stoppedFile tells the two apart.
const (
	pageHeaderBytes = 16
	metaBytes       = 56 // followed by their FNV-1a, in the machine's byte order
)

const tornMetaWarning = "a meta page of " + tableFile + " fails its checksum, and no clean stop is on record. " +
	"Starting from the other one. If a crash tore the page, no acknowledged write is lost; if the disk damaged it, the last write may be"

// checkMetaPages must run before the first write, which would overwrite the bad page.
func (t *table) checkMetaPages() error {
	sound, err := t.metaPagesAreSound()
	if err != nil {
		return err
	}
	marker := filepath.Join(t.dir, stoppedFile)
	_, err = os.Stat(marker)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if !sound {
			t.warning = tornMetaWarning
		}
		return nil
	case err != nil:
		return err
	case !sound:
		return fmt.Errorf("%w: a meta page of %s fails its checksum though the server stopped cleanly, so the disk has changed the file. "+
			"Check the disk, and restore the folder from a backup. Or delete %s to start from the other meta page, "+
			"which has every acknowledged write, and then run sealfeed verify on each feed", storage.ErrDamaged, tableFile, marker)
	}
	if err := os.Remove(marker); err != nil {
		return err
	}
	return syncFolder(t.dir)
}

func (t *table) metaPagesAreSound() (bool, error) {
	for page := range 2 {
		var meta [metaBytes + 8]byte
		if _, err := t.file.ReadAt(meta[:], int64(page*t.db.Info().PageSize+pageHeaderBytes)); err != nil {
			return false, err
		}
		sum := fnv.New64a()
		_, _ = sum.Write(meta[:metaBytes]) // A hash takes everything.
		if sum.Sum64() != binary.NativeEndian.Uint64(meta[metaBytes:]) {
			return false, nil
		}
	}
	return true, nil
}

// markStopped records a clean stop. An empty commit comes first, so that either meta page alone has every write.
func (t *table) markStopped() error {
	if err := t.update(func(*bbolt.Tx) error { return nil }); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(t.dir, stoppedFile), nil, fileMode); err != nil {
		return err
	}
	return syncFolder(t.dir)
}
