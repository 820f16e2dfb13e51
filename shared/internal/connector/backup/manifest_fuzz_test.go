package backup

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sealfeed/sealfeed/shared/internal/format"
)

// Each input is tried as a whole file, and behind a header that gets it past the checksum.
func FuzzManifest(f *testing.F) {
	files, _ := filepath.Glob("testdata/*/backups/*/manifest")
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			f.Fatal(err)
		}
		_, body, _ := bytes.Cut(data, []byte("\n"))
		f.Add(data)
		f.Add(body)
	}
	for _, segments := range []string{``, `{"sha256":"#"}`, `{"hi":9,"sha256":"#","size":1},{"lo":9,"sha256":"#","size":1}`} {
		f.Add([]byte(`{"feeds":[{"feed":{"name":"f"},"segments":[` + strings.ReplaceAll(segments, "#", sha256Hex(nil)) + `]}]}`))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, file := range [][]byte{data, append(fileHeader(manifestMagic, format.Backup.Newest, data), data...)} {
			if b, err := decodeManifest(file); err == nil {
				checkDecoded(t, b)
			}
		}
	})
}

// checkDecoded requires that the segments can be fetched in order, and that a prune can write the manifest again.
func checkDecoded(t *testing.T, b *Backup) {
	for _, feed := range b.Feeds {
		for _, s := range feed.Segments {
			if s.Lo > s.Hi || s.Size <= 0 || !filepath.IsLocal(s.name()) {
				t.Errorf("feed %q has the segment %+v", feed.Name, s)
			}
		}
	}
	once, err := b.encode()
	if err != nil {
		t.Fatal(err)
	}
	again, err := decodeManifest(once)
	if err != nil {
		t.Fatalf("%s: %v", once, err)
	}
	if twice, err := again.encode(); err != nil || !bytes.Equal(once, twice) {
		t.Errorf("%s became %s: %v", once, twice, err)
	}
}
