// Package bucket opens S3 and DynamoDB for `sealfeed serve --bucket` and `sealfeed recover`. It is apart from package lambda because
// it finds credentials as the AWS command line does, which the functions have no need to carry.
package bucket

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	awsstorage "github.com/sealfeed/sealfeed/shared/internal/storage/aws"
)

const checkTimeout = 20 * time.Second

// Open returns the backend on a bucket and a table, once it has read from both. An empty region is
// taken from the environment or the profile.
func Open(ctx context.Context, bucket, table, region string) (app.Backend, error) {
	cfg, err := loadConfig(ctx, region)
	if err != nil {
		return app.Backend{}, err
	}
	ports := awsstorage.New(cfg, awsstorage.Resources{Bucket: bucket, Table: table, Queues: awsstorage.Queues{WakePrefix: wakePrefix(table)}})

	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	if _, err := ports.Blobs.List(ctx, "probe/", ""); err != nil {
		return app.Backend{}, fmt.Errorf("cannot use the bucket %q in %s: %w", bucket, cfg.Region, err)
	}
	if _, err := ports.Table.Get(ctx, storage.Key{Partition: "probe", Sort: "probe"}); err != nil && !errors.Is(err, storage.ErrNotFound) {
		return app.Backend{}, fmt.Errorf("cannot use the table %q in %s, which needs the string keys pk and sk: %w", table, cfg.Region, err)
	}
	return app.Backend{Name: "aws", Bucket: bucket, Blobs: ports.Blobs, Table: ports.Table, Queue: ports.Queue}, nil
}

// wakePrefix is the one that a deployed stack uses for its own table, so that the stack's functions
// and a server beside them may wake each other's polls.
func wakePrefix(table string) string {
	const room = 42 // a queue's name has 80 characters, and no dots
	return strings.ReplaceAll(table[:min(len(table), room)], ".", "-") + "_wake_"
}

func loadConfig(ctx context.Context, region string) (aws.Config, error) {
	cfg, err := config.LoadDefaultConfig(ctx, config.WithRegion(region))
	if err != nil {
		return cfg, fmt.Errorf("reading the AWS configuration: %w", err)
	}
	if cfg.Region == "" {
		return cfg, errors.New("no AWS region is set: give --region, or set AWS_REGION")
	}
	return cfg, nil
}
