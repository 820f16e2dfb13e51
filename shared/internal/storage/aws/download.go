package aws

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// ErrChanged means that an object no longer has the ETag that was asked for.
var ErrChanged = errors.New("the object has been replaced")

// Source names an object that another program wrote.
type Source struct {
	Key     string // any characters, not URL-encoded
	Version string // optional; needs s3:GetObjectVersion
	ETag    string // optional, with or without its quotes
}

// Open streams an object. If the connection breaks or stalls, the reader carries on from where it
// was, and never with another object's bytes. The errors that last are [storage.ErrNotFound] and [ErrChanged].
func (b *Blobs) Open(ctx context.Context, source Source) (io.ReadCloser, error) {
	d, err := b.download(ctx, source, 0, storage.ToEnd)
	if err != nil {
		return nil, err
	}
	return d, nil
}

// download is a range of an object. The SDK's retries end with a reply's headers; these cover its body.
type download struct {
	ctx          context.Context
	blobs        *Blobs
	source       Source
	offset, left int64

	body   io.ReadCloser
	hangUp context.CancelFunc
	breaks int // since the last byte came
	err    error
}

func (b *Blobs) download(ctx context.Context, source Source, offset, length int64) (*download, error) {
	d := &download{ctx: ctx, blobs: b, source: source, offset: offset, left: length}
	if err := d.connect(); err != nil {
		return nil, d.describe(err)
	}
	return d, nil
}

func (d *download) connect() error {
	in := &s3.GetObjectInput{Bucket: &d.blobs.bucket, Key: &d.source.Key, VersionId: optional(d.source.Version)}
	if d.source.ETag != "" {
		in.IfMatch = new(`"` + strings.Trim(d.source.ETag, `"`) + `"`)
	}
	if d.offset > 0 || d.left != storage.ToEnd {
		in.Range = new(byteRange(d.offset, d.left))
	}
	ctx, hangUp := context.WithCancel(d.ctx)
	out, err := d.blobs.client.GetObject(ctx, in, func(o *s3.Options) {
		// A stored checksum is of the whole object, and some servers send it with a range too.
		if in.Range != nil {
			o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		}
	})
	if err != nil {
		hangUp()
		return err
	}
	d.body, d.hangUp = out.Body, hangUp
	size, got := aws.ToInt64(out.ContentLength), aws.ToString(out.ContentRange)
	if out.ContentLength == nil || size < 0 || d.left != storage.ToEnd && size > d.left ||
		d.offset > 0 && !strings.HasPrefix(got, fmt.Sprintf("bytes %d-", d.offset)) {
		d.disconnect()
		return fmt.Errorf("asked for %s, but the server's reply has range %q and length %d", byteRange(d.offset, d.left), got, size)
	}
	d.left, d.source.ETag = size, aws.ToString(out.ETag)
	return nil
}

func (d *download) disconnect() {
	_ = d.body.Close() // Reading has told all there is to know.
	d.hangUp()
}

func (d *download) Read(p []byte) (n int, err error) {
	for n == 0 && len(p) > 0 && d.err == nil {
		// The timer runs only here, so a slow caller is not taken for a stalled server.
		stalled := time.AfterFunc(d.blobs.stall, d.hangUp)
		n, err = d.body.Read(p)
		stalled.Stop()
		d.offset, d.left = d.offset+int64(n), d.left-int64(n)
		if n > 0 {
			d.breaks = 0
		}
		if err != nil {
			d.err = d.resume(err)
		}
	}
	return n, d.err
}

// resume returns nil if reading can go on after cause, and otherwise the reader's last word.
func (d *download) resume(cause error) error {
	if d.left == 0 && errors.Is(cause, io.EOF) {
		return io.EOF
	}
	d.disconnect()
	if d.breaks++; d.left == 0 || d.breaks == maxAttempts {
		// The cause is not wrapped: a parser would take io.ErrUnexpectedEOF for a fault in the file.
		return d.describe(fmt.Errorf("the download failed at byte %d: %s", d.offset, cause.Error()))
	}
	err := storage.SystemClock{}.Sleep(d.ctx, backoff(d.breaks))
	if err == nil {
		err = d.connect()
	}
	return d.describe(err)
}

func (d *download) Close() error {
	d.disconnect()
	d.err = fs.ErrClosed
	return nil
}

// describe goes by the error's code and not its status: a missing bucket is a 404 too, but is no
// proof that an object is absent.
func (d *download) describe(err error) error {
	switch errorCode(err) {
	case "NoSuchKey", "NoSuchVersion":
		err = storage.ErrNotFound
	case "PreconditionFailed":
		err = ErrChanged
	case "AccessDenied":
		err = fmt.Errorf("%w (without s3:ListBucket, S3 also says this of a missing object)", err)
	}
	return failure(err, "get object %q", d.source.Key)
}
