// Package console holds the web console: static files that call the public API from the browser.
// They are served as they are written, so there is nothing to build.
package console

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
)

//go:embed static
var static embed.FS

// Page names the console's one page, which loads the other files from console/ beside it.
const Page = "index.html"

// policy allows the console's own files and API, and nothing else. Trusted types, with no policy
// to make one, turn any attempt to parse a string as HTML into an error.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Package mime would ask the operating system, and some call a script text/plain.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".json": "application/json",
	".svg":  "image/svg+xml",
}

// File is one of the console's files.
type File struct {
	ContentType string
	ETag        string // weak, since the body may be sent compressed
	Body        []byte
}

// Open returns the file of that name, if there is one.
func Open(name string) (File, bool) {
	body, err := static.ReadFile("static/" + name)
	if name == enginesFile {
		body, err = encodeEngines()
	}
	if err != nil {
		return File{}, false
	}
	sum := sha256.Sum256(body)
	return File{ContentType: contentTypes[path.Ext(name)], ETag: fmt.Sprintf(`W/"%x"`, sum[:12]), Body: body}, true
}

// SetHeaders sets the headers that protect the file and let a browser keep it.
func (f File) SetHeaders(h http.Header) {
	h.Set("Content-Security-Policy", policy)
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("Cache-Control", "no-cache") // Ask each time, so that an upgrade never mixes old and new modules.
	h.Set("ETag", f.ETag)
}
