package backup

import (
	"context"
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"sync"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

const segmentFolder = "segments"

// segmentNames matches a segment's file, and what an interrupted write of one leaves. No other file is ever deleted.
var segmentNames = regexp.MustCompile(`^` + segmentFolder + `/[0-9a-f]{64}(\.\d+\` + partialSuffix + `)?$`)

// Segment is a file that has what a feed held of the offsets [Lo, Hi).
type Segment struct {
	Lo     api.Offset `json:"lo"`
	Hi     api.Offset `json:"hi"`
	SHA256 string     `json:"sha256"`
	Size   int64      `json:"size"`
}

func (s Segment) name() string { return segmentFolder + "/" + s.SHA256 }

func (s Segment) within(ranges []api.OffsetRange) bool {
	return slices.ContainsFunc(ranges, func(r api.OffsetRange) bool { return r[0] <= s.Lo && s.Hi-1 <= r[1] })
}

// read returns the segment's bytes. If they are missing or wrong, the error is a [*Damage].
func (s Segment) read(ctx context.Context, place Place) ([]byte, error) {
	data, err := place.Get(ctx, s.name())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, &Damage{place.Path(s.name()), "it is missing"}
	case err == nil && sha256Hex(data) != s.SHA256:
		return nil, &Damage{place.Path(s.name()), "its checksum does not match"}
	}
	return data, err
}

// findDamage reads some segments, and returns what is wrong with those that are not sound, by their SHA-256.
func findDamage(ctx context.Context, place Place, segments []Segment) (map[string]error, error) {
	var mu sync.Mutex
	damaged := map[string]error{}
	err := workgroup.Each(ctx, segments, parallel, func(ctx context.Context, _ int, s Segment) error {
		_, err := s.read(ctx, place)
		if !isDamage(err) {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		damaged[s.SHA256] = err
		return nil
	})
	return damaged, err
}

// segmentFiles is the size of each segment's file in a place, by name.
type segmentFiles map[string]int64

func listSegments(ctx context.Context, place Place) (segmentFiles, error) {
	files, err := place.List(ctx, segmentFolder)
	sizes := segmentFiles{}
	for _, file := range files {
		if segmentNames.MatchString(file.Name) {
			sizes[file.Name] = file.Size
		}
	}
	return sizes, err
}

func (f segmentFiles) has(s Segment) bool { return f[s.name()] == s.Size }

// checkAll returns a [*Damage] for the first of a backup's segments whose file is missing or has another size.
func (f segmentFiles) checkAll(place Place, b *Backup) error {
	for _, feed := range b.Feeds {
		for _, s := range feed.Segments {
			if !f.has(s) {
				return &Damage{place.Path(s.name()), "it is missing, or has the wrong size"}
			}
		}
	}
	return nil
}
