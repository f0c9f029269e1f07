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
	"slices"
	"strings"

	"hecate/internal/files/blob"
	"hecate/internal/host/environ"
	"hecate/internal/render/text"
)

// inputs hashes all that an environment is made from: the project's file, those that it includes, and the local packages
// that it names. Of a package that is installed as editable only the metadata counts, since its code stays in the project.
type inputs struct {
	hash.Hash
	dir  string
	env  environ.Env
	seen map[string]bool
}

var (
	// reference matches a line of a requirements file, or of a pip section, that may name a local path.
	reference = text.NewPattern(`(?m)^[ \t]*(?:- +)?["']?` +
		`(?:(-[rcef]|--(?:requirement|constraint|editable|find-links))[ \t=]*|[\w.\[\],-]+ *@ *)?(?:file:)?([^\s#;\["']+)`)
	// variable matches the one form of variable that pip expands in a requirements file.
	variable = text.NewPattern(`\$\{\w+\}`)
	// lockedPath matches a local source in a uv.lock, or in the uv settings of a pyproject.toml.
	lockedPath = text.NewPattern(`\b(?:directory|path) = "([^"]+)"( *, *editable = true)?`)
)

// choosing matches the variables by which the tools are told where packages come from, or which ones to take.
var choosing = []string{
	"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_NO_INDEX", "PIP_FIND_LINKS", "PIP_CONSTRAINT", "PIP_PRE",
	"UV_INDEX", "UV_INDEX_URL", "UV_DEFAULT_INDEX", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS", "UV_CONSTRAINT", "UV_PYTHON",
	"UV_TORCH_BACKEND", "CONDA_CHANNELS",
}

// key returns the name of the environment that f describes for a job with env. circumstances are whatever else it
// depends on.
func (f File) key(env environ.Env, circumstances ...string) string {
	in := inputs{Hash: sha256.New(), dir: f.dir(), env: env, seen: map[string]bool{}}
	_, _ = fmt.Fprintf(in, "%q%q", circumstances, slices.Sorted(slices.Values(env.Only(choosing...))))
	for dir := range strings.FieldsSeq(env.Get("PIP_FIND_LINKS")) {
		in.addListing(within(f.dir(), dir))
	}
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
	content = variable().ReplaceAllStringFunc(content, func(found string) string {
		value := in.env.Get(strings.Trim(found, "${}"))
		_, _ = fmt.Fprintf(in, "%q", value)
		return value
	})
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

// addListing adds a directory of packages, which may be too large to read for every job. Of each it takes only the
// end, where an archive has its checksums.
func (in inputs) addListing(dir string) {
	const tail = 64 << 10
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		_, _ = fmt.Fprintln(in, entry.Name(), info.Size())
		if file, err := os.Open(path); err == nil {
			_, _ = io.Copy(in, io.NewSectionReader(file, max(0, info.Size()-tail), tail))
			_ = file.Close()
		}
	}
}

// addTree adds a file, or a package's directory without what building and running it leave there.
func (in inputs) addTree(root string) {
	root, _ = filepath.EvalSymlinks(root)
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
