// Package tablefile finds, reads and first writes routing.toml.
package tablefile

import (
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
	// Named is set if the user chose it. Only the default may be missing.
	Named bool
}

// Locate goes by the --config flag, then HECATE_CONFIG, then the default.
func Locate(flag string) (Location, error) {
	if named := cmp.Or(flag, os.Getenv("HECATE_CONFIG")); named != "" {
		path, err := filepath.Abs(named)
		return Location{Path: path, Named: true}, err
	}
	path, err := statedir.DefaultTable()
	return Location{Path: path}, err
}

// Load reads and parses a table. With none at the default place, it returns the defaults.
func Load(at Location) (*route.Table, error) {
	data, err := Read(at.Path)
	if errors.Is(err, os.ErrNotExist) && !at.Named {
		return route.DefaultTable(), nil
	} else if err != nil {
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

// Create writes a commented table, and never over an existing one.
func Create(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, os.ErrExist) {
		return fmt.Errorf("%s already exists, and was left as it is", path)
	} else if err != nil {
		return err
	}
	_, err = io.WriteString(file, Template(statedir.Hostname()))
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(path)
	}
	return err
}

// Template returns the commented table for a machine of this name.
func Template(name string) string { return strings.ReplaceAll(template, "THIS-MACHINE", name) }

// Aliases returns the patterns that begin with ~ or lead through a symlink, spelled without.
func Aliases(patterns []string) (aliases []string) {
	for _, pattern := range patterns {
		if expanded := environ.ExpandHome(pattern); expanded != pattern {
			pattern = expanded
			aliases = append(aliases, pattern)
		}
		for dir, rest := pattern, ""; filepath.IsAbs(dir) && dir != "/"; dir, rest = filepath.Dir(dir), filepath.Join(filepath.Base(dir), rest) {
			if resolved, err := filepath.EvalSymlinks(dir); err == nil {
				if resolved != filepath.Clean(dir) {
					aliases = append(aliases, filepath.Join(resolved, rest))
				}
				break
			}
		}
	}
	return aliases
}
