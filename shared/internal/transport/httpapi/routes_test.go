package httpapi

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/google/go-cmp/cmp"
)

func TestTheRouteTableAndTheOpenAPIFileAgree(t *testing.T) {
	describe := func(needs any, params []string, body bool) string {
		return fmt.Sprintf("needs %v, takes %v, body %v", needs, slices.Sorted(slices.Values(params)), body)
	}
	served := map[string]string{}
	for _, r := range routes() {
		if r.Path != "/" && !strings.HasPrefix(r.Path, "/console/") {
			served[r.Method+" "+r.Path] = describe(r.access, r.params, r.body != noBody)
		}
	}

	doc, err := openapi3.NewLoader().LoadFromFile("../../../../docs/openapi.yaml")
	if err != nil {
		t.Fatal(err)
	}
	documented := map[string]string{}
	for path, item := range doc.Paths.Map() {
		for method, operation := range item.Operations() {
			repeat := fmt.Sprint(operation.Extensions["x-repeat"])
			takesKey := operation.Parameters.GetByInAndName(openapi3.ParameterInHeader, "Idempotency-Key") != nil
			if !slices.Contains([]string{"safe", "with-key", "unsafe"}, repeat) || takesKey != (repeat == "with-key") {
				t.Errorf("%s %s has x-repeat %s; whether it takes an idempotency key: %v", method, path, repeat, takesKey)
			}
			var params []string
			for _, p := range slices.Concat(item.Parameters, operation.Parameters) {
				if p.Value.In == openapi3.ParameterInQuery {
					params = append(params, p.Value.Name)
				}
			}
			documented[method+" "+path] = describe(operation.Extensions["x-scope"], params, operation.RequestBody != nil)
		}
	}
	if diff := cmp.Diff(documented, served); diff != "" {
		t.Errorf("-documented +served:\n%s", diff)
	}
}
