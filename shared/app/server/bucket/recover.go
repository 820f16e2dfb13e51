package bucket

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/connector/backup"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	awsstorage "github.com/sealfeed/sealfeed/shared/internal/storage/aws"
	"github.com/sealfeed/sealfeed/shared/internal/storage/local"
)

// restoreTimeout is how long DynamoDB gets to restore a table.
const restoreTimeout = 12 * time.Hour

// Past names a stack's storage as it was at some time.
type Past struct {
	Bucket, Table, Region string
	Time                  time.Time
}

// Visit calls use with the feeds as they were. It changes nothing of the stack: DynamoDB restores the table
// under another name, which is deleted afterwards, and the objects are read from the bucket's versions. No background
// work is done, so nothing is trimmed and no webhook is called. Note is told of each step.
func (p Past) Visit(ctx context.Context, note func(string), use func(backup.Past) error) (err error) {
	cfg, err := loadConfig(ctx, p.Region)
	if err != nil {
		return err
	}
	tables, name := dynamodb.NewFromConfig(cfg), p.Table+"-recovered-"+strings.ToLower(rand.Text()[:8])
	note(fmt.Sprintf("Restoring the table as %s. That can take an hour or more.", name))
	_, err = tables.RestoreTableToPointInTime(ctx, &dynamodb.RestoreTableToPointInTimeInput{
		SourceTableName: &p.Table, TargetTableName: &name, RestoreDateTime: &p.Time,
	})
	if err != nil {
		return fmt.Errorf("restore table %s as of %s: %w", p.Table, p.Time.Format(time.RFC3339), err)
	}
	defer func() {
		if _, failure := tables.DeleteTable(context.WithoutCancel(ctx), &dynamodb.DeleteTableInput{TableName: &name}); failure != nil {
			err = errors.Join(err, fmt.Errorf("table %s is left, and should be deleted: %w", name, failure))
		}
	}()
	if err := dynamodb.NewTableExistsWaiter(tables).Wait(ctx, &dynamodb.DescribeTableInput{TableName: &name}, restoreTimeout); err != nil {
		return fmt.Errorf("wait for table %s: %w", name, err)
	}
	present := catalog.New(awsstorage.NewTable(cfg, p.Table))
	ledger := func(ctx context.Context, heritage string) ([]api.LedgerEntry, error) {
		return present.HeritageEntries(ctx, catalog.FeedID(heritage))
	}
	return visit(cfg, p.Bucket, name, func(server *client.Client) error {
		return use(backup.Past{Server: server, Time: p.Time, Ledger: ledger})
	})
}

// visit serves a table and a bucket's versions to one client. The packs of the streams that were not yet sealed go
// to a temporary folder.
func visit(cfg aws.Config, bucket, table string, use func(*client.Client) error) error {
	dir, err := os.MkdirTemp("", "sealfeed-recover-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	scratch, err := local.Open(dir)
	if err != nil {
		return err
	}
	defer scratch.Close()
	ports, token := scratch.Ports(), rand.Text()
	ports.Table = awsstorage.NewTable(cfg, table)
	ports.Blobs = pastBlobs{Blobs: ports.Blobs, bucket: awsstorage.NewBlobs(cfg, bucket)}
	a, err := app.New(ports, app.Config{Backend: "aws", RootTokenSHA256: app.HashToken(token)})
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	server := &http.Server{Handler: a.Handler(app.All), ReadHeaderTimeout: time.Minute}
	defer server.Close()
	go func() { _ = server.Serve(listener) }() // If it fails, so does the client.
	past, err := client.New("http://"+listener.Addr().String(), client.WithToken(token))
	if err != nil {
		return err
	}
	defer past.Close()
	return use(past)
}

// pastBlobs writes to scratch space, and reads what is not there from a bucket, even if it has been deleted.
type pastBlobs struct {
	storage.Blobs
	bucket *awsstorage.Blobs
}

func (b pastBlobs) Get(ctx context.Context, name string, offset, length int64) ([]byte, error) {
	data, err := b.Blobs.Get(ctx, name, offset, length)
	if errors.Is(err, storage.ErrNotFound) {
		data, err = b.bucket.Get(ctx, name, offset, length)
	}
	if errors.Is(err, storage.ErrNotFound) {
		data, err = b.bucket.GetDeleted(ctx, name, offset, length)
	}
	return data, err
}
