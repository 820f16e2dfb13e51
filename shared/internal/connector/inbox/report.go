package inbox

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// Report is the object that a refused file leaves.
type Report struct {
	File  string    `json:"file"`
	Feed  string    `json:"feed,omitzero"`
	Time  time.Time `json:"time"`
	Line  int       `json:"line,omitzero"`
	Cause string    `json:"cause"`

	Cells []tablefile.BadCell `json:"cells,omitempty"` // the first of those that do not fit the schema
}

// report stores why a file was refused, and points to that from the feed, if one is given.
func (im *Importer) report(ctx context.Context, file File, feedName string, feed *catalog.Feed, refusal *tablefile.Error) error {
	report := Report{
		File: file.Key, Feed: feedName, Time: im.engine.Ports.Clock.Now().UTC().Truncate(time.Second),
		Line: refusal.Line, Cause: refusal.Cause, Cells: refusal.Cells,
	}
	text, err := json.Marshal(report, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	// Each delivery of an upload writes the same object.
	upload := sha256.Sum256([]byte(file.upload()))
	name := fmt.Sprintf("reports/%s/%s-%x.json", namePart(feedName), namePart(path.Base(file.Key)), upload[:4])
	if err := im.engine.Blobs.Put(ctx, name, append(text, '\n')); err != nil || feed == nil {
		return err
	}
	// The cause may quote a key or a value, which no erasure would find there.
	return im.engine.Catalog.SetLastError(ctx, feed.Identity, fmt.Sprintf("%.120q was refused: see %s", file.Key, name))
}

var notInNames = regexp.MustCompile(`[^a-z0-9._-]+`)

// namePart makes any text fit to be a part of an object's name.
func namePart(text string) string {
	text = notInNames.ReplaceAllString(strings.ToLower(text), "_")
	return cmp.Or(strings.Trim(text[:min(len(text), 128)], "."), "_")
}
