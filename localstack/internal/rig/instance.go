package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/sealfeed/sealfeed/localstack/internal/template"
)

// instance is one execution environment: a function's binary under the runtime interface emulator.
// It takes one event at a time.
type instance struct {
	function *template.Function
	address  string
	pidFile  string // of the function's own process
	emulator *exec.Cmd
	exited   chan struct{}
	killed   sync.Once
}

// startInstance starts the emulator, which starts the function at the first event.
func (r *Rig) startInstance(f *template.Function, key string) (*instance, error) {
	addresses, err := freeAddresses()
	if err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(r.dir, key+".log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	in := &instance{function: f, address: addresses[0], pidFile: filepath.Join(r.dir, key+".pid"), exited: make(chan struct{})}
	in.emulator = exec.Command(r.emulator, "--log-level", "error",
		"--runtime-interface-emulator-address", addresses[0], "--runtime-api-address", addresses[1],
		"/bin/sh", "-c", `echo $$ >"$0" && exec "$1"`, in.pidFile, r.Binary(f.Name))
	in.emulator.Env = append(Env(f, r.aws.URL), "AWS_ACCESS_KEY_ID="+key)
	in.emulator.Stdout, in.emulator.Stderr = log, log
	EndWithParent(in.emulator)
	if err := in.emulator.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = in.emulator.Wait() // it only ever ends by a signal, or by failing to listen
		close(in.exited)
	}()
	for range 3000 {
		if listens(addresses[0]) && listens(addresses[1]) {
			return in, nil
		}
		select {
		case <-in.exited:
			return nil, fmt.Errorf("the emulator ended at once: see %s", log.Name())
		case <-time.After(10 * time.Millisecond):
		}
	}
	in.kill()
	return nil, errors.New("the emulator did not listen")
}

// Env is the environment of a process that runs f, with AWS at endpoint.
func Env(f *template.Function, endpoint string) []string {
	var env []string
	for name, value := range f.Environment(endpoint) {
		env = append(env, name+"="+value)
	}
	return env
}

func freeAddresses() (addresses [2]string, err error) {
	for i := range addresses {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return addresses, err
		}
		defer listener.Close()
		addresses[i] = listener.Addr().String()
	}
	return addresses, nil
}

func listens(address string) bool {
	conn, err := net.Dial("tcp", address)
	return err == nil && conn.Close() == nil
}

func (in *instance) invoke(ctx context.Context, via http.RoundTripper, event []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost,
		"http://"+in.address+"/2015-03-31/functions/function/invocations", bytes.NewReader(event))
	if err != nil {
		return nil, err
	}
	response, err := via.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	// The emulator reports most failures with status 200: an error as JSON, a timeout as text.
	var failure struct{ ErrorType string }
	if response.StatusCode != http.StatusOK || json.Unmarshal(answer, &failure) != nil || failure.ErrorType != "" {
		return nil, fmt.Errorf("%s failed: %.1000s", in.function.Name, answer)
	}
	return answer, nil
}

// kill ends the function and then the emulator, in that order so that the emulator reaps it.
func (in *instance) kill() {
	in.killed.Do(func() {
		text, _ := os.ReadFile(in.pidFile) // absent until the first event
		if pid, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil {
			if function, err := os.FindProcess(pid); err == nil && function.Kill() == nil {
				for i := 0; i < 1000 && function.Signal(syscall.Signal(0)) == nil; i++ {
					time.Sleep(5 * time.Millisecond)
				}
			}
		}
		_ = in.emulator.Process.Kill() // it may have ended already
		<-in.exited
	})
}
