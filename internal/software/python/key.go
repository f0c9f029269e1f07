package python

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"hecate/internal/files/blob"
	"hecate/internal/render/text"
)

// inputs hashes all that an environment is made from: the project's file, those that it includes, and the local packages
// that it names. Of a package that is installed as editable only the metadata counts, since its code stays in the project.
type inputs struct {
	hash.Hash
	dir  string
	seen map[string]bool
}

var (
	// reference matches a line of a requirements file, or of a pip section, that may name a local path.
	reference = text.NewPattern(`(?m)^[ \t]*(?:- +)?["']?` +
		`(?:(-[rcef]|--(?:requirement|constraint|editable|find-links))[ \t=]*|[\w.\[\],-]+ *@ *)?(?:file:)?([^\s#;\["']+)`)
	// lockedPath matches a local source in a uv.lock, or in the uv settings of a pyproject.toml.
	lockedPath = text.NewPattern(`\b(?:directory|path) = "([^"]+)"( *, *editable = true)?`)
)

// key returns the name of the environment that f describes. circumstances are whatever else it depends on.
func (f File) key(circumstances ...string) string {
	in := inputs{Hash: sha256.New(), dir: f.dir(), seen: map[string]bool{}}
	_, _ = fmt.Fprintf(in, "%q", circumstances)
	if f.name() == uvLock || f.name() == pyproject {
		content, _ := readText(string(f)) // the tool reports a file that cannot be read
		for _, match := range lockedPath().FindAllStringSubmatch(content, -1) {
			if path := within(f.dir(), match[1]); match[2] != "" {
				in.addMetadata(path)
			} else if strings.HasSuffix(path, ".whl") || isPackage(path) {
				in.addTree(path)
			}
		}
		in.addMetadata(f.dir())
	} else {
		in.addRequirements(string(f))
	}
	for _, path := range f.Companions() {
		in.addFile(path)
	}
	return "python-" + hex.EncodeToString(in.Sum(nil)[:8])
}

func isPackage(dir string) bool {
	return blob.Lstat(filepath.Join(dir, pyproject)).Found() || blob.Lstat(filepath.Join(dir, "setup.py")).Found()
}

func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func (in inputs) addRequirements(path string) {
	if in.seen[path] {
		return
	}
	in.addFile(path)
	content, _ := readText(path)
	for _, match := range reference().FindAllStringSubmatch(content, -1) {
		switch option, word := match[1], match[2]; option {
		case "-r", "-c", "--requirement", "--constraint":
			in.addRequirements(within(filepath.Dir(path), word))
		case "-e", "--editable":
			in.addMetadata(within(in.dir, word))
		case "-f", "--find-links":
			in.addListing(within(filepath.Dir(path), word))
		default:
			if strings.HasPrefix(word, ".") || strings.Contains(word, "/") || strings.HasSuffix(word, ".whl") {
				in.addTree(within(in.dir, word))
			}
		}
	}
}

func (in inputs) addMetadata(dir string) {
	for _, name := range []string{pyproject, "setup.py", "setup.cfg"} {
		in.addFile(filepath.Join(dir, name))
	}
}

// addListing adds the names and sizes of a directory of packages, which may be too large to read for every job.
func (in inputs) addListing(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		_, _ = fmt.Fprintln(in, entry.Name(), blob.Lstat(filepath.Join(dir, entry.Name())).Size)
	}
}

// addTree adds a file, or a package's directory without what building and running it leave there.
func (in inputs) addTree(root string) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		name := filepath.Base(path)
		left := name[0] == '.' || name == "build" || name == "__pycache__" || strings.HasSuffix(name, ".egg-info")
		if err == nil && entry.IsDir() && path != root && left {
			return filepath.SkipDir
		}
		in.addFile(path)
		return nil
	})
}

func (in inputs) addFile(path string) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || in.seen[path] {
		return
	}
	in.seen[path] = true
	if file, err := os.Open(path); err == nil {
		defer file.Close()
		size, _ := io.Copy(in, file)
		_, _ = fmt.Fprintln(in, filepath.Base(path), size)
	}
}
