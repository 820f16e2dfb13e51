//go:build aws

package aws

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/testing/storagetest"
)

// emulator returns the configuration for the server at AWS_ENDPOINT_URL, and a name that is new to it.
func emulator(t *testing.T) (aws.Config, string) {
	endpoint := os.Getenv("AWS_ENDPOINT_URL")
	u, err := url.Parse(endpoint)
	if err != nil || u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback() {
		t.Fatalf("AWS_ENDPOINT_URL is %q; it must name an emulator on this machine, such as http://127.0.0.1:4566", endpoint)
	}
	return testConfig(endpoint), "porttest-" + strings.ToLower(rand.Text())
}

func makeBucket(t *testing.T, cfg aws.Config, name string) *Blobs {
	blobs := NewBlobs(cfg, name)
	_, err := blobs.client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &name})
	must(t, err)
	return blobs
}

// Each service has a test of its own, so that an emulator need not have all three.

func TestBlobsConformance(t *testing.T) {
	cfg, name := emulator(t)
	storagetest.RunBlobs(t, makeBucket(t, cfg, name))
}

func TestTableConformance(t *testing.T) {
	cfg, name := emulator(t)
	tables := dynamodb.NewFromConfig(cfg)
	_, err := tables.CreateTable(t.Context(), &dynamodb.CreateTableInput{
		TableName:   &name,
		BillingMode: types.BillingModePayPerRequest,
		AttributeDefinitions: []types.AttributeDefinition{
			{AttributeName: new(partitionAttr), AttributeType: types.ScalarAttributeTypeS},
			{AttributeName: new(sortAttr), AttributeType: types.ScalarAttributeTypeS},
		},
		KeySchema: []types.KeySchemaElement{
			{AttributeName: new(partitionAttr), KeyType: types.KeyTypeHash},
			{AttributeName: new(sortAttr), KeyType: types.KeyTypeRange},
		},
	})
	must(t, err)
	t.Cleanup(func() {
		_, err := tables.DeleteTable(context.Background(), &dynamodb.DeleteTableInput{TableName: &name})
		must(t, err)
	})
	storagetest.RunTable(t, NewTable(cfg, name))
}

func TestQueueConformance(t *testing.T) {
	cfg, name := emulator(t)
	makeQueue := func(suffix string) string {
		out, err := sqs.NewFromConfig(cfg).CreateQueue(t.Context(), &sqs.CreateQueueInput{QueueName: new(name + suffix)})
		must(t, err)
		return *out.QueueUrl
	}
	queues := Queues{SealURL: makeQueue("-seal"), UpkeepURL: makeQueue("-upkeep"), WakePrefix: name + "-wake-"}
	storagetest.RunQueue(t, NewQueue(cfg, queues))
}

func TestOpenByVersionAndETag(t *testing.T) {
	cfg, bucket := emulator(t)
	blobs := makeBucket(t, cfg, bucket)
	_, err := blobs.client.PutBucketVersioning(t.Context(), &s3.PutBucketVersioningInput{
		Bucket: &bucket, VersioningConfiguration: &s3types.VersioningConfiguration{Status: s3types.BucketVersioningStatusEnabled},
	})
	must(t, err)
	const key = "inbox/Orders/a b+c%20é?#&=.csv"
	put := func(body string) Source {
		out, err := blobs.client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &bucket, Key: new(key), Body: strings.NewReader(body)})
		must(t, err)
		return Source{Key: key, Version: *out.VersionId, ETag: strings.Trim(*out.ETag, `"`)}
	}
	first, second := put("first"), put("second")
	for _, c := range []struct {
		source Source
		want   string
		err    error
	}{
		{Source{Key: key}, "second", nil},
		{first, "first", nil},
		{Source{Key: key, ETag: second.ETag}, "second", nil},
		{Source{Key: key, ETag: first.ETag}, "", ErrChanged},
		{Source{Key: "inbox/none"}, "", storage.ErrNotFound},
	} {
		var got []byte
		r, err := blobs.Open(t.Context(), c.source)
		if err == nil {
			got, err = io.ReadAll(r)
			must(t, r.Close())
		}
		if string(got) != c.want || !errors.Is(err, c.err) {
			t.Errorf("%+v: got %q, %v; want %q, %v", c.source, got, err, c.want, c.err)
		}
	}
}
