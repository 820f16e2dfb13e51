// Package residue looks for what an erasure has left behind.
package residue

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/sealfeed/sealfeed/shared/internal/format/columns"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/testing/memstore"
)

var zstdMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}

var decoders = sync.Pool{New: func() any {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)) // Fails only on bad options.
	return decoder
}}

// Unpacked returns data, followed by the contents of every zstd frame that starts anywhere in it. That needs no knowledge
// of the formats, so it also finds the frames in a part of a file that nothing refers to. If data is a pack, it adds the rows
// that are stored by column.
func Unpacked(data []byte) []byte {
	all := bytes.NewBuffer(bytes.Clone(data))
	all.Write(rowsByColumn(data))
	decoder := decoders.Get().(*zstd.Decoder)
	defer decoders.Put(decoder)
	for at := bytes.Index(data, zstdMagic); at >= 0; at = bytes.Index(data, zstdMagic) {
		// What follows the frame is not zstd, so this always ends in an error, after the frame's content.
		if decoder.Reset(bytes.NewReader(data[at:])) == nil {
			_, _ = all.ReadFrom(decoder)
		}
		data = data[at+1:]
	}
	return all.Bytes()
}

func rowsByColumn(data []byte) (all []byte) {
	directory, err := pack.ReadDirectory(data, int64(len(data)), record.CommitBoundary{})
	if err != nil {
		return nil
	}
	var rows columns.Rows
	for _, block := range directory.Blocks {
		content, err := frame.Open(data[block.Contents.Offset:block.Contents.End()])
		if block.ByColumn && err == nil && rows.Decode(content, nil) == nil {
			all = append(all, rows.Data...)
		}
	}
	return all
}

// InFolder returns every name and byte under a folder, [Unpacked].
func InFolder(dir string) (all []byte, err error) {
	err = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		var data []byte
		if err == nil && !entry.IsDir() {
			data, err = os.ReadFile(name)
		}
		all = append(append(all, name...), Unpacked(data)...)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
	return all, err
}

// InBackend returns every name and byte of the objects and items, [Unpacked].
func InBackend(backend *memstore.Backend) (all []byte) {
	for _, object := range backend.Blobs.Objects() {
		data, _ := backend.Blobs.Get(context.Background(), object.Name, 0, storage.ToEnd) // It has just been listed.
		all = append(append(all, object.Name...), Unpacked(data)...)
	}
	for _, item := range backend.Table.Items() {
		all = fmt.Append(all, item.Key)
		for _, attr := range item.Attrs {
			all = append(fmt.Append(all, attr.Text, attr.List), Unpacked(attr.Bytes)...)
		}
	}
	return all
}
