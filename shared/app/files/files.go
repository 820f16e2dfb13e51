// Package files gives the command line the loading and exporting of files, on top of the Go client.
package files

import (
	"context"
	"io"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/connector/export"
	"github.com/sealfeed/sealfeed/shared/internal/connector/fileload"
)

type (
	// Job says how to load a file.
	Job = fileload.Job
	// Result is what a load did, or in a dry run would do.
	Result = fileload.Result
	// Error is a fault in a file, or a reason not to load it.
	Error = fileload.Error
	// ExportFormat is the kind of file to write.
	ExportFormat = export.Format
)

// ParseFormat reads the name of a format that can be loaded.
func ParseFormat(name string) (fileload.Format, error) { return fileload.ParseFormat(name) }

// Load stores a file in a feed as one commit, or stores nothing.
func Load(ctx context.Context, feed *client.Feed, file io.Reader, job Job) (Result, error) {
	return fileload.Load(ctx, remoteFeed{feed}, file, job)
}

// TombstoneVersion returns the version at which to delete a key whose winner has the given one.
func TombstoneVersion(winner int64, requireVersion bool) int64 {
	return fileload.TombstoneVersion(winner, requireVersion)
}

// NoteAtLargestVersion is the remark for keys whose tombstones could not go above their winners.
func NoteAtLargestVersion(keys int64) string { return fileload.NoteAtLargestVersion(keys) }

// ChooseExportFormat returns the format of that name, or if name is empty, that of the path's extension before any .gz.
func ChooseExportFormat(name, path string) (ExportFormat, error) {
	return export.ChooseFormat(name, path)
}

// Export writes records to w, and returns their number.
func Export(ctx context.Context, w io.Writer, format ExportFormat, records export.Records) (int64, error) {
	return export.Write(ctx, w, format, records, "")
}

// ExportFile is [Export] to a path, which afterwards holds the whole export or what it held before.
func ExportFile(ctx context.Context, path string, format ExportFormat, records export.Records) (int64, error) {
	return export.WriteFile(ctx, path, format, records)
}

// remoteFeed is a [fileload.Target] on a server.
type remoteFeed struct{ feed *client.Feed }

func (f remoteFeed) Feed(ctx context.Context) (api.Feed, error) { return f.feed.Describe(ctx) }

func (f remoteFeed) Page(ctx context.Context, query api.PageQuery) (api.Page, error) {
	return f.feed.Page(ctx, query)
}

func (f remoteFeed) Open(ctx context.Context, request api.OpenRequest) (api.StreamNum, error) {
	stream, err := f.feed.Open(ctx, request)
	if err != nil {
		return 0, err
	}
	return stream.Number(), nil
}

func (f remoteFeed) Append(ctx context.Context, stream api.StreamNum, at api.Seq, records []api.Record) error {
	_, err := f.feed.Stream(stream).Append(ctx, records, client.ExpectSeq(at))
	return err
}

func (f remoteFeed) Seal(ctx context.Context, stream api.StreamNum, request api.SealRequest) (api.Stream, error) {
	return f.feed.Stream(stream).Seal(ctx, request)
}

func (f remoteFeed) Abort(ctx context.Context, stream api.StreamNum) error {
	return f.feed.Stream(stream).Abort(ctx)
}
