package fetch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/sealfeed/sealfeed/shared/internal/connector/s3client"
)

// openS3 takes BUCKET/KEY. As for the AWS command line, the key is all that follows, with nothing escaped.
func openS3(ctx context.Context, location string) (*File, error) {
	bucket, key, _ := strings.Cut(location, "/")
	if bucket == "" || key == "" || strings.ContainsAny(bucket, ":@") {
		return nil, errors.New("write s3://bucket/key; the credentials are found as the AWS command line finds them")
	}
	client, err := s3client.New(ctx, silence)
	if err != nil {
		return nil, err
	}
	shown := "s3://" + location
	object, err := client.GetObject(ctx, &s3.GetObjectInput{Bucket: &bucket, Key: &key})
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok && response.HTTPStatusCode() >= http.StatusInternalServerError {
		return nil, statusError(shown, response.HTTPStatusCode())
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", shown, err)
	}
	body := &download{ReadCloser: object.Body, shown: shown, size: -1}
	if object.ContentLength != nil {
		body.size = *object.ContentLength
	}
	return &File{ReadCloser: body, Size: body.size, Path: key, Shown: shown}, nil
}
