// Package servertest runs an embedded server for a test.
package servertest

import (
	"testing"

	"github.com/sealfeed/sealfeed/shared/app/server"
	"github.com/sealfeed/sealfeed/shared/client"
)

// Start returns a client of a new server, which stops when the test ends.
func Start(t testing.TB) *client.Client {
	t.Helper()
	backend, err := server.OpenDir(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	ready, done := make(chan string, 1), make(chan error, 1)
	go func() {
		done <- server.Serve(t.Context(), backend, server.Config{Listen: "127.0.0.1:0", Ready: func(url string) { ready <- url }})
	}()
	var url string
	select {
	case url = <-ready:
	case err := <-done:
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	c, err := client.New(url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}
