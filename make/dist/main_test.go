package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"testing"
	"testing/fstest"
)

func TestArchivesHoldARunnableCommand(t *testing.T) {
	files := fstest.MapFS{"sealfeed": {Data: []byte("program"), Mode: 0o755}}
	var zipped, tarred bytes.Buffer
	if err := errors.Join(zipfile(&zipped, files), tarball(&tarred, files)); err != nil {
		t.Fatal(err)
	}

	z, err := zip.NewReader(bytes.NewReader(zipped.Bytes()), int64(zipped.Len()))
	if err != nil {
		t.Fatal(err)
	}
	if data, err := fs.ReadFile(z, "sealfeed"); string(data) != "program" {
		t.Errorf("the zip holds %q: %v", data, err)
	}

	unpacked, err := gzip.NewReader(&tarred)
	if err != nil {
		t.Fatal(err)
	}
	if entry, err := tar.NewReader(unpacked).Next(); err != nil || entry.Name != "sealfeed" || entry.Mode != 0o755 {
		t.Errorf("the tarball starts with %+v: %v", entry, err)
	}
}
