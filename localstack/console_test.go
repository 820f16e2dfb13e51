//go:build aws && ui

package localstack_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/sealfeed/sealfeed/localstack/internal/rig"
	"github.com/sealfeed/sealfeed/localstack/internal/template"
)

// TestConsole runs those of the console's browser tests that CONSOLE_TESTS matches, through the gateway and the functions' binaries.
// They are in a package that cannot import the rig, so they run as a child process.
func TestConsole(t *testing.T) {
	stack := createStack(t)
	binaries := t.TempDir()
	run(t, "..", "go", "build", "-tags", "lambda.norpc", "-ldflags=-s -w", "-o", binaries+"/", "./functions/...")
	r := rig.Start(t, stack, binaries, setting(t, "SEALFEED_EMULATOR"))

	// While a request to hold is open, no function can write a pack's object.
	var packs sync.RWMutex
	defer r.Intercept(func(call rig.Call, send func() []byte) {
		if call.Is("s3:PutObject") && strings.Contains(call.Needs[0].Resource, "/pack/") {
			packs.RLock()
			defer packs.RUnlock()
		}
		send()
	})()
	hold := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		packs.Lock()
		defer packs.Unlock()
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	defer hold.Close()

	cmd := exec.CommandContext(t.Context(), "go", "test", "-tags", "ui", "-count=1", "-v", "-run", setting(t, "CONSOLE_TESTS"),
		"../shared/internal/transport/console")
	cmd.Env = append(os.Environ(), "CONSOLE_STACK_URL="+r.URL, "CONSOLE_STACK_TOKEN="+template.LocalToken, "CONSOLE_STACK_HOLD_URL="+hold.URL)
	cmd.Stdout, cmd.Stderr = t.Output(), t.Output()
	if err := cmd.Run(); err != nil {
		t.Error("the browser tests:", err)
	}
	if logs := must(r.Logs())(t); !strings.Contains(logs, "/v1/feeds") {
		t.Error("no browser test used the stack")
	}
	for _, call := range r.Audit.Denied() {
		t.Error("denied:", call)
	}
}
