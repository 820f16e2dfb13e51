package odcs

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine/load"
	"github.com/sealfeed/sealfeed/shared/internal/table"
)

// MaxBytes limits a contract.
const MaxBytes = 8 << 20

// descriptive are the members that say nothing about which rows are good.
var descriptive = []string{
	"id", "description", "businessName", "tags", "synonyms", "deprecated", "authoritativeDefinitions", "customProperties", "examples",
	"dataGranularityDescription", "classification", "criticalDataElement", "encryptedName", "partitioned", "partitionKeyPosition",
	"semanticType", "transformSourceObjects", "transformLogic", "transformDescription",
	"dimension", "method", "severity", "businessImpact", "scheduler", "schedule",
}

// Read returns what a contract says of a feed's table. Its error names every rule that Sealfeed cannot enforce.
func Read(data []byte, feed string) (load.Terms, error) {
	if len(data) > MaxBytes {
		return load.Terms{}, fmt.Errorf("a contract can have at most %d bytes", MaxBytes)
	}
	var c contract
	if err := yaml.Unmarshal(data, &c); err != nil {
		return load.Terms{}, err
	}
	if !strings.HasPrefix(c.APIVersion, "v3.") {
		return load.Terms{}, fmt.Errorf("its apiVersion is %.40q, so it is not of the Open Data Contract Standard's version 3", c.APIVersion)
	}
	described, err := c.objectOf(feed)
	if err != nil {
		return load.Terms{}, err
	}
	var r reader
	r.readObject(described)
	if len(r.unenforceable) > 0 {
		return load.Terms{}, errors.New("these rules cannot be enforced, so nothing was changed: " + strings.Join(r.unenforceable, "; "))
	}
	return r.terms, nil
}

func (c contract) objectOf(feed string) (object, error) {
	var names []string
	for _, o := range c.Schema {
		if len(c.Schema) == 1 || o.Name == feed || o.PhysicalName == feed || strings.HasSuffix(feed, "."+o.Name) {
			return o, nil
		}
		names = append(names, o.Name)
	}
	return object{}, fmt.Errorf("its schema has no table named %q, only %.80q", feed, names)
}

type reader struct {
	terms         load.Terms
	unenforceable []string
}

func (r *reader) refuse(what, where string) {
	r.unenforceable = append(r.unenforceable, fmt.Sprintf("%.80s of %.80q", what, where))
}

func (r *reader) refuseOthers(members others, where string) {
	for _, name := range rulesAmong(members) {
		r.refuse(name, where)
	}
}

// rulesAmong returns the names of the members that ask something of the rows.
func rulesAmong(members others) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(members)), func(name string) bool {
		value := members[name]
		return slices.Contains(descriptive, name) || value.ShortTag() == "!!null" || (value.ShortTag() == "!!bool" && value.Value == "false")
	})
}

func (r *reader) readObject(o object) {
	r.refuseOthers(o.Others, o.Name)
	key := slices.DeleteFunc(slices.Clone(o.Properties), func(p property) bool { return !p.PrimaryKey })
	slices.SortStableFunc(key, func(a, b property) int { return a.PrimaryKeyPosition - b.PrimaryKeyPosition })
	for _, p := range key {
		r.terms.Key = append(r.terms.Key, p.column())
	}
	for _, p := range o.Properties {
		r.readProperty(p)
	}
	for _, quality := range o.Quality {
		check, ok := quality.tableCheck()
		for i, name := range check.Columns {
			if at := slices.IndexFunc(o.Properties, func(p property) bool { return p.Name == name }); at >= 0 {
				check.Columns[i] = o.Properties[at].column()
			}
		}
		if !ok || !r.add(check) {
			r.refuse(quality.title(), o.Name)
		}
	}
}

// column returns the name that the property has in the data.
func (p property) column() string { return cmp.Or(p.PhysicalName, p.Name) }

func (r *reader) readProperty(p property) {
	name := p.column()
	r.terms.Columns = append(r.terms.Columns, name)
	t, isExact := p.columnType()
	isInferred := slices.ContainsFunc(p.CustomProperties, func(c customProperty) bool { return c.Property == inferredProperty })
	switch {
	case t.Kind != table.KindUndecided:
		r.terms.Types = append(r.terms.Types, load.Declaration{Column: name, Type: t})
	case p.LogicalType != "":
		r.refuse("logicalType "+p.LogicalType, name)
	}
	if isInferred || !isExact {
		r.terms.Widening = append(r.terms.Widening, name)
	}
	if !formatIsCovered(p.Options.Format, t) {
		r.refuse("format "+p.Options.Format, name)
	}
	r.refuseOthers(p.Others, name)
	r.refuseOthers(p.Options.Others, name)

	add := func(what string, isThere bool, check api.Check) {
		if check.Columns = []string{name}; isThere && !r.add(check) {
			r.refuse(what, name)
		}
	}
	var allowed []string
	for _, entry := range p.Enum {
		allowed = append(allowed, entry.Value)
	}
	options := p.Options
	add("required", p.Required, api.Check{Kind: api.CheckRequired})
	add("unique", p.Unique, api.Check{Kind: api.CheckUnique})
	add("minimum", !options.Minimum.IsZero(), api.Check{Kind: api.CheckMin, Value: options.Minimum.Value})
	add("maximum", !options.Maximum.IsZero(), api.Check{Kind: api.CheckMax, Value: options.Maximum.Value})
	add("pattern", options.Pattern != "", api.Check{Kind: api.CheckPattern, Value: patternOfCheck(options.Pattern)})
	add("enum", len(allowed) > 0, api.Check{Kind: api.CheckOneOf, Values: allowed})
	add("a length beside the pattern", options.MinLength != nil || options.MaxLength != nil,
		api.Check{Kind: api.CheckPattern, Value: options.lengthPattern()})
	for _, quality := range p.Quality {
		if check, ok := quality.columnCheck(); ok {
			add(quality.title(), true, check)
		} else {
			r.refuse(quality.title(), name)
		}
	}
}

func (o typeOptions) lengthPattern() string {
	least, most := 0, ""
	if o.MinLength != nil {
		least = *o.MinLength
	}
	if o.MaxLength != nil {
		most = fmt.Sprint(*o.MaxLength)
	}
	return fmt.Sprintf(`^[\s\S]{%d,%s}$`, least, most)
}

// add reports false if there is another check of that name, since a column has only one of each kind.
func (r *reader) add(check api.Check) bool {
	i := slices.IndexFunc(r.terms.Checks, func(other api.Check) bool { return other.Name() == check.Name() })
	if i < 0 {
		r.terms.Checks = append(r.terms.Checks, check)
		return true
	}
	return r.terms.Checks[i].Value == check.Value && slices.Equal(r.terms.Checks[i].Values, check.Values)
}
