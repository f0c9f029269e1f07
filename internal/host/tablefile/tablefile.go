// Package tablefile locates, reads and creates routing.toml.
package tablefile

import (
	"bytes"
	"cmp"
	_ "embed" // the template
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"hecate/internal/host/environ"
	"hecate/internal/host/statedir"
	"hecate/route"
)

// MaxSize is the largest table, in bytes.
const MaxSize = 4 << 20

//go:embed routing.toml
var template string

// Location is where the table is.
type Location struct {
	// Path is absolute.
	Path string
	// Named is set if the user chose the path. Such a file must exist; the default one need not.
	Named bool
}

// Locate returns the table's location: the value of the --config flag, or else HECATE_CONFIG, or else the default.
func Locate(flag string) (Location, error) {
	if named := cmp.Or(flag, os.Getenv("HECATE_CONFIG")); named != "" {
		path, err := filepath.Abs(named)
		return Location{Path: path, Named: true}, err
	}
	path, err := statedir.DefaultTable()
	return Location{Path: path}, err
}

// Load reads and parses a table. If the default file does not exist, it returns the default table.
func Load(at Location) (*route.Table, error) {
	data, err := Read(at.Path)
	if errors.Is(err, os.ErrNotExist) && !at.Named {
		return route.DefaultTable(), nil
	}
	if err != nil {
		return nil, err
	}
	return route.ParseTable(at.Path, data)
}

// Read returns a table's content.
func Read(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() && path != os.DevNull {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if len(data) > MaxSize {
		return nil, fmt.Errorf("%s is over the limit of 4 MB", path)
	}
	return data, err
}

// Create writes the commented template to path. It never overwrites a file.
func Create(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, os.ErrExist) {
		return fmt.Errorf("%s already exists, and was left as it is", path)
	}
	if err != nil {
		return err
	}
	_, err = io.WriteString(file, Template(statedir.Hostname()))
	err = errors.Join(err, file.Close())
	if err != nil {
		_ = os.Remove(path)
	}
	return err
}

// Swap replaces a table whose content is old. A file that does not exist counts as empty. A symlink is followed.
func Swap(path string, old, edited []byte) error {
	current, err := Read(path)
	switch {
	case err != nil && !errors.Is(err, os.ErrNotExist):
		return err
	case len(edited) > MaxSize:
		return errors.New("the table is over the limit of 4 MB")
	case bytes.Equal(current, edited): // the request was repeated
		return nil
	case !bytes.Equal(current, old):
		return fmt.Errorf("%s has been changed by someone else meanwhile", path)
	}
	mode := os.FileMode(0o600)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return statedir.Replace(path, bytes.NewReader(edited), mode)
}

// Template returns the commented table for a machine of this name.
func Template(name string) string { return strings.ReplaceAll(template, "THIS-MACHINE", name) }

// Aliases returns other spellings of path patterns: with a leading ~ expanded, and with symlinks resolved.
func Aliases(patterns []string) (aliases []string) {
	for _, pattern := range patterns {
		expanded := environ.ExpandHome(pattern)
		if expanded != pattern {
			aliases = append(aliases, expanded)
		}
		if resolved, changed := resolveSymlinks(expanded); changed {
			aliases = append(aliases, resolved)
		}
	}
	return aliases
}

// resolveSymlinks resolves the symlinks in the longest prefix of an absolute pattern that exists as a path.
func resolveSymlinks(pattern string) (resolved string, changed bool) {
	rest := ""
	for dir := pattern; filepath.IsAbs(dir) && dir != "/"; dir = filepath.Dir(dir) {
		if target, err := filepath.EvalSymlinks(dir); err == nil {
			return filepath.Join(target, rest), target != filepath.Clean(dir)
		}
		rest = filepath.Join(filepath.Base(dir), rest)
	}
	return "", false
}
