//go:build unix

// Command files measures the time and peak memory of the sealfeed command as it loads a large table
// and writes it out again, against an embedded server in a temporary folder. It fails if a step gives
// the wrong counts or passes its budget of memory or time.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

func main() {
	rows := flag.Int("rows", 2_000_000, "rows of about 150 bytes; a multiple of 1,000")
	history := flag.Bool("history", false, "measure a table's history, in place of the other steps")
	flag.Parse()
	if flag.NArg() != 1 || *rows <= 0 || *rows%1000 != 0 {
		log.Fatal("usage: files [-rows N] [-history] path/to/sealfeed, where N is a multiple of 1,000")
	}
	prepare := prepareFiles
	if *history {
		prepare = prepareHistory
	}
	if err := run(flag.Arg(0), *rows, prepare); err != nil {
		log.Fatal(err)
	}
}

type step struct {
	args     string
	count    int // of the records, or else the rows or updated keys, that it must report
	budgetMB int64
	pace     float64 // if not 0, it may take at most so many times as long as the step before
	quiet    bool    // it only prepares for another
}

func steps(rows int) []step {
	changed, deleted := rows/100, rows/1000
	left := rows - deleted
	return []step{
		{args: "append big --file first.csv --key id", count: rows, budgetMB: 300},
		{args: "load big first.csv --key id", budgetMB: 300},
		{args: "load big next.csv", count: changed + deleted, budgetMB: 300},
		{args: "diff big --summary", count: changed, budgetMB: 300},
		{args: "table big --at 1 --prefix C0000005 --out some.csv", count: 100, budgetMB: 300},
		{args: "export big --mode LATEST --out out.ndjson", count: rows, budgetMB: 300},
		{args: "table big --out out.ndjson", count: left, budgetMB: 300, pace: 2},
		{args: "export big --mode LATEST --out out.csv", count: rows, budgetMB: 300},
		{args: "table big --out out.csv", count: left, budgetMB: 300, pace: 2},
		{args: "export big --mode LATEST --out out.parquet", count: rows, budgetMB: 300},
		{args: "table big --out out.parquet", count: left, budgetMB: 300, pace: 2},
		{args: "load typed out.parquet --key id", count: left, budgetMB: 300},
		{args: "load book quarter.xlsx --key id", count: rows / 4, budgetMB: 500},
		{args: "table book --out out.xlsx", count: rows / 4, budgetMB: 500},
	}
}

func prepareFiles(dir string, rows int) ([]step, error) {
	return steps(rows), errors.Join(
		writeTable(filepath.Join(dir, "first.csv"), rows, false),
		writeTable(filepath.Join(dir, "next.csv"), rows, true),
		writeWorkbook(filepath.Join(dir, "quarter.xlsx"), rows/4),
	)
}

func run(program string, rows int, prepare func(dir string, rows int) ([]step, error)) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	program, err := filepath.Abs(program)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "files")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	steps, err := prepare(dir, rows)
	if err != nil {
		return err
	}
	address, err := freeAddress()
	if err != nil {
		return err
	}
	command := func(args string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, program, strings.Fields(args)...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "SEALFEED_URL=http://"+address, "SEALFEED_TOKEN=")
		return cmd
	}
	server := command("serve --dir data --listen " + address)
	if err := server.Start(); err != nil {
		return err
	}
	defer func() {
		_ = server.Process.Signal(os.Interrupt)
		_ = server.Wait()
		fmt.Println(line("serve", 0, server.ProcessState))
	}()
	for tries := 1; command("feed create big").Run() != nil; tries++ {
		if tries == 20 {
			return errors.New("the server did not start")
		}
	}

	fmt.Println("| Command | Time | CPU | Peak memory |\n| --- | --- | --- | --- |")
	var before time.Duration
	var misses []error
	for _, s := range steps {
		cmd := command(s.args)
		took, err := measure(cmd, s)
		if err != nil {
			return fmt.Errorf("%s: %w", s.args, err)
		}
		if peakMB(cmd.ProcessState) > s.budgetMB {
			misses = append(misses, fmt.Errorf("%s: it took more than %d MB", s.args, s.budgetMB))
		}
		if s.pace > 0 && took.Seconds() > s.pace*before.Seconds() {
			misses = append(misses, fmt.Errorf("%s: it took more than %v times as long as the step before", s.args, s.pace))
		}
		before = took
	}
	return errors.Join(misses...)
}

func measure(cmd *exec.Cmd, s step) (time.Duration, error) {
	cmd.Stderr = os.Stderr
	start := time.Now()
	output, err := cmd.Output()
	if err != nil {
		return 0, err
	}
	took := time.Since(start)
	if !s.quiet {
		fmt.Println(line(s.args, took, cmd.ProcessState))
	}
	var result struct{ Records, Rows, Updated *int }
	err = json.Unmarshal(output, &result)
	if count := cmp.Or(result.Records, result.Rows, result.Updated); err != nil || count == nil || *count != s.count {
		return 0, fmt.Errorf("want a count of %d, got %s", s.count, output)
	}
	return took, nil
}

func line(args string, took time.Duration, state *os.ProcessState) string {
	wall := ""
	if took > 0 {
		wall = fmt.Sprintf("%.1f s", took.Seconds())
	}
	return fmt.Sprintf("| `%s` | %s | %.1f s | %d MB |", args, wall, (state.UserTime() + state.SystemTime()).Seconds(), peakMB(state))
}

// peakMB is the largest resident set, which macOS counts in bytes and the others in KiB.
func peakMB(state *os.ProcessState) int64 {
	peak := int64(state.SysUsage().(*syscall.Rusage).Maxrss) //nolint:unconvert // It has 32 bits on some systems.
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	return peak / 1e6
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}
