package local

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

const (
	reserveBytes = 4 << 20
	reserveSlice = 256 << 10
	// resumeBytes is how much room there must be beside the reserve before appends are taken again.
	resumeBytes = 512 << 10
)

var errDiskFull = fmt.Errorf("appends are refused until the disk has room: %w", syscall.ENOSPC)

func isDiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// reserve is a file that holds disk space for the table, since even deleting a feed starts with a write.
// Once the disk is full, appends are refused, and the table's other writes get the space a slice at a time,
// so that whatever filled the disk cannot take it all. Appends resume when the file is whole again.
type reserve struct {
	full atomic.Bool

	mu   sync.Mutex
	file spaceHolder
	size int64
}

// spaceHolder is an [*os.File]. Tests put one on a disk of their own.
type spaceHolder interface {
	io.WriterAt
	io.Closer
	Truncate(size int64) error
}

func openReserve(path string) (*reserve, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, fileMode)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	r := &reserve{file: file, size: info.Size()}
	r.full.Store(r.size < reserveBytes)
	return r, nil
}

// note records what a failed write says of the disk.
func (r *reserve) note(err error) {
	if isDiskFull(err) {
		r.full.Store(true)
	}
}

// spend frees a slice for a commit that failed with err, and reports whether to try it again.
func (r *reserve) spend(err error) bool {
	r.note(err)
	// Only a failed write is tried again. A failed sync, which bbolt does not wrap, may have committed.
	if _, failedWrite := errors.AsType[*fs.PathError](err); !failedWrite || !isDiskFull(err) {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.full.Store(true) // In case a refill has finished meanwhile.
	return r.size > 0 && r.truncate(max(0, r.size-reserveSlice)) == nil
}

func (r *reserve) truncate(size int64) error {
	if err := r.file.Truncate(size); err != nil {
		return err
	}
	r.size = size
	return nil
}

// admitAppend returns an error if the disk is still full.
func (r *reserve) admitAppend() error {
	if !r.full.Load() {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.full.Load() {
		return nil
	}
	err := r.refill()
	if isDiskFull(err) {
		return errDiskFull
	}
	r.full.Store(err != nil)
	return err
}

// refill makes the reserve whole, or leaves it as it was: seals and compactions may need what room there is.
func (r *reserve) refill() error {
	block := make([]byte, 32<<10)
	for at := r.size; at < reserveBytes+resumeBytes; at += int64(len(block)) {
		_, _ = rand.Read(block) // It never fails. Zeros would take no room on a disk that compresses.
		if _, err := r.file.WriteAt(block, at); err != nil {
			return errors.Join(err, r.truncate(r.size))
		}
	}
	return r.truncate(reserveBytes)
}

// startsAppend reports whether a write stores a WAL object or an idempotency key, or opens a stream. An append does the last two
// while its object is being put, so refusing the object alone would let refused appends use up the reserve.
func startsAppend(w storage.Write) bool {
	kind, _, _ := strings.Cut(w.Key.Partition, "/")
	return w.Op == storage.Put && (kind == "wal" || kind == "pin" || kind == "stream")
}
