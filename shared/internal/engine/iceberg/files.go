package iceberg

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// FileName names a new file of a table. It starts with the Rev of the item that its writer has read: once that has moved on, the
// file is either in use or never will be. It also has the file's size, which a reader asks for and a backend does not tell.
func FileName(folder string, rev int64, rand storage.Rand, size int, extension string) string {
	return fmt.Sprintf("%s%012d-%s-%d.%s", folder, rev, catalog.NewID(rand), size, extension)
}

// ParseFileName returns what [FileName] was given.
func ParseFileName(object string) (rev, size int64, ok bool) {
	stem, _, _ := strings.Cut(path.Base(object), ".")
	parts := strings.Split(stem, "-")
	if len(parts) != 3 {
		return 0, 0, false
	}
	rev, revErr := strconv.ParseInt(parts[0], 10, 64)
	size, sizeErr := strconv.ParseInt(parts[2], 10, 64)
	return rev, size, revErr == nil && sizeErr == nil
}

// CredentialLife is how long a credential for a table's files lasts.
const CredentialLife = time.Hour

// Ticket returns a credential with which [Tables.CheckTicket] lets a reader get that table's files, and when it ends.
func (t *Tables) Ticket(table Table) (ticket string, expires time.Time) {
	expires = t.Clock.Now().Add(CredentialLife).Truncate(time.Second)
	text := fmt.Sprint(expires.Unix(), ":", table.Feed.Name)
	return sign(table.Secret, text) + ":" + text, expires
}

func sign(secret, text string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil))
}

// CheckTicket refuses a ticket that has ended, or is not for the table of that feed.
func (t *Tables) CheckTicket(ctx context.Context, ticket string, feed catalog.FeedID) error {
	refusal := api.ErrForbidden.Withf("the credential is wrong, has expired or is for another table: load the table from the catalog again")
	signature, text, _ := strings.Cut(ticket, ":")
	digits, name, _ := strings.Cut(text, ":")
	expires, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || t.Clock.Now().Unix() >= expires || api.CheckName("feed id", string(feed)) != nil {
		return refusal
	}
	state, err := t.Catalog.IcebergTable(ctx, feed)
	if err != nil {
		return err
	}
	if state.Rev == 0 || !hmac.Equal([]byte(signature), []byte(sign(state.Secret, text))) {
		return refusal
	}
	f, err := t.Catalog.FeedByID(ctx, catalog.Identity{Name: name, ID: feed})
	if errors.Is(err, api.ErrFeedNotFound) || (err == nil && f.Settings.IcebergS == 0) {
		return refusal
	}
	return err
}
