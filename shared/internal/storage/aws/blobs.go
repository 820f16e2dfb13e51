package aws

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/rules"
)

const (
	maxDeleteObjects = 1000
	// transferTimeout is the last resort against a stuck upload. A download that meets it resumes.
	transferTimeout = 10 * time.Minute
	// listTimeout is for each page of a listing. S3 may step over many delete markers before it answers.
	listTimeout = time.Minute
)

// Blobs is a [storage.Blobs] on an S3 bucket. It needs s3:ListBucket even to read: without that, S3
// says that a missing object is forbidden.
type Blobs struct {
	client *s3.Client
	lister *s3.Client // waits longer for a reply
	bucket string
	stall  time.Duration // how long a download may bring nothing
}

// NewBlobs uses that bucket.
func NewBlobs(cfg aws.Config, bucket string) *Blobs {
	return &Blobs{
		client: s3.NewFromConfig(tune(cfg, replyTimeout, transferTimeout), s3Options),
		lister: s3.NewFromConfig(tune(cfg, listTimeout, listTimeout), s3Options),
		bucket: bucket,
		stall:  replyTimeout,
	}
}

func s3Options(o *s3.Options) {
	o.UsePathStyle = o.BaseEndpoint != nil // Other servers seldom have a host name for each bucket.
	o.ContinueHeaderThresholdBytes = -1    // Asking leave to upload costs a round trip.
	o.DisableLogOutputChecksumValidationSkipped = true
	// The SDK sets this default only when it loads a configuration, and the functions build their own.
	// Without it, S3 would store an upload that was damaged on the way.
	if o.RequestChecksumCalculation == aws.RequestChecksumCalculationUnset {
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenSupported
	}
}

// Put implements [storage.Blobs].
func (b *Blobs) Put(ctx context.Context, name string, data []byte) error {
	if err := rules.CheckObjectName(name); err != nil {
		return err
	}
	_, err := b.client.PutObject(ctx, &s3.PutObjectInput{Bucket: &b.bucket, Key: &name, Body: bytes.NewReader(data)})
	return failure(err, "put object %s", name)
}

// Get implements [storage.Blobs].
func (b *Blobs) Get(ctx context.Context, name string, offset, length int64) ([]byte, error) {
	if err := rules.CheckGet(name, offset, length); err != nil {
		return nil, err
	}
	return b.get(ctx, Source{Key: name}, offset, length)
}

// GetDeleted is Get for an object that has been deleted from a versioned bucket. It needs s3:ListBucketVersions
// and s3:GetObjectVersion.
func (b *Blobs) GetDeleted(ctx context.Context, name string, offset, length int64) ([]byte, error) {
	out, err := b.lister.ListObjectVersions(ctx, &s3.ListObjectVersionsInput{Bucket: &b.bucket, Prefix: &name})
	if err != nil {
		return nil, failure(err, "list the versions of %s", name)
	}
	for _, version := range out.Versions {
		if aws.ToString(version.Key) == name { // An object never changes, so any version will do.
			return b.get(ctx, Source{Key: name, Version: aws.ToString(version.VersionId)}, offset, length)
		}
	}
	return nil, fmt.Errorf("get object %s: %w", name, storage.ErrNotFound)
}

func (b *Blobs) get(ctx context.Context, source Source, offset, length int64) ([]byte, error) {
	d, err := b.download(ctx, source, offset, length)
	if errorCode(err) == "InvalidRange" {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer d.Close()
	data := make([]byte, d.left)
	if _, err := io.ReadFull(d, data); err != nil {
		return nil, err
	}
	return data, nil
}

// List implements [storage.Blobs].
func (b *Blobs) List(ctx context.Context, prefix, after string) ([]storage.Object, error) {
	if err := rules.CheckPrefix(prefix); err != nil {
		return nil, err
	}
	in := &s3.ListObjectsV2Input{Bucket: &b.bucket, Prefix: &prefix, StartAfter: optional(after)}
	for {
		out, err := b.lister.ListObjectsV2(ctx, in)
		if err != nil {
			return nil, failure(err, "list objects under %s", prefix)
		}
		var objects []storage.Object
		for _, o := range out.Contents {
			// Another program's key, such as the S3 console's marker for a folder, is no object.
			if name := aws.ToString(o.Key); rules.CheckObjectName(name) == nil {
				objects = append(objects, storage.Object{Name: name, Size: aws.ToInt64(o.Size), Modified: aws.ToTime(o.LastModified)})
			}
		}
		// A page can be empty and yet not be the last.
		if len(objects) > 0 || aws.ToString(out.NextContinuationToken) == "" {
			return objects, nil
		}
		in.ContinuationToken = out.NextContinuationToken
	}
}

// Delete implements [storage.Blobs].
func (b *Blobs) Delete(ctx context.Context, names []string) error {
	if err := rules.CheckObjectNames(names); err != nil {
		return err
	}
	for chunk := range slices.Chunk(names, maxDeleteObjects) {
		request := &types.Delete{Quiet: new(true)}
		for _, name := range chunk {
			request.Objects = append(request.Objects, types.ObjectIdentifier{Key: &name})
		}
		out, err := b.client.DeleteObjects(ctx, &s3.DeleteObjectsInput{Bucket: &b.bucket, Delete: request})
		if err != nil {
			return failure(err, "delete %d objects", len(chunk))
		}
		// The call succeeds even if every key fails.
		for _, e := range out.Errors {
			if code := aws.ToString(e.Code); code != "NoSuchKey" {
				cause := &smithy.GenericAPIError{Code: code, Message: aws.ToString(e.Message)}
				return failure(cause, "delete object %s", aws.ToString(e.Key))
			}
		}
	}
	return nil
}

// optional returns nil for "", which the SDK then leaves out.
func optional(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

func byteRange(offset, length int64) string {
	if length == storage.ToEnd || offset+length < 0 { // The sum may overflow.
		return fmt.Sprintf("bytes=%d-", offset)
	}
	return fmt.Sprintf("bytes=%d-%d", offset, offset+length-1)
}
