// Package duckdb answers SQL about feeds with DuckDB's own program. It has DuckDB list a query's tables, copies each
// from its feed to a private Parquet file, and gives DuckDB a view of that under the query's name for it.
package duckdb

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// ErrNotInstalled is in the error of [Open] if there is no program to run.
var ErrNotInstalled = errors.New("this needs DuckDB's command-line program")

// Session is the tables of one query or shell. Close removes their copies.
type Session struct {
	program string
	dir     string
	files   []*os.File
	views   []view
	setup   []string // the statements that every run of the program starts with
}

// Open finds the program: the one that SEALFEED_DUCKDB names, or else duckdb on the PATH.
func Open() (*Session, error) {
	program, err := exec.LookPath(cmp.Or(os.Getenv("SEALFEED_DUCKDB"), "duckdb"))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotInstalled, err)
	}
	dir, err := os.MkdirTemp("", "sealfeed-sql-")
	if err != nil {
		return nil, err
	}
	return &Session{program: program, dir: dir, setup: []string{
		"SET autoinstall_known_extensions = false",
		"SET temp_directory = " + literal(filepath.Join(dir, "spill")),
		"SET TimeZone = 'UTC'",
	}}, nil
}

// Close removes all that the session has written.
func (s *Session) Close() error {
	for _, file := range s.files {
		_ = file.Close() // Nothing more is wanted of it.
	}
	return os.RemoveAll(s.dir)
}

// newFile makes an empty file, and returns the path by which DuckDB reaches it. On Linux the file has no name of its own,
// so that even a process that is killed leaves no rows behind.
func (s *Session) newFile() (file *os.File, path string, err error) {
	if file, err = os.CreateTemp(s.dir, "*.parquet"); err != nil {
		return nil, "", err
	}
	s.files = append(s.files, file)
	path = fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), file.Fd())
	if _, err := os.Stat(path); runtime.GOOS != "linux" || err != nil {
		return file, file.Name(), nil
	}
	return file, path, os.Remove(file.Name())
}

func (s *Session) script(more ...string) string {
	return strings.Join(s.setup, ";\n") + ";\n" + strings.Join(more, ";\n")
}

// run runs a statement, and decodes its rows into result unless that is nil.
func (s *Session) run(ctx context.Context, statement string, result any) error {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, s.program, "-init", os.DevNull, "-batch", "-bail", "-json")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(s.script(statement+";\n")), &stdout, &stderr
	cmd.WaitDelay = time.Second // The program may be a launcher, whose child keeps the pipes open.
	switch err := cmd.Run(); {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil && stderr.Len() > 0:
		return &Error{Message: withoutExcerpt(stderr.String())}
	case err != nil:
		return fmt.Errorf("running %s: %w", s.program, err)
	case result == nil:
		return nil
	}
	if err := json.Unmarshal(stdout.Bytes(), result); err != nil {
		return fmt.Errorf("%s did not answer as DuckDB does: %w", s.program, err)
	}
	return nil
}

// Error is what DuckDB has said of a query.
type Error struct{ Message string }

func (e *Error) Error() string { return e.Message }

// withoutExcerpt makes one line of a message, without the statement that ends it, which is not the one that the user wrote.
func withoutExcerpt(message string) string {
	message, _, _ = strings.Cut(message, "\nLINE ")
	if _, rest, found := strings.Cut(message, "-- Loading resources from "+os.DevNull); found {
		message = rest
	}
	return strings.Join(strings.Fields(message), " ")
}

// Shell runs DuckDB's shell on the session's tables, until the user leaves it. An interrupt is the shell's to handle.
func (s *Session) Shell(stdin io.Reader, stdout, stderr io.Writer) error {
	cmd := exec.Command(s.program, "-cmd", s.script())
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("the shell of DuckDB ended with %w", err)
	}
	return nil
}
