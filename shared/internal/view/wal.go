package view

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/format/wal"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/retry"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// ScanStoredStream calls yield with all that an unsealed stream has from that seq on, until it returns
// false. It fetches WAL objects side by side: about firstBytes of records at first, and then more. The next call of
// yield overwrites the record, but not the memory that its fields refer to.
//
// If an object is missing because the stream has finished or had an erasure meanwhile, the error is [retry.ErrRetry].
func (s *Store) ScanStoredStream(
	ctx context.Context, stream *catalog.Stream, from api.Seq, firstBytes int64, yield func(*api.Record) bool,
) error {
	batches, seq := stream.Batches, api.Seq(0)
	for len(batches) > 0 && seq+api.Seq(batches[0].Records) <= from {
		batches, seq = batches[1:], seq+api.Seq(batches[0].Records)
	}
	for want := firstBytes; len(batches) > 0; want *= 2 {
		want = min(max(want, 1), waveBytes)
		n := 0
		for size := int64(0); n < len(batches) && size < want; n++ {
			size += batches[n].Bytes + RecordOverhead*batches[n].Records
		}
		objects, err := s.readWAL(ctx, stream, batches[:n])
		if err != nil {
			return err
		}
		var r api.Record
		for i, object := range objects {
			in, err := openBatch(batches[i], object)
			for ; err == nil && in.Left > 0; seq++ {
				err = in.Read(&r)
				if r.Stream, r.Seq = stream.Number, seq; err == nil && seq >= from && !yield(&r) {
					return nil
				}
			}
			if err != nil {
				return frame.Unreadable(stream.Object(batches[i]), err)
			}
		}
		batches = batches[n:]
	}
	return nil
}

// ReadBatch returns the records of one of an unsealed stream's batches. Its errors are ScanStoredStream's.
func (s *Store) ReadBatch(ctx context.Context, stream *catalog.Stream, batch catalog.Batch) ([]api.Record, error) {
	objects, err := s.readWAL(ctx, stream, []catalog.Batch{batch})
	if err != nil {
		return nil, err
	}
	var records []api.Record
	in, err := openBatch(batch, objects[0])
	if err == nil {
		records, err = in.ReadAll()
	}
	if err != nil {
		return nil, frame.Unreadable(stream.Object(batch), err)
	}
	return records, nil
}

func openBatch(batch catalog.Batch, object []byte) (*wal.Reader, error) {
	in, err := wal.NewReader(object)
	if err == nil && int64(in.Left) != batch.Records {
		err = fmt.Errorf("it has %d records, not %d", in.Left, batch.Records)
	}
	return in, err
}

func (s *Store) readWAL(ctx context.Context, stream *catalog.Stream, batches []catalog.Batch) ([][]byte, error) {
	objects := make([][]byte, len(batches))
	group, groupCtx := workgroup.WithContext(ctx)
	group.SetLimit(parallelGets)
	for i, batch := range batches {
		group.Go(func() (err error) {
			name := stream.Object(batch)
			if objects[i], err = s.blobs.Get(groupCtx, name, 0, storage.ToEnd); errors.Is(err, storage.ErrNotFound) {
				return &movedError{object: name, cause: errors.New("the object is missing")}
			} else if err != nil {
				return fmt.Errorf("read %s: %w", name, err)
			}
			return nil
		})
	}
	err := group.Wait()
	missing, ok := errors.AsType[*movedError](err)
	if !ok {
		return objects, err
	}
	now, err := s.catalog.Stream(ctx, stream.Feed, stream.Number)
	switch {
	case errors.Is(err, storage.ErrNotFound) || err == nil && (now.Finished() || !slices.Contains(now.Objects(), missing.object)):
		return nil, retry.ErrRetry
	case err != nil:
		return nil, err
	}
	return nil, frame.Unreadable(missing.object, missing.cause)
}
