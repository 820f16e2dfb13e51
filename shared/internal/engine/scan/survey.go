package scan

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
)

const (
	maxMembers = 16384     // as many as a spreadsheet has columns
	stepBytes  = 256 << 20 // of payloads, after which a request stops surveying
	// wholeValue names the member that shares its column with whole payloads in a lasting layout.
	wholeValue = "value"
)

var surveyStamp = frame.Stamp{Letters: "SFSV", Format: format.Survey}

// survey is what the rows so far have shown of their columns. It is saved as JSON.
type survey struct {
	Rows    int64         `json:"rows"`
	Members []member      `json:"members"` // by the splitter's numbers
	Keys    table.Profile `json:"keys"`
	Holders keyHolders    `json:"holders"`

	HasValues bool          `json:"has_values"` // some payload is not a row
	Values    table.Profile `json:"values"`     // of those payloads
	AnyValues table.Profile `json:"any_values"` // of those, and of the member named by wholeValue
}

type member struct {
	Name    string        `json:"name"`
	Profile table.Profile `json:"profile"`
	Misfit  bool          `json:"misfit,omitzero"` // some cell is not of the type that the schema has for it now

	// Where it first appears, in key order.
	Seen       bool   `json:"seen"`
	FirstKey   string `json:"first_key"`
	FirstPlace int    `json:"first_place"`
}

func (s *survey) names() []string {
	names := make([]string, len(s.Members))
	for i := range s.Members {
		names[i] = s.Members[i].Name
	}
	return names
}

// observe takes a record that is not a tombstone.
func (s *survey) observe(r *api.Record, row *splitter, schema *table.Schema) error {
	s.Rows++
	if !row.split(r) {
		value := table.WholeValue(r.Form, r.Value)
		s.HasValues = true
		s.Values.Observe(value)
		s.AnyValues.Observe(value)
	}
	if len(row.names) > maxMembers {
		return api.ErrTooLarge.Withf("the rows have more than %d different members, which is too many for a table: use `sealfeed export`",
			maxMembers)
	}
	for _, name := range row.names[len(s.Members):] {
		s.Members = append(s.Members, member{Name: name})
	}
	for place, number := range row.found {
		m, cell := &s.Members[number], row.cells[number]
		if !m.Seen || r.Key < m.FirstKey {
			m.Seen, m.FirstKey, m.FirstPlace = true, r.Key, place
		}
		m.Profile.Observe(cell)
		if m.Name == wholeValue {
			s.AnyValues.Observe(cell)
		}
		if schema != nil && !m.Misfit {
			_, err := schema.TypeOf(m.Name).Convert(cell)
			m.Misfit = err != nil
		}
	}
	s.Keys.ObserveText([]byte(r.Key))
	s.Holders.observe(r.Key, row, s.Rows == 1)
	return nil
}

// keyHolders are the members that have held the key, or a part of a composite key, in every row so far.
type keyHolders struct {
	Whole []int   `json:"whole"`
	Parts [][]int `json:"parts"` // empty once that is ruled out
}

func (h *keyHolders) observe(key string, row *splitter, isFirst bool) {
	if isFirst {
		h.Whole = slices.Clone(row.found)
		for range table.KeyParts(key) {
			h.Parts = append(h.Parts, slices.Clone(row.found))
		}
	}
	narrow := func(numbers []int, text string) []int {
		return slices.DeleteFunc(numbers, func(n int) bool { return row.cells[n] == nil || string(table.Text(row.cells[n])) != text })
	}
	h.Whole = narrow(h.Whole, key)
	if len(h.Parts) == 0 {
		return
	}
	parts := table.KeyParts(key)
	possible := len(parts) == len(h.Parts)
	for i := 0; possible && i < len(parts); i++ {
		h.Parts[i] = narrow(h.Parts[i], parts[i])
		possible = len(h.Parts[i]) > 0
	}
	if !possible {
		h.Parts = nil
	}
}

func (h *keyHolders) holdKey() bool { return len(h.Whole) > 0 || len(h.Parts) > 0 }

// needsSurvey reports whether the rows must be read to know their columns. A schema describes the table, but not the
// records that came before it.
func (j *job) needsSurvey(overrides []override) bool {
	if j.schema == nil || slices.ContainsFunc(overrides, override.dependsOnCells) {
		return true
	}
	if j.History {
		return j.mixed
	}
	return !j.isTable() && j.schema.Commit > 1
}

// surveyRows sets j.survey, or goes a step towards that.
func (j *job) surveyRows(ctx context.Context) (done bool, err error) {
	if j.survey, err = j.loadSurvey(ctx, j.place.span.Hi); j.survey != nil || err != nil {
		j.place.surveyed = 0
		return true, err
	}
	var s *survey
	if j.place.surveyed > 0 {
		if s, err = j.loadSurvey(ctx, j.place.surveyed); err != nil {
			return false, err
		}
	}
	if s == nil {
		s, j.place.surveyed = new(survey), j.place.span.Lo
	}
	if j.place.surveyed, err = j.surveyStep(ctx, s, j.place.surveyed); err != nil {
		return false, err
	}
	if j.place.surveyed < j.place.span.Hi {
		return false, j.saveSurvey(ctx, s, j.place.surveyed)
	}
	j.survey, j.unsaved, j.place.surveyed = s, true, 0
	return true, nil
}

// surveyStep adds some rows to a survey, and returns where the next step starts.
func (j *job) surveyStep(ctx context.Context, s *survey, from api.Offset) (api.Offset, error) {
	row, size := newSplitter(s.names(), true), 0
	var failure error
	next, err := j.readRows(ctx, from, j.place.span.Hi, j.options.StepRows, func(r *api.Record, _ *record.Commit) bool {
		if size >= stepBytes {
			return false
		}
		if size += len(r.Value); r.Form != api.Tombstone {
			failure = s.observe(r, row, j.schema)
		}
		return failure == nil
	})
	if failure != nil {
		return 0, failure
	}
	return next, err
}

// surveyName names the survey of the rows before an offset.
func (j *job) surveyName(end api.Offset) string {
	return fmt.Sprintf("%s-survey-%d", j.rowsName(), end)
}

func (j *job) saveSurvey(ctx context.Context, s *survey, end api.Offset) error {
	content, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return j.blobs.Put(ctx, j.surveyName(end), frame.Append(surveyStamp.Append(nil), content, frame.Fast))
}

func (j *job) saveFinishedSurvey(ctx context.Context) {
	telemetry.Ignore(ctx, telemetry.FilterSave, j.saveSurvey(ctx, j.survey, j.place.span.Hi))
}

// loadSurvey returns a saved survey, or nil if there is none, or it is damaged.
func (j *job) loadSurvey(ctx context.Context, end api.Offset) (*survey, error) {
	object, err := j.blobs.Get(ctx, j.surveyName(end), 0, storage.ToEnd)
	if errors.Is(err, storage.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("read %s: %w", j.surveyName(end), err)
	}
	return decodeSurvey(object), nil
}

func decodeSurvey(object []byte) *survey {
	content, err := surveyStamp.Cut(object)
	if err == nil {
		content, err = frame.Open(content)
	}
	s := new(survey)
	if err != nil || json.Unmarshal(content, s) != nil {
		return nil
	}
	return s
}
