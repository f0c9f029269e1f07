// Package python builds a project's Python environment with the node's uv, pip or micromamba. One environment serves
// every copy of the project that has the same lock file.
package python

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"hecate/internal/files/blob"
	"hecate/internal/render/text"
)

// File is the path of the file that lists a project's packages.
type File string

const (
	uvLock       = "uv.lock"
	pyproject    = "pyproject.toml"
	requirements = "requirements.txt"
)

// Names lists the files that Find looks for, in words.
const Names = "uv.lock, pyproject.toml, requirements.txt or environment.yml"

// Find returns the project's file in start, or in the nearest directory above it up to root. It returns "" if there is none.
func Find(start, root string) (File, error) {
	for dir := start; ; dir = filepath.Dir(dir) {
		if file, err := findIn(dir); file != "" || err != nil || len(dir) <= len(root) {
			return file, err
		}
	}
}

// findIn takes a pyproject.toml that names no dependency last, since many only configure tools.
func findIn(dir string) (File, error) {
	m, err := readManifest(dir)
	names := []string{uvLock, requirements, "environment.yml", "environment.yaml"}
	if m.Project != nil && len(m.Project.Dependencies) > 0 {
		names = slices.Insert(names, 1, pyproject)
	} else if m.Project != nil || m.BuildSystem != nil {
		names = append(names, pyproject)
	}
	for _, name := range names {
		if path := filepath.Join(dir, name); blob.Lstat(path).Found() {
			return File(path), err
		}
	}
	return "", err
}

// manifest is what hecate reads of a pyproject.toml.
type manifest struct {
	Project *struct {
		Dependencies []string
	}
	BuildSystem *struct{} `toml:"build-system"`
}

func readManifest(dir string) (m manifest, err error) {
	data, err := readText(filepath.Join(dir, pyproject))
	if err == nil {
		err = toml.Unmarshal([]byte(data), &m)
	}
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		return m, fmt.Errorf("%s:%d: %s", pyproject, line, strings.TrimPrefix(err.Error(), "toml: "))
	} else if errors.Is(err, fs.ErrNotExist) {
		return m, nil
	}
	return m, err
}

func readText(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err == nil {
		data, err = text.Decode(data)
	}
	return string(data), err
}

func (f File) name() string { return filepath.Base(string(f)) }

func (f File) dir() string { return filepath.Dir(string(f)) }

func (f File) isConda() bool {
	return strings.HasSuffix(string(f), ".yml") || strings.HasSuffix(string(f), ".yaml")
}

// Check returns an error unless the name is that of a kind of file that a tool can read.
func (f File) Check() error {
	if name := f.name(); f.isConda() || name == uvLock || name == pyproject || strings.HasSuffix(name, ".txt") {
		return nil
	}
	return fmt.Errorf("%q is not true, false, or a file such as %s", string(f), Names)
}

// Tools lists the programs that can build the environment, in order of preference.
func (f File) Tools() []string {
	switch {
	case f.isConda():
		return []string{"micromamba", "mamba", "conda"}
	case f.name() == uvLock:
		return []string{"uv"}
	}
	return []string{"uv", "python3"}
}

// Companions lists the paths of the file, and of those beside it that the tools also read. Some may not exist.
func (f File) Companions() []string {
	paths := []string{string(f), filepath.Join(f.dir(), ".python-version"), filepath.Join(f.dir(), "uv.toml")}
	if f.name() == uvLock {
		paths = append(paths, filepath.Join(f.dir(), pyproject))
	}
	return paths
}
