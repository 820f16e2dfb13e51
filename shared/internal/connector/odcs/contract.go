// Package odcs turns a schema and its checks into a contract of the Open Data Contract Standard, version 3, and back.
package odcs

import "go.yaml.in/yaml/v3"

const (
	// engine marks the custom rules that are Sealfeed's: those for which the standard has no words.
	engine = "sealfeed"
	// inferredProperty marks a column whose type widens by itself.
	inferredProperty = "sealfeedInferred"
)

// others holds the members that a type does not name.
type others = map[string]yaml.Node

type contract struct {
	APIVersion string   `yaml:"apiVersion"`
	Kind       string   `yaml:"kind"`
	ID         string   `yaml:"id"`
	Name       string   `yaml:"name,omitempty"`
	Version    string   `yaml:"version"`
	Status     string   `yaml:"status"`
	Schema     []object `yaml:"schema"`
}

// object is a table.
type object struct {
	Name         string     `yaml:"name"`
	PhysicalName string     `yaml:"physicalName,omitempty"`
	LogicalType  string     `yaml:"logicalType,omitempty"`
	PhysicalType string     `yaml:"physicalType,omitempty"`
	Properties   []property `yaml:"properties"`
	Quality      []rule     `yaml:"quality,omitempty"`
	Others       others     `yaml:",inline"`
}

// property is a column.
type property struct {
	Name               string           `yaml:"name"`
	PhysicalName       string           `yaml:"physicalName,omitempty"`
	LogicalType        string           `yaml:"logicalType,omitempty"`
	PhysicalType       string           `yaml:"physicalType,omitempty"`
	PrimaryKey         bool             `yaml:"primaryKey,omitempty"`
	PrimaryKeyPosition int              `yaml:"primaryKeyPosition,omitempty"`
	Required           bool             `yaml:"required,omitempty"`
	Unique             bool             `yaml:"unique,omitempty"`
	Options            typeOptions      `yaml:"logicalTypeOptions,omitempty"`
	Enum               []enumValue      `yaml:"enum,omitempty"`
	Quality            []rule           `yaml:"quality,omitempty"`
	CustomProperties   []customProperty `yaml:"customProperties,omitempty"`
	Others             others           `yaml:",inline"`
}

type enumValue struct {
	Value string `yaml:"value"`
}

type customProperty struct {
	Property string    `yaml:"property"`
	Value    yaml.Node `yaml:"value"`
}

// typeOptions keeps its bounds as nodes, so that no digit of a decimal passes through a float.
type typeOptions struct {
	Format    string    `yaml:"format,omitempty"`
	Timezone  bool      `yaml:"timezone,omitempty"`
	Minimum   yaml.Node `yaml:"minimum,omitempty"`
	Maximum   yaml.Node `yaml:"maximum,omitempty"`
	Pattern   string    `yaml:"pattern,omitempty"`
	MinLength *int      `yaml:"minLength,omitempty"`
	MaxLength *int      `yaml:"maxLength,omitempty"`
	Others    others    `yaml:",inline"`
}

// rule is a rule of data quality: a metric, and what that must be.
type rule struct {
	ID             string    `yaml:"id,omitempty"`
	Name           string    `yaml:"name,omitempty"`
	Type           string    `yaml:"type,omitempty"`
	Metric         string    `yaml:"metric,omitempty"`
	Rule           string    `yaml:"rule,omitempty"` // version 3.0's name for Metric
	Engine         string    `yaml:"engine,omitempty"`
	Implementation yaml.Node `yaml:"implementation,omitempty"`
	Arguments      arguments `yaml:"arguments,omitempty"`
	ValidValues    []string  `yaml:"validValues,omitempty"` // where version 3.0 has them
	Unit           string    `yaml:"unit,omitempty"`

	MustBe   *float64 `yaml:"mustBe,omitempty"`
	AtMost   *float64 `yaml:"mustBeLessOrEqualTo,omitempty"`
	LessThan *float64 `yaml:"mustBeLessThan,omitempty"`
	AtLeast  *int64   `yaml:"mustBeGreaterOrEqualTo,omitempty"`
	MoreThan *int64   `yaml:"mustBeGreaterThan,omitempty"`

	Others others `yaml:",inline"`
}

type arguments struct {
	ValidValues   []string `yaml:"validValues,omitempty"`
	MissingValues []string `yaml:"missingValues,omitempty"`
	Pattern       string   `yaml:"pattern,omitempty"`
	Properties    []string `yaml:"properties,omitempty"`
	Others        others   `yaml:",inline"`
}

// customRule is the implementation of a rule whose engine is Sealfeed.
type customRule struct {
	Check string `yaml:"check"`
	Value string `yaml:"value"`
}
