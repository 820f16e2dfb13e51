package console

import (
	"github.com/go-json-experiment/json"

	"github.com/sealfeed/sealfeed/shared/internal/transport/connect"
)

// enginesFile is the one file that is not static. It has the lines that `sealfeed iceberg connect` prints.
const enginesFile = "engines.json"

func encodeEngines() ([]byte, error) {
	type engine struct {
		Name  string `json:"name"`
		Lines string `json:"lines"`
	}
	var engines []engine
	for _, name := range connect.Engines {
		lines, _ := connect.Lines(name) // Each of those has some.
		engines = append(engines, engine{name, lines})
	}
	return json.Marshal(struct {
		Placeholder string   `json:"placeholder"`
		Engines     []engine `json:"engines"`
	}{connect.Placeholder, engines})
}
