package apitest

import (
	"context"
	"log/slog"
	"os"
	"testing"

	"github.com/sealfeed/sealfeed/shared/app/server"
)

func TestEmbedded(t *testing.T) {
	t.Parallel()
	backend, err := server.OpenDir(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	ready, done := make(chan string, 1), make(chan error, 1)
	go func() {
		done <- server.Serve(ctx, backend, server.Config{
			Listen: "127.0.0.1:0", Token: "root", AllowPush: []string{"127.0.0.1/32"}, Ready: func(url string) { ready <- url },
			Log: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
		})
	}()
	select {
	case url := <-ready:
		Run(t, Target{URL: url, Token: "root", Light: testing.Short()})
		stop()
		err = <-done
	case err = <-done:
		stop()
	}
	if err != nil {
		t.Fatal(err)
	}
}
