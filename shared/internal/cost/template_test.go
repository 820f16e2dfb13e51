package cost

import (
	"os"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/sealfeed/sealfeed/shared/app"
)

// deployed is what the model takes from template.yaml, with every parameter at its default.
type deployed struct {
	Parameters map[string]struct {
		Default yaml.Node `yaml:"Default"`
	} `yaml:"Parameters"`
	Globals struct {
		Function functionProperties `yaml:"Function"`
	} `yaml:"Globals"`
	Resources map[string]struct {
		Properties functionProperties `yaml:"Properties"`
	} `yaml:"Resources"`
}

type functionProperties struct {
	MemorySize yaml.Node `yaml:"MemorySize"`
	Window     yaml.Node `yaml:"MaximumBatchingWindowInSeconds"`
}

func readTemplate(t *testing.T) (d deployed) {
	text, err := os.ReadFile("../../../template.yaml")
	if err == nil {
		err = yaml.Unmarshal(text, &d)
	}
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func (d deployed) number(t *testing.T, node yaml.Node) (n float64) {
	switch {
	case node.Tag == "!Ref":
		return d.number(t, d.Parameters[node.Value].Default)
	case node.Tag == "!If" && node.Content[0].Value == "SmallFunctions":
		return d.number(t, *node.Content[2])
	}
	if err := node.Decode(&n); err != nil || n == 0 {
		t.Fatalf("line %d of the template is no number that the model knows: %v", node.Line, err)
	}
	return n
}

// memoryGB is the memory of a function.
func (d deployed) memoryGB(t *testing.T, f app.Function) float64 {
	size := d.Resources[strings.ToUpper(string(f[:1]))+string(f[1:])+"Function"].Properties.MemorySize
	if size.IsZero() {
		size = d.Globals.Function.MemorySize
	}
	return d.number(t, size) / 1024
}

func TestTheFormulaHasTheTemplatesFigures(t *testing.T) {
	d := readTemplate(t)
	for function, want := range map[app.Function]float64{
		app.Ingest: requestGB, app.Read: requestGB, app.Dispatcher: requestGB, app.Waiter: waiterGB,
		app.Sealer: requestGB, app.Janitor: workerGB, app.Importer: workerGB,
	} {
		if got := d.memoryGB(t, function); got != want {
			t.Errorf("%s has %v GB, and the formula %v", function, got, want)
		}
	}
	if got := d.number(t, d.Resources["IngestQueueTrigger"].Properties.Window); got != batchWindow {
		t.Errorf("the batch window is %v s, and the formula's %v", got, batchWindow)
	}
}
