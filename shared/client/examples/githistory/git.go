package main

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"strings"
)

// repository is the folder of a git repository.
type repository string

// change is a path with its blob ids in two revisions. An id is empty where the path is absent.
type change struct{ path, before, after string }

func (r repository) git(ctx context.Context, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", append([]string{"-C", string(r)}, args...)...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s in %s: %w: %s", args[0], r, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(out), nil
}

// firstParents returns the empty tree, then the commits that lead to HEAD, oldest first.
func (r repository) firstParents(ctx context.Context) ([]string, error) {
	commits, err := r.git(ctx, "rev-list", "--first-parent", "--reverse", "HEAD", "--")
	if err != nil {
		return nil, err
	}
	emptyTree, err := r.git(ctx, "hash-object", "-t", "tree", "--stdin")
	return strings.Fields(emptyTree + commits), err
}

// diff returns the paths that `git diff` shows between two revisions.
func (r repository) diff(ctx context.Context, from, to string) ([]change, error) {
	out, err := r.git(ctx, "diff", "--raw", "-z", "--no-renames", "--no-abbrev", "--no-relative", "--ignore-submodules=none", from, to, "--")
	var changes []change
	for fields := strings.Split(out, "\x00"); len(fields) > 1; fields = fields[2:] {
		entry := strings.Fields(fields[0]) // :mode mode blob blob status
		c := change{path: fields[1], before: entry[2], after: entry[3]}
		switch entry[4] {
		case "A":
			c.before = ""
		case "D":
			c.after = ""
		}
		changes = append(changes, c)
	}
	return changes, err
}

// tree returns the blob id of each path, as `git ls-tree -r` shows it.
func (r repository) tree(ctx context.Context, revision string) (map[string]string, error) {
	out, err := r.git(ctx, "ls-tree", "-r", "-z", "--full-tree", revision)
	blobs := map[string]string{}
	for line := range strings.SplitSeq(out, "\x00") {
		if entry, path, ok := strings.Cut(line, "\t"); ok {
			blobs[path] = strings.Fields(entry)[2] // mode type blob
		}
	}
	return blobs, err
}
