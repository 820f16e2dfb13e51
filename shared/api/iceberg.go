package api

import (
	"slices"
	"strings"
	"time"
)

// Limits of a feed's Iceberg table.
const (
	MaxIcebergS         = 7 * 24 * 60 * 60   // of [Settings.IcebergS]
	IcebergSnapshotLife = 7 * 24 * time.Hour // of any snapshot but the newest
	MaxIcebergSnapshots = 3000               // beyond which the oldest expire sooner
)

// IcebergName is a table's name in the Iceberg catalog.
type IcebergName struct {
	Namespace string `json:"namespace"` // with dots between its levels
	Table     string `json:"table"`
}

// IcebergNameOf cuts a feed's name at its last dot. One with no dot is in the namespace default.
func IcebergNameOf(feed string) IcebergName {
	dot := strings.LastIndexByte(feed, '.')
	if dot < 0 {
		return IcebergName{Namespace: "default", Table: feed}
	}
	return IcebergName{Namespace: feed[:dot], Table: feed[dot+1:]}
}

func (n IcebergName) String() string { return n.Namespace + "." + n.Table }

// Check refuses a name that has an empty part.
func (n IcebergName) Check() error {
	if slices.Contains(strings.Split(n.String(), "."), "") {
		return ErrInvalidRequest.Withf("%q cannot name an Iceberg table, since a part of it is empty: use a fork with another name", n)
	}
	return nil
}

// IcebergTable is the state of a feed's Iceberg table.
type IcebergTable struct {
	IcebergName
	Snapshot  int64     `json:"snapshot"` // the newest one's id, or 0 while there is none
	Commit    CommitNum `json:"commit"`   // whose table that snapshot is
	Refreshed time.Time `json:"refreshed,omitzero"`
	Rows      int64     `json:"rows"`
	Bytes     int64     `json:"bytes"`   // of its data files and delete files
	Written   int64     `json:"written"` // the bytes of all that its refresh wrote

	Error  string    `json:"error,omitzero"`  // why the last refresh failed
	Wanted CommitNum `json:"wanted,omitzero"` // while a refresh is under way: repeat the request with this as its Commit
}

// RefreshRequest asks for a feed's Iceberg table to be brought up to date.
type RefreshRequest struct {
	Commit CommitNum `json:"commit,omitzero"` // the Wanted of the answer before; 0 in the first request
}
