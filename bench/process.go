package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// process is a server on a loopback port, with a folder of its own.
type process struct {
	port    string
	dir     string
	command *exec.Cmd
}

func (p *process) address() string { return net.JoinHostPort("127.0.0.1", p.port) }

func (p *process) dataDir() string { return filepath.Join(p.dir, "data") }

// startProcess runs a store's server in a new folder under parent, and waits until it listens.
func startProcess(ctx context.Context, s store, parent string) (_ *process, err error) {
	p := new(process)
	if p.dir, err = os.MkdirTemp(parent, "sealfeed-bench-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, p.stop())
		}
	}()
	if p.port, err = freePort(); err != nil {
		return nil, err
	}
	if err := os.Mkdir(p.dataDir(), 0o700); err != nil {
		return nil, err
	}
	command, err := s.command(p)
	if err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(p.dir, "log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	command.Stdout, command.Stderr = log, log
	if err := command.Start(); err != nil {
		return nil, err
	}
	p.command = command
	err = await(ctx, 20*time.Second, func() error {
		conn, err := net.Dial("tcp", p.address())
		if err != nil {
			return err
		}
		return conn.Close()
	})
	if err != nil {
		said, _ := os.ReadFile(log.Name())
		return nil, fmt.Errorf("%s did not start: %w\n%s", command.Path, err, said)
	}
	return p, nil
}

func freePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), listener.Close()
}

// await repeats try until it succeeds, and returns its last error if that takes longer than limit.
func await(ctx context.Context, limit time.Duration, try func() error) error {
	for start := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		if err := try(); err == nil || ctx.Err() != nil || time.Since(start) > limit {
			return err
		}
	}
}

// stop ends the server and removes its folder.
func (p *process) stop() error {
	if p.command != nil {
		_ = p.command.Process.Kill() // Nothing that it holds is wanted any more.
		_ = p.command.Wait()
	}
	return os.RemoveAll(p.dir)
}

// peakMemory is the most that the server has had resident, in bytes, or 0 on any system but Linux.
// Its rusage would not do: that starts at the size of the process that launched it.
func (p *process) peakMemory() int64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.command.Process.Pid))
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int64
	_, _ = fmt.Sscan(line, &kibibytes)
	return kibibytes << 10
}

// diskBytes is the size of all the files in a part of the server's data folder, or with "." in all of it.
func (p *process) diskBytes(folder string) (total int64, err error) {
	err = filepath.WalkDir(filepath.Join(p.dataDir(), folder), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var info fs.FileInfo
			if info, err = entry.Info(); err == nil {
				total += info.Size()
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // The server has just deleted it.
		}
		return err
	})
	return total, err
}

// usage is what one command took.
type usage struct {
	seconds float64
	memory  int64 // its peak, as [process.peakMemory] gives it
}

// runTimed runs a command in a folder, with some more variables, and returns its output.
func runTimed(ctx context.Context, dir string, env []string, program string, args ...string) (_ []byte, used usage, _ error) {
	var stdout, stderr bytes.Buffer
	child := process{command: exec.CommandContext(ctx, program, args...)}
	child.command.Dir, child.command.Env = dir, append(os.Environ(), env...)
	child.command.Stdout, child.command.Stderr = &stdout, &stderr
	start, done := time.Now(), make(chan error)
	if err := child.command.Start(); err != nil {
		return nil, used, err
	}
	go func() { done <- child.command.Wait() }()
	for {
		select {
		case <-time.After(20 * time.Millisecond):
			used.memory = max(used.memory, child.peakMemory())
		case err := <-done:
			if err != nil {
				return nil, used, fmt.Errorf("%s: %w: %s", filepath.Base(program), err, &stderr)
			}
			used.seconds = time.Since(start).Seconds()
			return stdout.Bytes(), used, nil
		}
	}
}
