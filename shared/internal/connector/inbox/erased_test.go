package inbox

import (
	"context"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine/erase"
)

func (w world) erase(key string) {
	request := api.EraseRequest{Keys: []string{key}, KeyToo: true}
	_, err := w.engine.Eraser.Erase(w.Context(), erase.Request{EraseRequest: request, Feed: "Orders", Allow: func(string) bool {
		return true
	}})
	if err != nil {
		w.Error(err)
	}
}

// pause is an empty part of a file, at which something happens.
type pause func()

func (p pause) Read([]byte) (int, error) {
	p()
	return 0, io.EOF
}

func TestAFileDoesNotBringAnErasedKeyBack(t *testing.T) {
	for _, settings := range []api.Import{{Key: "id"}, bySnapshot} {
		w := newWorld(t, settings)
		w.erase("a")
		eraseOnce := sync.OnceFunc(func() { w.erase("b") })
		file := uploaded("1", "")
		file.Open = func(context.Context) (io.ReadCloser, error) {
			// The load has read the feed before it comes to the end of so long a file.
			long := strings.NewReader("id,text\na,1\nb,2\nc," + strings.Repeat("x", 900_000) + "\n")
			return io.NopCloser(io.MultiReader(iotest.HalfReader(long), pause(eraseOnce))), nil
		}
		w.must(w.File(t.Context(), file))
		w.expect("1 c")
		w.expectNoOpenStream()
	}
}
