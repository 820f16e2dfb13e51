package localstack_test

import (
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/google/go-cmp/cmp"

	"github.com/sealfeed/sealfeed/localstack/internal/template"
	"github.com/sealfeed/sealfeed/shared/app"
)

// must returns a call's result, or ends the test: must(call())(t).
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func defaultStack(t *testing.T) *template.Stack {
	return must(template.Load("../template.yaml", template.Deployment{Stack: "sealfeed", Account: "000000000000"}))(t)
}

func TestRouteTableTemplateAndOpenAPIAgree(t *testing.T) {
	table, inAPI := []string{"  admin"}, []string{} // $default goes to the admin function
	for _, route := range app.Routes() {
		table = append(table, route.Method+" "+route.Path+" "+string(route.Function))
		if route.Path != "/" && !strings.HasPrefix(route.Path, "/console/") {
			inAPI = append(inAPI, route.Method+" "+route.Path)
		}
	}
	var deployed, documented []string
	for _, f := range defaultStack(t).Functions {
		for _, route := range f.Routes {
			deployed = append(deployed, route.Method+" "+route.Path+" "+f.Name)
		}
	}
	for path, item := range must(openapi3.NewLoader().LoadFromFile("../docs/openapi.yaml"))(t).Paths.Map() {
		for method := range item.Operations() {
			documented = append(documented, method+" "+path)
		}
	}
	for _, routes := range [][]string{table, inAPI, deployed, documented} {
		slices.Sort(routes)
	}
	if diff := cmp.Diff(table, deployed); diff != "" {
		t.Error("-route table +template:", diff)
	}
	if diff := cmp.Diff(inAPI, documented); diff != "" {
		t.Error("-route table +OpenAPI:", diff)
	}
}

// Lambda takes 20 KB of permissions for a function. SAM adds one of up to 500 bytes for each route, unless the function has $default.
func TestEachFunctionsRoutesFitLambdasPolicy(t *testing.T) {
	for _, f := range defaultStack(t).Functions {
		if len(f.Routes) > 40 && !slices.Contains(f.Routes, template.Route{}) {
			t.Errorf("%s has %d routes", f.Name, len(f.Routes))
		}
	}
}

func TestMaxMemoryCapsEveryFunction(t *testing.T) {
	defaults := defaultStack(t)
	for _, limit := range []int{512, 1024, 1769} {
		deployment := defaults.Deployment
		deployment.Values = map[string]string{"MaxMemoryMB": strconv.Itoa(limit)}
		for _, f := range must(template.Load("../template.yaml", deployment))(t).Functions {
			if want := min(limit, defaults.Function(f.Name).MemoryMB); f.MemoryMB != want {
				t.Errorf("with MaxMemoryMB=%d, %s has %d MB, want %d", limit, f.Name, f.MemoryMB, want)
			}
		}
	}
}

// A new account has a concurrency of 10, and can reserve none of it.
func TestABacklogLeavesRoomForRequests(t *testing.T) {
	stack := defaultStack(t)
	stack.Values = map[string]string{"EnableIngestQueue": "true"}
	stack = must(template.Load("../template.yaml", stack.Deployment))(t)
	taken := 0
	for _, name := range []string{"janitor", "importer"} {
		limit := stack.Function(name).Queues[0].MaxConcurrency
		if taken += limit; limit == 0 || taken > 6 {
			t.Errorf("the %s's queue has the limit %d, which makes %d in all", name, limit, taken)
		}
	}
}

func TestAStalledQueueKeepsItsDataAndSaysSo(t *testing.T) {
	stack := defaultStack(t)
	stack.Values = map[string]string{"EnableIngestQueue": "true"}
	stack = must(template.Load("../template.yaml", stack.Deployment))(t)
	for _, queue := range []string{"IngestQueue", "IngestDeadLetterQueue", "UpkeepQueue", "DeadLetterQueue"} {
		if days := stack.QueueDays[queue]; days != 14 {
			t.Errorf("%s keeps a message for %d days", queue, days)
		}
	}
	if !slices.ContainsFunc(stack.Alarms, func(a template.Alarm) bool {
		return a.Metric == "ApproximateAgeOfOldestMessage" && a.Dimensions[0].Value == stack.Stack+"-ingest"
	}) {
		t.Errorf("no alarm watches the age of the ingest queue: %+v", stack.Alarms)
	}
}

// CloudFormation cannot make a rule on a bus that does not exist, whereas PutEvents accepts any name.
func TestTheCommitEventBusMustExist(t *testing.T) {
	stack := defaultStack(t)
	if len(stack.Rules) > 0 {
		t.Errorf("with no bus there are the rules %v", stack.Rules)
	}
	stack.Values = map[string]string{"CommitEventBus": "orders"}
	rules := must(template.Load("../template.yaml", stack.Deployment))(t).Rules
	if diff := cmp.Diff([]template.Rule{{Bus: "orders", State: "DISABLED"}}, rules); diff != "" {
		t.Error(diff)
	}
}

// The model is the one in docs/guides/deploy.md.
func TestIdleStackCostsUnderADollar(t *testing.T) {
	const (
		minutes      = 730 * 60
		polling      = minutes * 5 * 3 * 0.40 / 1e6 // five pollers, each every 20 s
		sweepSeconds = 0.03
		sweepReads   = 8.0 / 3 // four for the sealer, and two each for the others
	)
	stack := defaultStack(t)
	dollars := 0.10*float64(len(stack.Alarms)) + 3*float64(stack.Types["AWS::CloudWatch::Dashboard"])
	for _, f := range stack.Functions {
		dollars += polling * float64(len(f.Queues))
		if f.Schedule != "" {
			dollars += minutes * (0.20/1e6 + sweepSeconds*float64(f.MemoryMB)/1024*0.0000133334 + sweepReads*0.125/1e6)
		}
	}
	t.Logf("modelled: $%.2f a month", dollars)
	if dollars >= 1 {
		t.Errorf("the idle stack costs $%.2f a month", dollars)
	}
}

func TestParametersAndAlarmsAreDocumented(t *testing.T) {
	text := string(must(os.ReadFile("../template.yaml"))(t))
	for doc, pattern := range map[string]string{
		"deploy.md":     `(?m)^  (\w+):\n    Type: (?:String|Number)$`,
		"operations.md": `(?m)^  (\w+):\n    Type: AWS::CloudWatch::Alarm$`,
	} {
		manual := string(must(os.ReadFile("../docs/guides/" + doc))(t))
		found := regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1)
		if len(found) == 0 {
			t.Errorf("nothing in the template matches %s", pattern)
		}
		for _, match := range found {
			if !strings.Contains(manual, "`"+match[1]+"`") {
				t.Errorf("%s is not in docs/%s", match[1], doc)
			}
		}
	}
}
