// Package rig runs the stack of template.yaml without AWS or Docker: the real binaries under AWS's
// runtime interface emulator, behind a stand-in for API Gateway, on an emulator of S3, DynamoDB, SQS
// and EventBridge. Every call of theirs is held against their policies.
package rig

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sealfeed/sealfeed/localstack/internal/template"
	"github.com/sealfeed/sealfeed/localstack/internal/trigger"
)

// Rig is a running stack.
type Rig struct {
	URL   string // of the gateway
	Stack *template.Stack
	Audit *Audit

	emulator, binaries, dir string

	aws       *httptest.Server
	transport *http.Transport
	hook      atomic.Pointer[Hook]
	pools     map[string]*pool

	running     context.Context // ends with the test
	invocations sync.WaitGroup  // the asynchronous ones

	mu        sync.Mutex
	instances map[string]*instance // by access key
}

// Start runs a stack whose storage exists, until the test ends. The functions are in the folder
// binaries, and emulator is the path of aws-lambda-rie.
func Start(t *testing.T, stack *template.Stack, binaries, emulator string) *Rig {
	ctx, stop := context.WithCancel(context.Background())
	r := &Rig{
		running: ctx,
		Stack:   stack, Audit: newAudit(stack.Functions), emulator: emulator, binaries: binaries, dir: t.TempDir(),
		transport: &http.Transport{DisableCompression: true, DisableKeepAlives: true},
		pools:     map[string]*pool{}, instances: map[string]*instance{},
	}
	for _, f := range stack.Functions {
		r.pools[f.Name] = &pool{rig: r, function: f, slots: make(chan struct{}, maxInstances)}
	}
	r.aws = httptest.NewServer(http.HandlerFunc(r.proxy))
	api := httptest.NewServer(gateway{functions: stack.Functions, invoke: r.Invoke})
	r.URL = api.URL

	var triggers sync.WaitGroup
	log := slog.New(slog.NewTextHandler(t.Output(), nil))
	for _, f := range stack.Functions {
		triggers.Go(func() {
			if err := trigger.Run(ctx, stack.Deployment, f, r.pools[f.Name], log); err != nil {
				t.Error(err)
			}
		})
	}
	t.Cleanup(func() {
		api.Close()
		r.mu.Lock()
		stop()
		r.mu.Unlock()
		triggers.Wait()
		r.invocations.Wait()
		for _, in := range r.instances {
			in.kill()
		}
		r.aws.Close()
	})
	return r
}

// Binary is the path of a function's binary.
func (r *Rig) Binary(function string) string { return filepath.Join(r.binaries, function) }

// Environment returns a function's variables for its code to run in this process, under its policy.
func (r *Rig) Environment(function string) map[string]string {
	f := r.Stack.Function(function)
	stand := &instance{function: f}
	stand.killed.Do(func() {}) // there is no process to end
	r.mu.Lock()
	defer r.mu.Unlock()
	r.instances[function] = stand
	env := f.Environment(r.aws.URL)
	env["AWS_ACCESS_KEY_ID"] = function
	return env
}

// Logs returns all that the functions have printed.
func (r *Rig) Logs() (string, error) {
	files, err := filepath.Glob(filepath.Join(r.dir, "*.log"))
	var all []byte
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return "", err
		}
		all = append(all, text...)
	}
	return string(all), err
}
