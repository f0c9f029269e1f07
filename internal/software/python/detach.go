package python

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"hecate/internal/host/statedir"
)

// rootVariable holds the top of the job's own copy of the project.
const rootVariable = "HECATE_PYTHON_ROOT"

// rootInPython is a Python expression for that directory.
const rootInPython = `__import__("os").environ.get("` + rootVariable + `", "/nonexistent")`

// detach makes editable packages lead to the copy of the project that each job runs in, and not to root, the copy that
// the environment was built from. Build tools write such a path as a line of a .pth file, or as a string in a small module.
func detach(env, root string) error {
	if root == "" {
		return nil
	}
	resolved, _ := filepath.EvalSymlinks(root)
	roots := "(?:" + regexp.QuoteMeta(root) + "|" + regexp.QuoteMeta(cmp.Or(resolved, root)) + ")"
	line, literal := regexp.MustCompile("(?m)^"+roots+"(/.*)?$"), regexp.MustCompile(`(['"])`+roots+`([/'"])`)
	paths, err := fs.Glob(os.DirFS(env), "lib/python*/site-packages/*.p*")
	for _, path := range paths {
		path = filepath.Join(env, path)
		old, _ := os.ReadFile(path)
		changed := old
		if strings.HasSuffix(path, ".pth") {
			changed = line.ReplaceAllFunc(old, func(match []byte) []byte {
				return fmt.Appendf(nil, "import sys; sys.path.append(%s + %q)", rootInPython, line.FindSubmatch(match)[1])
			})
		} else if strings.HasSuffix(path, ".py") && strings.Contains(filepath.Base(path), "editable") {
			changed = literal.ReplaceAll(old, []byte(rootInPython+" + ${1}${2}"))
		}
		if !bytes.Equal(changed, old) { // replace the file, which may be a hard link into a tool's cache
			err = errors.Join(err, statedir.Replace(path, bytes.NewReader(changed), 0o644))
		}
	}
	return err
}
