// Package glue registers Iceberg tables in a database of AWS Glue's catalog, where Athena finds them.
package glue

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/iceberg/refresh"
	"github.com/sealfeed/sealfeed/shared/internal/table"
)

// Database is a [refresh.Registry].
type Database struct {
	config aws.Config
	name   string
}

// New returns a database that exists.
func New(config aws.Config, name string) *Database { return &Database{config: config, name: name} }

// TableName returns a feed's name as Athena allows it: in lower case, with _ for each dot and dash.
func TableName(feed string) string {
	return strings.NewReplacer(".", "_", "-", "_").Replace(strings.ToLower(feed))
}

// A table's parameters say whose it is, so that no other is ever replaced or deleted.
const (
	feedParameter = "sealfeed.feed"
	idParameter   = "sealfeed.id"
	revParameter  = "sealfeed.rev"
)

type request struct {
	DatabaseName string
	Name         string      `json:",omitempty"`
	TableInput   *definition `json:",omitempty"`
	VersionID    string      `json:"VersionId,omitempty"`
	SkipArchive  bool        `json:",omitempty"`
}

type definition struct {
	Name, TableType   string
	Parameters        map[string]string
	StorageDescriptor struct {
		Location string
		Columns  []column
	}
	VersionID string `json:"VersionId,omitempty"` // only in an answer
}

type column struct{ Name, Type string }

// get returns a feed's table, or nil.
func (d *Database) get(ctx context.Context, feed string) (*definition, error) {
	var answer struct{ Table *definition }
	err := d.call(ctx, "GetTable", request{DatabaseName: d.name, Name: TableName(feed)}, &answer)
	if errors.Is(err, errNotFound) {
		return nil, nil
	}
	return answer.Table, err
}

// Register implements [refresh.Registry].
func (d *Database) Register(ctx context.Context, t refresh.Registration) error {
	old, err := d.get(ctx, t.Feed.Name)
	if err != nil {
		return err
	}
	next := &definition{Name: TableName(t.Feed.Name), TableType: "EXTERNAL_TABLE", Parameters: map[string]string{
		"table_type": "ICEBERG", "metadata_location": t.Metadata,
		feedParameter: t.Feed.Name, idParameter: string(t.Feed.ID), revParameter: strconv.FormatInt(t.Rev, 10),
	}}
	next.StorageDescriptor.Location = t.Location
	for _, c := range t.Columns {
		next.StorageDescriptor.Columns = append(next.StorageDescriptor.Columns, column{c.Name, hiveType(c.Type)})
	}
	if old == nil {
		return d.call(ctx, "CreateTable", request{DatabaseName: d.name, TableInput: next}, nil)
	}
	if old.Parameters[feedParameter] != t.Feed.Name {
		return api.ErrInvalidRequest.Withf("the Glue database %s has another table named %s: drop that, or use a feed of another name",
			d.name, next.Name)
	}
	if rev, _ := strconv.ParseInt(old.Parameters[revParameter], 10, 64); old.Parameters[idParameter] == string(t.Feed.ID) && rev > t.Rev {
		return nil
	}
	return d.call(ctx, "UpdateTable", request{DatabaseName: d.name, TableInput: next, VersionID: old.VersionID, SkipArchive: true}, nil)
}

// Unregister implements [refresh.Registry].
func (d *Database) Unregister(ctx context.Context, feed catalog.Identity) error {
	old, err := d.get(ctx, feed.Name)
	if err != nil || old == nil || old.Parameters[idParameter] != string(feed.ID) {
		return err
	}
	return d.call(ctx, "DeleteTable", request{DatabaseName: d.name, Name: old.Name}, nil)
}

// hiveType returns the type that Glue shows for a column. Engines go by the table's own metadata.
func hiveType(name api.ColumnType) string {
	switch t, _ := table.ParseType(name); t.Kind { // It comes from a schema.
	case table.KindInteger:
		return "bigint"
	case table.KindTimestamp, table.KindTimestampTZ:
		return "timestamp"
	case table.KindDecimal, table.KindDouble, table.KindBoolean, table.KindDate, table.KindBinary:
		return t.String()
	default:
		return "string"
	}
}
