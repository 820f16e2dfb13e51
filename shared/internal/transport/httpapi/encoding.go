package httpapi

import (
	"bytes"
	"errors"
	"iter"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/sealfeed/sealfeed/shared/api"
)

// encoding is a way to compress a body.
type encoding string

const (
	identity     encoding = "identity"
	gzipEncoding encoding = "gzip"
	zstdEncoding encoding = "zstd"
)

// maxWindow bounds the history that a zstd frame can make a decoder keep. No body needs more.
const maxWindow = api.MaxAppendUnpackedBytes

var errWindow = errors.New("the window is too large")

func parseContentEncoding(header http.Header) (encoding, error) {
	switch name := strings.ToLower(strings.Join(header.Values("Content-Encoding"), ", ")); name {
	case "", "identity":
		return identity, nil
	case "gzip", "x-gzip":
		return gzipEncoding, nil
	case "zstd":
		return zstdEncoding, nil
	default:
		return "", api.ErrInvalidRequest.Withf("Content-Encoding %.40q is not supported: use gzip or zstd", name)
	}
}

// sniff recognizes a compressed body by its first bytes.
func sniff(body []byte) encoding {
	switch {
	case bytes.HasPrefix(body, []byte{0x1f, 0x8b}):
		return gzipEncoding
	case bytes.HasPrefix(body, []byte{0x28, 0xb5, 0x2f, 0xfd}):
		return zstdEncoding
	}
	return identity
}

// choices yields what a header such as Accept lists, in lower case, with how highly the client rates each.
func choices(header http.Header, name string) iter.Seq2[string, float64] {
	return func(yield func(string, float64) bool) {
		for choice := range strings.SplitSeq(strings.Join(header.Values(name), ","), ",") {
			value, weight, weighted := strings.Cut(strings.ToLower(choice), ";")
			quality := 1.0
			if weighted {
				quality, _ = strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(weight), "q="), 64)
			}
			if !yield(strings.TrimSpace(value), quality) {
				return
			}
		}
	}
}

// prefers reports whether the client names a media type, and rates no other higher.
func prefers(header http.Header, mediaType string) bool {
	named, best := 0.0, 0.0
	for media, quality := range choices(header, "Accept") {
		if best = max(best, quality); media == mediaType {
			named = quality
		}
	}
	return named > 0 && named == best
}

// negotiate picks the encoding that the client rates highest, and zstd on a tie.
func negotiate(header http.Header) encoding {
	best, bestQuality := identity, 0.0
	for name, quality := range choices(header, "Accept-Encoding") {
		offered := encoding(name)
		if quality > 0 && (offered == zstdEncoding && quality >= bestQuality || offered == gzipEncoding && quality > bestQuality) {
			best, bestQuality = offered, quality
		}
	}
	return best
}

// The coders are made on first use, to keep them out of a function's start. Their options are
// constants, so making them cannot fail.
var (
	gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}
	gzipWriters = sync.Pool{New: func() any {
		w, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed)
		return w
	}}
	zstdReaders = sync.Pool{New: func() any {
		r, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		return r
	}}
	zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<20))
		return e
	})
)

// unpack appends what packed holds to an empty buffer, or stops with errOverLimit at limit bytes.
func (e encoding) unpack(buffer, packed []byte, limit int) ([]byte, error) {
	if e == gzipEncoding {
		r := gzipReaders.Get().(*gzip.Reader)
		defer gzipReaders.Put(r)
		if err := r.Reset(bytes.NewReader(packed)); err != nil {
			return buffer, err
		}
		return readAtMost(buffer, r, limit)
	}
	// As a stream, because DecodeAll copies all that it has so far for each frame of many.
	r := zstdReaders.Get().(*zstd.Decoder)
	defer zstdReaders.Put(r)
	if err := r.Reset(bytes.NewReader(packed)); err != nil {
		return buffer, err
	}
	buffer, err := readAtMost(buffer, r, limit)
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		// The window of a frame in one segment is its whole content.
		if frame := new(zstd.Header); frame.Decode(packed) == nil && frame.FrameContentSize > uint64(limit) {
			return buffer, errOverLimit
		}
		return buffer, errWindow
	}
	return buffer, err
}

// pack appends the compressed body to buffer.
func (e encoding) pack(buffer, body []byte) []byte {
	if e == zstdEncoding {
		return zstdEncoder().EncodeAll(body, buffer)
	}
	w := gzipWriters.Get().(*gzip.Writer)
	defer gzipWriters.Put(w)
	out := bytes.NewBuffer(buffer)
	w.Reset(out)
	_, _ = w.Write(body) // A bytes.Buffer takes everything.
	_ = w.Close()
	return out.Bytes()
}
