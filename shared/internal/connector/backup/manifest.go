package backup

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format"
)

const (
	manifestFolder = "backups"
	manifestFile   = "manifest"
	manifestMagic  = "sealfeed-backup"
)

// Backup is one backup's manifest.
type Backup struct {
	Number   int       `json:"-"`
	ID       string    `json:"id"` // tells it from backups of that number in other places
	Time     time.Time `json:"time"`
	AllFeeds bool      `json:"all_feeds"` // it took every feed that its token could see
	Feeds    []Feed    `json:"feeds"`

	Captured time.Time     `json:"captured,omitzero"` // after its subscriptions were read, and before its feeds were held
	Pruned   FeedPositions `json:"pruned,omitempty"`  // what prunes have dropped from this backup and those just before it
}

// Feed is one feed of a backup.
type Feed struct {
	api.FeedImage `json:"feed"`
	Lineage       api.Lineage             `json:"lineage"`
	Version       string                  `json:"version"` // of its snapshot
	Subscriptions []api.SubscriptionImage `json:"subscriptions"`
	Segments      []Segment               `json:"segments"` // in order, from Trimmed to Head
}

// Size is how many bytes the feed's segments take.
func (f *Feed) Size() (bytes int64) {
	for _, s := range f.Segments {
		bytes += s.Size
	}
	return bytes
}

func manifestName(number int) string {
	return fmt.Sprintf("%s/%06d/%s", manifestFolder, number, manifestFile)
}

func sha256Hex(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func (b *Backup) encode() ([]byte, error) { return encodeFile(manifestMagic, b) }

// encodeFile returns a line with the format's version and the checksum of the rest, and then a document as JSON.
func encodeFile[T any](magic string, document T) ([]byte, error) {
	body, err := json.Marshal(document, json.Deterministic(true))
	body = append(body, '\n')
	return append(fileHeader(magic, format.Backup.Newest, body), body...), err
}

func fileHeader(magic string, version int64, body []byte) []byte {
	// The checksum covers the version too, so that damage there is not taken for a newer release.
	sum := sha256Hex(append(fmt.Appendf(nil, "%d\n", version), body...))
	return fmt.Appendf(nil, "%s %d %s\n", magic, version, sum)
}

func decodeFile[T any](magic string, data []byte, document *T) error {
	var version int64
	_, body, _ := bytes.Cut(data, []byte("\n"))
	header := data[:len(data)-len(body)]
	_, err := fmt.Sscanf(string(header), magic+" %d", &version)
	if err != nil || !bytes.Equal(header, fileHeader(magic, version, body)) {
		return errors.New("its checksum does not match")
	}
	if err := format.Backup.Check(version); err != nil {
		return err
	}
	return json.Unmarshal(body, document)
}

func decodeManifest(data []byte) (*Backup, error) {
	b := new(Backup)
	if err := decodeFile(manifestMagic, data, b); err != nil {
		return nil, err
	}
	for i := range b.Feeds {
		feed := &b.Feeds[i]
		feed.Heritage = cmp.Or(feed.Heritage, feed.root()) // A manifest of version 1 has none.
		if err := cmp.Or(feed.checkSegments(), feed.checkNames()); err != nil {
			return nil, err
		}
	}
	return b, nil
}

// checkNames refuses ids that could not be part of a file's name.
func (f *Feed) checkNames() error {
	for _, id := range append(f.Heritages(), f.Ledger...) {
		if err := api.CheckName("id", id); err != nil {
			return err
		}
	}
	return nil
}

func (f *Feed) checkSegments() error {
	next := f.Trimmed.Offset
	for _, s := range f.Segments {
		if s.Lo != next || s.Hi < s.Lo || s.Size <= 0 || !segmentNames.MatchString(s.name()) {
			return fmt.Errorf("feed %q has no sound segment at offset %d", f.Name, next)
		}
		next = s.Hi
	}
	if next != f.Head.Offset {
		return fmt.Errorf("the segments of feed %q end at offset %d, and not at its head", f.Name, next)
	}
	return nil
}

// Damage is a file of a place that is missing or wrong.
type Damage struct {
	File   string `json:"file"`
	Detail string `json:"detail"`
}

func (d *Damage) Error() string { return fmt.Sprintf("%s cannot be read: %s", d.File, d.Detail) }

// listNumbers returns the numbers of a place's backups, oldest first.
func listNumbers(ctx context.Context, place Place) (numbers []int, err error) {
	files, err := place.List(ctx, manifestFolder)
	for _, file := range files {
		if n, err := strconv.Atoi(path.Base(path.Dir(file.Name))); err == nil && file.Name == manifestName(n) {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

// readManifest reads one backup. A manifest that cannot be decoded is a [*Damage].
func readManifest(ctx context.Context, place Place, number int) (*Backup, error) {
	data, err := place.Get(ctx, manifestName(number))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no backup %d in %s: %w", number, place.Path(""), fs.ErrNotExist)
	} else if err != nil {
		return nil, err
	}
	b, err := decodeManifest(data)
	if err != nil {
		return nil, &Damage{place.Path(manifestName(number)), err.Error()}
	}
	b.Number = number
	return b, nil
}

// List yields a place's backups, newest first. It goes on after a [*Damage], and after no other error.
func List(ctx context.Context, place Place) iter.Seq2[*Backup, error] {
	return func(yield func(*Backup, error) bool) {
		numbers, err := listNumbers(ctx, place)
		if err == nil && len(numbers) == 0 {
			err = fmt.Errorf("%w in %s", errNoBackups, place.Path(""))
		}
		if err != nil {
			yield(nil, err)
			return
		}
		for _, number := range slices.Backward(numbers) {
			b, err := readManifest(ctx, place, number)
			if errors.Is(err, fs.ErrNotExist) {
				continue // It has just been pruned.
			}
			if !yield(b, err) || err != nil && !isDamage(err) {
				return
			}
		}
	}
}

var errNoBackups = errors.New("there are no backups")

func isDamage(err error) bool {
	_, ok := errors.AsType[*Damage](err)
	return ok
}
