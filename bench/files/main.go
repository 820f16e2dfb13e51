//go:build unix

// Command files measures the time and peak memory of the sealfeed command as it loads and exports
// a large CSV file, against an embedded server in a temporary folder. It fails if a step gives the
// wrong counts or passes its memory budget.
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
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
	flag.Parse()
	if flag.NArg() != 1 || *rows <= 0 || *rows%1000 != 0 {
		log.Fatal("usage: files [-rows N] path/to/sealfeed, where N is a multiple of 1,000")
	}
	if err := run(flag.Arg(0), *rows); err != nil {
		log.Fatal(err)
	}
}

type step struct {
	args     string
	records  int // that it must report
	budgetMB int64
}

func run(program string, rows int) error {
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
	if err := errors.Join(writeTable(filepath.Join(dir, "first.csv"), rows, false),
		writeTable(filepath.Join(dir, "next.csv"), rows, true)); err != nil {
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

	changed, deleted := rows/100, rows/1000
	all := rows + changed + deleted
	fmt.Println("| Command | Time | CPU | Peak memory |\n| --- | --- | --- | --- |")
	for _, s := range []step{
		{"append big --file first.csv --key id", rows, 300},
		{"append big --file first.csv --key id --snapshot", 0, 1000},
		{"append big --file next.csv --key id --snapshot", changed + deleted, 1000},
		{"export big --out out.ndjson", all, 300},
		{"export big --out out.csv", all, 300},
		{"export big --mode LATEST --out out.parquet", rows, 300},
	} {
		if err := measure(command(s.args), s); err != nil {
			return fmt.Errorf("%s: %w", s.args, err)
		}
	}
	return nil
}

func measure(cmd *exec.Cmd, s step) error {
	cmd.Stderr = os.Stderr
	start := time.Now()
	output, err := cmd.Output()
	if err != nil {
		return err
	}
	fmt.Println(line(s.args, time.Since(start), cmd.ProcessState))
	var result struct{ Records int }
	if err := json.Unmarshal(output, &result); err != nil || result.Records != s.records {
		return fmt.Errorf("want %d records, got %s", s.records, output)
	}
	if peakMB(cmd.ProcessState) > s.budgetMB {
		return fmt.Errorf("it took more than %d MB", s.budgetMB)
	}
	return nil
}

func line(args string, took time.Duration, state *os.ProcessState) string {
	wall := ""
	if took > 0 {
		wall = fmt.Sprintf("%.0f s", took.Seconds())
	}
	return fmt.Sprintf("| `%s` | %s | %.0f s | %d MB |", args, wall, (state.UserTime() + state.SystemTime()).Seconds(), peakMB(state))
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

// writeTable writes the same table each time. The next day's changes 1 row in 100 and lacks 1 in 1,000.
func writeTable(path string, rows int, nextDay bool) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	fmt.Fprintln(out, "id,name,email,city,amount,updated,status,note")
	random := rand.New(rand.NewPCG(1, 2))
	cities := []string{"Zürich", "São Paulo", "Nairobi", "Osaka", `"Portland, OR"`}
	for i := range rows {
		n, status := random.Uint64(), "open"
		if nextDay && i%100 == 0 {
			status = "paid"
		}
		if !nextDay || i%1000 != 1 {
			fmt.Fprintf(out, "C%09d,Customer %07d,u%010x@example.com,%s,%d.%02d,%s,%s,Order %016x by the nightly sync job no. %03d\n",
				i, n%1e7, n>>24, cities[n%5], n%1e5, n%97, time.Unix(1.7e9+int64(n%3e7),
					0).UTC().Format(time.RFC3339), status, n*0x9e3779b97f4a7c15, n%997)
		}
	}
	return errors.Join(out.Flush(), file.Close())
}
