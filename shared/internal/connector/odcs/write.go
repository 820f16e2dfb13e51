package odcs

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/table"
)

// Write returns a feed's contract as YAML. [Read] gives the same schema back.
func Write(feed api.Feed, given api.Schema) ([]byte, error) {
	schema, err := table.NewSchema(given)
	if err != nil {
		return nil, err
	}
	described := object{Name: feed.Name, LogicalType: "object", PhysicalType: "table"}
	hasWholeKey := !slices.ContainsFunc(schema.Key, func(name string) bool { return schema.Index(name) < 0 })
	for i, column := range schema.Columns {
		p := propertyOf(column, schema.Types[i])
		if place := slices.Index(schema.Key, column.Name); place >= 0 && hasWholeKey {
			p.PrimaryKey, p.PrimaryKeyPosition = true, place+1
		}
		described.Properties = append(described.Properties, p)
	}
	for _, check := range schema.Checks {
		if len(check.Columns) != 1 {
			described.Quality = append(described.Quality, tableRuleOf(check))
			continue
		}
		i := schema.Index(check.Columns[0])
		if err := described.Properties[i].add(check, schema.Types[i]); err != nil {
			return nil, err
		}
	}

	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err = encoder.Encode(contract{
		APIVersion: "v3.1.0", Kind: "DataContract", ID: feed.ID, Name: feed.Name,
		Version: fmt.Sprintf("%d.0.0", schema.Version), Status: "active", Schema: []object{described},
	})
	err = errors.Join(err, encoder.Close())
	return out.Bytes(), err
}

func propertyOf(column api.Column, t table.Type) property {
	p := property{Name: column.Name}
	if t.Kind == table.KindUndecided {
		return p
	}
	p.LogicalType, p.PhysicalType, p.Options.Timezone = logicalType(t.Kind), t.String(), t.Kind == table.KindTimestampTZ
	if !column.Declared {
		p.CustomProperties = []customProperty{{inferredProperty, yaml.Node{Kind: yaml.ScalarNode, Value: "true"}}}
	}
	return p
}

func tableRuleOf(check api.Check) rule {
	if check.Kind == api.CheckUnique {
		return rule{Metric: "duplicateValues", MustBe: new(0.0), Arguments: arguments{Properties: check.Columns}}
	}
	rows, _ := strconv.ParseInt(check.Value, 10, 64) // The schema has checked it.
	return rule{Metric: "rowCount", AtLeast: &rows}
}

func (p *property) add(check api.Check, t table.Type) error {
	bound := yaml.Node{Kind: yaml.ScalarNode, Value: check.Value}
	if !t.Kind.IsNumber() {
		bound.Tag = "!!str"
	}
	// The standard has bounds only for numbers and times, and patterns among the options only for text.
	switch isText := t.Kind == table.KindText; {
	case check.Kind == api.CheckRequired:
		p.Required = true
	case check.Kind == api.CheckUnique:
		p.Unique = true
	case check.Kind == api.CheckMin && !isText:
		p.Options.Minimum = bound
	case check.Kind == api.CheckMax && !isText:
		p.Options.Maximum = bound
	case check.Kind == api.CheckPattern && isText:
		p.Options.Pattern = patternOfContract(check.Value)
	case check.Kind == api.CheckPattern:
		p.Quality = append(p.Quality, rule{
			Metric: "invalidValues", MustBe: new(0.0), Arguments: arguments{Pattern: patternOfContract(check.Value)},
		})
	case check.Kind == api.CheckOneOf:
		p.Quality = append(p.Quality, rule{Metric: "invalidValues", MustBe: new(0.0), Arguments: arguments{ValidValues: check.Values}})
	default:
		custom := rule{Type: "custom", Engine: engine}
		if err := custom.Implementation.Encode(customRule{Check: string(check.Kind), Value: check.Value}); err != nil {
			return err
		}
		p.Quality = append(p.Quality, custom)
	}
	return nil
}
