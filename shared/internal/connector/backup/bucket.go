package backup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/sealfeed/sealfeed/shared/internal/connector/s3client"
)

// bucket is a [Place] under a prefix of an S3 bucket.
type bucket struct {
	client *s3.Client
	name   string
	prefix string // empty, or ending in a slash
}

func openBucket(ctx context.Context, location string, silence time.Duration) (Place, error) {
	name, prefix, _ := strings.Cut(location, "/")
	if name == "" {
		return nil, errors.New("the bucket is missing: write s3://bucket/prefix")
	}
	if prefix = strings.Trim(prefix, "/"); prefix != "" {
		prefix += "/"
	}
	client, err := s3client.New(ctx, silence)
	if err != nil {
		return nil, err
	}
	return bucket{client, name, prefix}, nil
}

func (b bucket) Path(name string) string { return "s3://" + b.name + "/" + b.prefix + name }

// explain gives a missing or an existing object the errors that a folder has for them.
func (b bucket) explain(name string, err error) error {
	if err == nil {
		return nil
	}
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok && response.HTTPStatusCode() == http.StatusPreconditionFailed {
		err = fs.ErrExist
	} else if _, missing := errors.AsType[*types.NoSuchKey](err); missing {
		err = fs.ErrNotExist
	}
	return fmt.Errorf("%s: %w", b.Path(name), err)
}

func (b bucket) put(ctx context.Context, name string, data []byte, ifNoneMatch *string) error {
	_, err := b.client.PutObject(ctx, &s3.PutObjectInput{
		Bucket: &b.name, Key: new(b.prefix + name), Body: bytes.NewReader(data), IfNoneMatch: ifNoneMatch,
	})
	return b.explain(name, err)
}

func (b bucket) Put(ctx context.Context, name string, data []byte) error {
	return b.put(ctx, name, data, nil)
}

func (b bucket) Create(ctx context.Context, name string, data []byte) error {
	err := b.put(ctx, name, data, new("*"))
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	// If the reply to a first try was lost, the object that is in the way is this one.
	switch there, reading := b.Get(ctx, name); {
	case reading == nil && bytes.Equal(there, data):
		return nil
	case reading != nil && !errors.Is(reading, fs.ErrNotExist):
		return reading
	}
	return err
}

func (b bucket) Get(ctx context.Context, name string) ([]byte, error) {
	out, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: new(b.prefix + name)})
	if err != nil {
		return nil, b.explain(name, err)
	}
	defer out.Body.Close()
	data, err := io.ReadAll(out.Body)
	return data, b.explain(name, err)
}

func (b bucket) List(ctx context.Context, folder string) (files []File, err error) {
	pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: new(b.prefix + folder + "/")})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, b.explain(folder, err)
		}
		for _, o := range page.Contents {
			name := strings.TrimPrefix(aws.ToString(o.Key), b.prefix)
			files = append(files, File{Name: name, Size: aws.ToInt64(o.Size), Modified: aws.ToTime(o.LastModified)})
		}
	}
	return files, nil
}

func (b bucket) Delete(ctx context.Context, name string) error {
	_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: new(b.prefix + name)})
	return b.explain(name, err)
}
