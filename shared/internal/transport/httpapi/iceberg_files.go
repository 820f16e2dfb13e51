package httpapi

import (
	"context"
	"encoding/xml"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/iceberg"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/rules"
)

// icebergFiles serves the files of Iceberg tables as S3 would, as far as readers need: GET and HEAD, with ranges.
// It is no route, since it streams its answers, which only a long-lived server can.
type icebergFiles struct{ *Config }

func (f icebergFiles) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, span := f.Observer.Begin(r.Context())
	level, attrs := slog.LevelDebug, []slog.Attr{slog.String("route", r.Method+" of an Iceberg table's file")}
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	file, err := f.open(ctx, r)
	if err == nil {
		file.control = http.NewResponseController(w)
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("ETag", strconv.Quote(r.PathValue("file")))
		http.ServeContent(w, r, "", time.Unix(1, 0), file) // A file never changes, and some readers insist on a time.
		err = file.err
	} else {
		writeS3Error(w, explain(err, span.ID))
	}
	if err != nil {
		level, attrs = slog.LevelInfo, append(attrs, slog.String("error", err.Error()))
		if serversFault(err) && !hungUp(err) {
			level = slog.LevelError
		}
	}
	span.End(ctx, level, "request", attrs...)
}

func (f icebergFiles) open(ctx context.Context, r *http.Request) (*servedFile, error) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		return nil, api.ErrForbidden.Withf("a table's files are read-only")
	}
	feed := catalog.FeedID(r.PathValue("id"))
	if err := f.Engine.Iceberg.CheckTicket(ctx, r.Header.Get("X-Amz-Security-Token"), feed); err != nil {
		return nil, err
	}
	file := &servedFile{ctx: ctx, blobs: f.Engine.Blobs, name: feed.IcebergPrefix() + r.PathValue("folder") + "/" + r.PathValue("file")}
	notFound := api.ErrRouteNotFound.Withf("the table has no such file: its snapshot may have expired")
	_, size, ok := iceberg.ParseFileName(file.name)
	if file.size = size; !ok || rules.CheckObjectName(file.name) != nil {
		return nil, notFound
	}
	_, err := file.blobs.Get(ctx, file.name, 0, 1)
	if errors.Is(err, storage.ErrNotFound) {
		return nil, notFound
	}
	return file, err
}

func writeS3Error(w http.ResponseWriter, problem *api.Error) {
	code := "ServiceUnavailable"
	switch problem.Status {
	case http.StatusForbidden:
		code = "AccessDenied"
	case http.StatusNotFound:
		code = "NoSuchKey"
	}
	w.Header().Set("Content-Type", "application/xml")
	w.WriteHeader(problem.Status)
	_ = xml.NewEncoder(w).Encode(struct { // An error means that the client has gone.
		XMLName       xml.Name `xml:"Error"`
		Code, Message string
	}{Code: code, Message: problem.Detail})
}

// servedFile reads an object a part at a time, in parts that grow while it is read on.
type servedFile struct {
	ctx     context.Context
	blobs   storage.Blobs
	control *http.ResponseController
	name    string
	size    int64

	at    int64
	ahead []byte // from there
	step  int64
	err   error
}

func (f *servedFile) Read(p []byte) (int, error) {
	const firstStep, longestStep = 64 << 10, 1 << 20
	if len(f.ahead) == 0 {
		f.step = min(max(4*f.step, firstStep), longestStep)
		if f.ahead, f.err = f.blobs.Get(f.ctx, f.name, f.at, f.step); f.err != nil {
			return 0, f.err
		} else if len(f.ahead) == 0 {
			return 0, io.EOF
		}
		_ = f.control.SetWriteDeadline(time.Now().Add(sendTimeout)) // Not every writer has deadlines.
	}
	n := copy(p, f.ahead)
	f.ahead, f.at = f.ahead[n:], f.at+int64(n)
	return n, nil
}

func (f *servedFile) Seek(offset int64, whence int) (int64, error) {
	f.at, f.ahead = offset+[]int64{io.SeekStart: 0, io.SeekCurrent: f.at, io.SeekEnd: f.size}[whence], nil
	return f.at, nil
}
