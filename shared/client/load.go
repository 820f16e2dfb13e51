package client

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"net/http"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
)

// Load makes the feed equal to some rows, in one commit, as `sealfeed load` does for a file. Each row is a JSON object.
// The server compares them with the table, so a load takes at most [api.MaxStreamRecords] rows and [api.MaxStreamBytes].
//
// A feed that does not exist is made, unless it is a dry run.
// Rows that are refused give [api.ErrInvalidRecord], whose lines count them from 1.
func (f *Feed) Load(ctx context.Context, rows iter.Seq2[[]byte, error], req api.LoadRequest) (api.LoadResult, error) {
	f = f.Pin()
	stream, err := f.Open(ctx, api.OpenRequest{Snapshot: true})
	if errors.Is(err, api.ErrFeedNotFound) && len(req.Key) > 0 && !req.DryRun {
		if _, err = f.Create(ctx, api.SettingsPatch{Keyed: new(true)}); err == nil {
			stream, err = f.Open(ctx, api.OpenRequest{Snapshot: true})
		}
	}
	if err != nil {
		return api.LoadResult{}, err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		_ = stream.Abort(ctx) // Failing that, it ends in a day.
	}()
	if err := stream.appendRows(ctx, rows); err != nil {
		return api.LoadResult{}, err
	}
	return stream.load(ctx, req)
}

// appendRows sends batches that fit an append even if they do not compress.
func (s *Stream) appendRows(ctx context.Context, rows iter.Seq2[[]byte, error]) error {
	const perRecord = 16 // more than a record with only a value adds to that on the wire
	var batch []api.Record
	var sent api.Seq
	size := 0
	flush := func() error {
		if len(batch) == 0 {
			return nil
		}
		_, err := s.Append(ctx, batch, ExpectSeq(sent), DeferChecks())
		sent, batch, size = sent+api.Seq(len(batch)), batch[:0], 0
		return err
	}
	for row, err := range rows {
		if err == nil && (len(batch) == api.MaxAppendRecords || size+len(row)+perRecord > api.MaxAppendWireBytes) {
			err = flush()
		}
		if err != nil {
			return err
		}
		batch, size = append(batch, api.Record{Form: api.JSON, Value: bytes.Clone(row)}), size+len(row)+perRecord
	}
	return flush()
}

func (s *Stream) load(ctx context.Context, req api.LoadRequest) (result api.LoadResult, err error) {
	post := send(http.MethodPost, s.route.to("load"), req)
	err = until(ctx, func() (done bool, err error) {
		err = s.client.do(ctx, post, func(a answer) error {
			if done = a.status != http.StatusAccepted; !done {
				return nil
			}
			return decodeJSON(a, &result)
		})
		return done, err
	})
	return result, err
}

// ReportLoad tells the server of a load that has sealed no stream, for the feed's status. It is for a program that
// compares rows with the table itself.
func (f *Feed) ReportLoad(ctx context.Context, report api.LoadReport) error {
	return f.client.do(ctx, send(http.MethodPost, f.route.to("loads"), report), discard)
}
