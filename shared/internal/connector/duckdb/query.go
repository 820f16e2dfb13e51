package duckdb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// ErrNotSelect is in the error for a statement whose tables DuckDB cannot list.
var ErrNotSelect = errors.New("this takes one SELECT, and a PIVOT needs its IN list")

// tables is the names in a query.
type tables struct {
	read  []Name
	local []string // that WITH clauses define, in lower case
	lists bool     // it asks DuckDB what there is, and that has only the feeds which a query names
}

// tablesIn has DuckDB parse a query.
func (s *Session) tablesIn(ctx context.Context, query string) (found tables, _ error) {
	if !utf8.ValidString(query) {
		return found, errors.New("the query is not UTF-8")
	}
	var rows []struct {
		Tree string `json:"tree"`
	}
	if err := s.run(ctx, "SELECT json_serialize_sql("+opaque(query)+")::VARCHAR AS tree", &rows); err != nil {
		return found, err
	}
	var tree struct {
		Kind       string           `json:"error_type"`
		Message    string           `json:"error_message"`
		Statements []jsontext.Value `json:"statements"`
	}
	switch {
	case len(rows) != 1 || json.Unmarshal([]byte(rows[0].Tree), &tree) != nil:
		return found, fmt.Errorf("%s did not parse the query as DuckDB does", s.program)
	case tree.Kind == "parser":
		return found, &Error{Message: "Parser Error: " + withoutExcerpt(tree.Message)}
	case len(tree.Statements) != 1:
		return found, ErrNotSelect
	}
	// The tree has scores of kinds of node, which differ between versions, and only three of them matter here.
	var root any
	err := json.Unmarshal(tree.Statements[0], &root)
	found.collect(root)
	slices.SortFunc(found.read, slices.Compare)
	found.read = slices.CompactFunc(found.read, slices.Equal)
	return found, err
}

func (t *tables) collect(node any) {
	switch node := node.(type) {
	case []any:
		for _, child := range node {
			t.collect(child)
		}
	case map[string]any:
		if node["type"] == "BASE_TABLE" {
			t.read = append(t.read, nameOf(node))
		}
		t.lists = t.lists || (node["type"] == "SHOW_REF" && node["query"] == nil)
		if name, isEntry := node["key"].(string); isEntry {
			t.local = append(t.local, strings.ToLower(name))
		}
		for _, child := range node {
			t.collect(child)
		}
	}
}

func nameOf(table map[string]any) (name Name) {
	parts := []any{table["catalog_name"], table["schema_name"], table["table_name"]}
	if qualified, ok := table["qualified_name"].(map[string]any); ok { // Since version 2, which takes more parts.
		parts, _ = qualified["path"].([]any)
	}
	for _, part := range parts {
		if text, _ := part.(string); text != "" {
			name = append(name, text)
		}
	}
	return name
}

// Query runs a SELECT on the feeds that it names. The result is a Parquet file, which is good until the session is closed.
func (s *Session) Query(ctx context.Context, feeds *Feeds, query string) (*io.SectionReader, error) {
	names, err := s.tablesIn(ctx, query)
	if err != nil {
		return nil, err
	}
	if names.lists {
		return nil, errors.New("SHOW knows no feeds: `sealfeed feed list` lists them, and DESCRIBE FEED gives the columns of one")
	}
	var missing error
	for _, name := range names.read {
		switch err := s.Add(ctx, feeds, name); {
		case err == nil:
		case !isNoTable(err) || strings.Contains(name.String(), "@"):
			return nil, err
		case missing == nil && !slices.Contains(names.local, strings.ToLower(name.String())):
			missing = err // DuckDB may yet know the name, as it does a file's.
		}
	}
	result, err := s.result(ctx, "query("+opaque(query)+")")
	if refusal, ok := errors.AsType[*Error](err); ok && missing != nil && unknownTable.MatchString(refusal.Message) {
		return nil, missing
	}
	return result, err
}

var unknownTable = regexp.MustCompile(`^(Catalog|Binder) Error: (Table|Catalog|Schema) .*does not exist`)

func (s *Session) result(ctx context.Context, source string) (*io.SectionReader, error) {
	var columns []struct {
		Name string `json:"column_name"`
		Type string `json:"column_type"`
	}
	if err := s.run(ctx, "SELECT column_name, column_type FROM (DESCRIBE FROM "+source+")", &columns); err != nil {
		return nil, err
	}
	selected := make([]string, len(columns))
	for i, column := range columns {
		selected[i] = fmt.Sprintf("#%d%s AS %s", i+1, castFor(column.Type), identifier(column.Name))
	}
	file, path, err := s.newFile()
	if err != nil {
		return nil, err
	}
	statement := fmt.Sprintf("COPY (SELECT %s FROM %s) TO %s (FORMAT parquet, COMPRESSION zstd, USE_TMP_FILE false)",
		strings.Join(selected, ", "), source, literal(path))
	if err := s.run(ctx, statement, nil); err != nil {
		return nil, err
	}
	size, err := file.Seek(0, io.SeekEnd)
	return io.NewSectionReader(file, 0, size), err
}

// castFor converts the types that Parquet lacks. DuckDB would round a sum of integers, which is a HUGEINT, to a double.
func castFor(typeName string) string {
	switch {
	case typeName == "HUGEINT", typeName == "UHUGEINT":
		return "::DECIMAL(38,0)"
	case slices.Contains([]string{"INTERVAL", "TIME WITH TIME ZONE", "BIT", "BIGNUM", "VARINT", `"NULL"`}, typeName):
		return "::VARCHAR"
	case strings.HasSuffix(typeName, "HUGEINT[]"):
		return "::DECIMAL(38,0)[]"
	}
	return ""
}
