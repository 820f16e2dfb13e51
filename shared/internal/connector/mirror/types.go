package mirror

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/table"
)

// Types is the schema that a feed needs for the rows that it has been shown. A database's type may have values that ours lacks.
// An inferred decimal then takes more digits, and any other column becomes text.
type Types struct {
	columns []api.Column
	key     []string
	parsed  []table.Type
	changed bool // since the feed's schema was last made to agree
}

func newTypes(schema api.Schema) *Types {
	t := &Types{columns: slices.Clone(schema.Columns), key: schema.Key}
	for _, column := range t.columns {
		parsed, _ := table.ParseType(column.Type) // The server has checked it, or will.
		t.parsed = append(t.parsed, parsed)
	}
	return t
}

// Watched returns the place of a column whose cells must be shown to [Types.Observe], or else -1.
func (t *Types) Watched(name string) int {
	i := slices.IndexFunc(t.columns, func(c api.Column) bool { return c.Name == name })
	if i < 0 || (!t.parsed[i].Kind.HasDate() && t.parsed[i].Kind != table.KindTime && !isInferredDecimal(t.columns[i])) {
		return -1
	}
	return i
}

func isInferredDecimal(column api.Column) bool {
	parsed, _ := table.ParseType(column.Type)
	return parsed.Kind == table.KindDecimal && !column.Declared
}

// Observe makes a watched column fit a cell. A number must have no exponent.
func (t *Types) Observe(column int, cell jsontext.Value) {
	was := t.parsed[column]
	if was.Kind == table.KindText || table.IsNull(cell) || was.IsNonFinite(cell) {
		return
	}
	next := was
	if was.Kind == table.KindDecimal {
		whole, fraction, _ := bytes.Cut(bytes.TrimLeft(cell, "-0"), []byte("."))
		next.Scale = max(was.Scale, len(fraction))
		next.Precision = max(was.Precision-was.Scale, len(whole)) + next.Scale
	} else if _, err := was.Parse(cell); err != nil {
		next = table.Type{Kind: table.KindText}
	}
	if next == was {
		return
	}
	if next.Kind == table.KindText || next.Precision > table.LongDecimal {
		next, t.columns[column] = table.Type{Kind: table.KindText}, api.Column{Name: t.columns[column].Name, Declared: true}
	}
	t.parsed[column], t.columns[column].Type, t.changed = next, next.Name(), true
}

// Types returns the feed's types. They have no columns if it has no schema.
func (f *Feed) Types(ctx context.Context) (*Types, error) {
	if f.types == nil {
		current, err := f.currentSchema(ctx)
		if err != nil {
			return nil, err
		}
		f.types = newTypes(current)
	}
	return f.types, nil
}

func (f *Feed) currentSchema(ctx context.Context) (api.Schema, error) {
	schema, err := f.Schema(ctx, api.Head)
	if errors.Is(err, api.ErrSchemaNotFound) {
		return api.Schema{}, nil
	}
	return schema, err
}

// Retyping says how a copy changes a feed's schema.
type Retyping struct {
	Columns bool // a row that the feed has may not fit any more
	Key     bool // the server will spell keys another way, those of tombstones too, so a partial commit must delete the old ones
}

// Retype starts a copy of a table with that schema. The seal that ends the copy makes it the feed's, with the feed's own checks.
func (f *Feed) Retype(ctx context.Context, schema api.Schema) (Retyping, error) {
	current, err := f.currentSchema(ctx)
	if err != nil {
		return Retyping{}, err
	}
	schema.Columns = slices.Clone(schema.Columns)
	for i, column := range schema.Columns {
		if old, ok := findColumn(current, column.Name); ok && isInferredDecimal(old) && isInferredDecimal(column) {
			schema.Columns[i].Type = old.Type
		}
	}
	f.types = newTypes(schema)
	f.types.changed = true
	next, err := f.withChecks(schema, current)
	if err != nil {
		return Retyping{}, err
	}
	keyDiffers := slices.ContainsFunc(next.Key, func(name string) bool {
		was, _ := findColumn(current, name)
		is, _ := findColumn(next, name)
		return was != is
	})
	return Retyping{Columns: !table.Same(next, current), Key: keyDiffers || !slices.Equal(next.Key, current.Key)}, nil
}

func findColumn(schema api.Schema, name string) (_ api.Column, ok bool) {
	if i := slices.IndexFunc(schema.Columns, func(c api.Column) bool { return c.Name == name }); i >= 0 {
		return schema.Columns[i], true
	}
	return api.Column{}, false
}

// withChecks returns a schema with the checks of the feed's present one, as the server would store it.
func (f *Feed) withChecks(schema, current api.Schema) (api.Schema, error) {
	schema.Checks = current.Checks
	ready, err := table.NewSchema(schema)
	if problem, ok := errors.AsType[*api.Error](err); ok && len(current.Checks) > 0 {
		return schema, Refusef("the feed %s cannot follow its table and keep its checks (%s): "+
			"remove the one at fault with `sealfeed schema set %[1]s --drop-check`", f.Name(), problem.Detail)
	} else if err != nil {
		return schema, Refusef("the feed %s cannot have its table's schema: %w", f.Name(), err)
	}
	return ready.Schema, nil
}

// nextSchema returns the schema that the open commit must bring, or nil. A feed whose schema a user has dropped gets none.
func (f *Feed) nextSchema(ctx context.Context, partial bool) (*api.Schema, error) {
	if f.types == nil || !f.types.changed || f.Info.Schema.Dropped {
		return nil, nil
	}
	current, err := f.currentSchema(ctx)
	if err != nil {
		return nil, err
	}
	next, err := f.withChecks(api.Schema{Key: f.types.key, Columns: f.types.columns}, current)
	if err != nil || table.Same(next, current) || (partial && !current.Exists()) {
		return nil, err
	}
	if partial {
		if next, err = f.withChecks(eitherOf(current, next), current); err != nil {
			return nil, err
		}
	}
	if current.Exists() {
		next.Version = current.Version + 1 // So a check that is added meanwhile is not lost.
	}
	return &next, nil
}

// eitherOf returns a schema that takes the rows of two. Its key is none of its columns, so any spelling of a key passes.
func eitherOf(old, next api.Schema) api.Schema {
	either := api.Schema{Key: []string{"(key)"}}
	for _, column := range slices.Concat(next.Columns, old.Columns) {
		column.KeyFormat = ""
		switch i := slices.Index(either.Names(), column.Name); {
		case i < 0:
			either.Columns = append(either.Columns, column)
		case either.Columns[i] == column:
		case either.Columns[i].Type == api.TypeJSON || column.Type == api.TypeJSON:
			either.Columns[i] = api.Column{Name: column.Name, Type: api.TypeJSON, Declared: true}
		default:
			either.Columns[i] = api.Column{Name: column.Name, Type: api.TypeText, Declared: true}
		}
	}
	return either
}
