package client

import "github.com/sealfeed/sealfeed/shared/api"

// Deletes is what [Subscription.Process] does with a tombstone.
type Deletes string

// The choices for [ProcessOptions.Deletes].
const (
	TransformDeletes Deletes = ""     // give it to the transform; if that fails, the run stops
	PassDeletes      Deletes = "pass" // copy it to the output, without the transform
	SkipDeletes      Deletes = "skip" // leave it out
)

// sort divides a page into what the transform gets, and what is appended after its output.
func (d Deletes) sort(records []api.Record) (input, passed []api.Record) {
	input = make([]api.Record, 0, len(records))
	for _, r := range records {
		switch {
		case r.Form != api.Tombstone || d == TransformDeletes:
			input = append(input, r)
		case d == PassDeletes:
			passed = append(passed, r)
		}
	}
	return input, passed
}

// inOrder returns how many of the records can be one page. Nothing says which of a page's inputs an output comes from, so
// a key's last input must be its winner: the page ends before a key comes again at a lower version. It also ends before
// a key comes again after a tombstone that is passed, since that is appended last.
func (d Deletes) inOrder(records []api.Record) int {
	last := make(map[string]*api.Record, len(records))
	for i := range records {
		r := &records[i]
		if r.Key == "" || (r.Form == api.Tombstone && d == SkipDeletes) {
			continue
		}
		before := last[r.Key]
		if before != nil && (r.Version < before.Version || (before.Form == api.Tombstone && d == PassDeletes)) {
			return i
		}
		last[r.Key] = r
	}
	return len(records)
}

// withVersions gives each output that has no version that of its key's last input. Otherwise a late input would win.
func withVersions(output, input []api.Record) []api.Record {
	if len(output) == 0 {
		return nil
	}
	versions := make(map[string]int64, len(input))
	for i := range input {
		versions[input[i].Key] = input[i].Version
	}
	for i := range output {
		r := &output[i]
		if version := versions[r.Key]; version != 0 && r.Version == 0 && !r.HasVersion {
			r.Version, r.HasVersion = version, true
		}
	}
	return output
}
