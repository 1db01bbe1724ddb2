// Dist builds the release archives and their checksums in dist/, for targets such as linux/amd64. It runs at the
// top of a git checkout, whose tag or commit becomes the version.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const folder = "dist"

func main() {
	log.SetFlags(0)
	if err := release(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func release(targets []string) error {
	if err := errors.Join(os.RemoveAll(folder), os.Mkdir(folder, 0o777)); err != nil {
		return err
	}
	var checksums []byte
	for _, name := range targets {
		system, processor, _ := strings.Cut(name, "/")
		file, archive, err := target{system, processor}.archive()
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if err := os.WriteFile(filepath.Join(folder, file), archive, 0o666); err != nil {
			return err
		}
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(archive), file)
		fmt.Println(filepath.Join(folder, file))
	}
	return os.WriteFile(filepath.Join(folder, "SHA256SUMS"), checksums, 0o666)
}

type target struct{ system, processor string }

func (t target) goTool(args ...string) ([]byte, error) {
	command := exec.Command("go", args...)
	command.Env, command.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+t.system, "GOARCH="+t.processor), os.Stderr
	return command.Output()
}

// archive returns a file that unpacks into one folder of its own name.
func (t target) archive() (name string, content []byte, err error) {
	scratch, err := os.MkdirTemp("", "driftline-dist")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(scratch)
	dir := filepath.Join(scratch, "unnamed")
	version, err := t.build(dir)
	if err != nil {
		return "", nil, err
	}
	name = strings.Join([]string{"driftline", version, t.system, t.processor}, "-")
	if err := errors.Join(addManual(dir), t.addLicences(dir), os.Rename(dir, filepath.Join(scratch, name))); err != nil {
		return "", nil, err
	}
	extension, content, err := t.pack(os.DirFS(scratch))
	return name + extension, content, err
}

// build returns the version that the program will print.
func (t target) build(dir string) (string, error) {
	program := filepath.Join(dir, "driftline")
	if t.system == "windows" {
		program += ".exe"
	}
	if _, err := t.goTool("build", "-trimpath", "-buildvcs=true", "-ldflags=-s -w", "-o", program, "./cmd/driftline"); err != nil {
		return "", err
	}
	info, err := buildinfo.ReadFile(program)
	if err != nil {
		return "", err
	}
	if !strings.HasPrefix(info.Main.Version, "v") {
		return "", errors.New("the version comes from git, so build in a clone")
	}
	return info.Main.Version, nil
}

func addManual(dir string) error {
	return errors.Join(os.CopyFS(filepath.Join(dir, "docs"), os.DirFS("docs")), copyMatches(dir, ".", "*.md", "LICEN[CS]E*"))
}

// addLicences copies those of the libraries in the program, which ask to go along with it.
func (t target) addLicences(dir string) error {
	modules, err := t.goTool("list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}", "./cmd/driftline")
	for line := range strings.Lines(string(modules)) {
		path, source, _ := strings.Cut(strings.TrimSpace(line), " ")
		err = errors.Join(err, copyMatches(filepath.Join(dir, "licences", path), source, "L[Ii][Cc][Ee][Nn][CScs][Ee]*", "COPYING*", "NOTICE*"))
	}
	return err
}

// copyMatches copies the files at the top of a folder whose names match.
func copyMatches(to, from string, patterns ...string) error {
	for _, pattern := range patterns {
		names, _ := fs.Glob(os.DirFS(from), pattern) // the patterns are sound
		for _, name := range names {
			if info, err := os.Stat(filepath.Join(from, name)); err == nil && info.IsDir() {
				continue
			}
			text, err := os.ReadFile(filepath.Join(from, name))
			if err := errors.Join(err, os.MkdirAll(to, 0o777), os.WriteFile(filepath.Join(to, name), text, 0o666)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t target) pack(files fs.FS) (extension string, content []byte, err error) {
	var packed bytes.Buffer
	if t.system == "windows" {
		archive := zip.NewWriter(&packed)
		err = errors.Join(archive.AddFS(files), archive.Close())
		return ".zip", packed.Bytes(), err
	}
	compressed := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressed)
	err = errors.Join(archive.AddFS(files), archive.Close(), compressed.Close())
	return ".tar.gz", packed.Bytes(), err
}
