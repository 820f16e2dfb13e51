// Command dist is the work of `make dist`. It builds an archive of the sealfeed command for each
// platform into dist/, and lists their checksums and those of the function zips and the wheel in dist/SHA256SUMS.
// It is a Go program so that a release needs no zip, tar or sha256sum.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const out = "dist"

func main() {
	version := flag.String("version", "dev", "the version in the archives' names")
	ldflags := flag.String("ldflags", "", "flags for the linker")
	flag.Parse()
	log.SetFlags(0)
	if err := release(*version, *ldflags, flag.Args()); err != nil {
		log.Fatal("dist: ", err)
	}
}

func release(version, ldflags string, platforms []string) error {
	stale, _ := filepath.Glob(out + "/sealfeed_*") // The patterns here are well formed.
	for _, name := range stale {
		if err := os.RemoveAll(name); err != nil {
			return err
		}
	}
	files, _ := fs.Glob(os.DirFS(out), "functions/*.zip")
	wheels, _ := fs.Glob(os.DirFS(out), "*.whl")
	files = append(files, wheels...)
	for _, platform := range platforms {
		name, err := archive(version, ldflags, platform)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		files = append(files, name)
	}
	var sums []byte
	for _, name := range files {
		data, err := os.ReadFile(filepath.Join(out, name))
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(data), name)
		log.Printf("%5.1f MB  %s/%s", float64(len(data))/1e6, out, name)
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums, 0o644)
}

// archive packs one platform's command with the manual, and returns the archive's name.
func archive(version, ldflags, platform string) (string, error) {
	goos, goarch, _ := strings.Cut(platform, "/")
	command, extension, pack := "sealfeed", ".tar.gz", tarball
	if goos == "windows" {
		command, extension, pack = "sealfeed.exe", ".zip", zipfile
	}
	stage, err := os.MkdirTemp("", "sealfeed-dist")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(stage)
	name := strings.Join([]string{"sealfeed", version, goos, goarch}, "_")
	folder := filepath.Join(stage, name)

	build := exec.Command("go", "build", "-trimpath", "-ldflags", ldflags, "-o", filepath.Join(folder, command), "./cmd/sealfeed")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch)
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return "", err
	}
	if err := copyManual(folder); err != nil {
		return "", err
	}
	var packed bytes.Buffer
	if err := pack(&packed, os.DirFS(stage)); err != nil {
		return "", err
	}
	return name + extension, os.WriteFile(filepath.Join(out, name+extension), packed.Bytes(), 0o644)
}

func copyManual(folder string) error {
	readmes, _ := filepath.Glob("README*")
	licenses, _ := filepath.Glob("LICENSE*")
	for _, name := range append(readmes, licenses...) {
		data, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(folder, name), data, 0o644); err != nil {
			return err
		}
	}
	return os.CopyFS(filepath.Join(folder, "docs"), os.DirFS("docs"))
}

func tarball(w *bytes.Buffer, files fs.FS) error {
	compressed := gzip.NewWriter(w)
	t := tar.NewWriter(compressed)
	return errors.Join(t.AddFS(files), t.Close(), compressed.Close())
}

func zipfile(w *bytes.Buffer, files fs.FS) error {
	z := zip.NewWriter(w)
	return errors.Join(z.AddFS(files), z.Close())
}
