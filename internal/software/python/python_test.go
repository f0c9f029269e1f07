package python

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hecate/internal/testing/testutil"
)

// tree writes files, given as a path and its content in turn, into a new directory.
func tree(t *testing.T, files ...string) string {
	dir := t.TempDir()
	for pair := range slices.Chunk(files, 2) {
		path := filepath.Join(dir, pair[0])
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(pair[1]), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

const withDependencies = "[project]\nname = 'p'\ndependencies = ['numpy']\n"

func TestFind(t *testing.T) {
	for _, c := range []struct {
		want  string
		files []string
	}{
		{"uv.lock", []string{"uv.lock", "", pyproject, withDependencies, requirements, ""}},
		{pyproject, []string{pyproject, withDependencies, requirements, ""}},
		{pyproject, []string{pyproject, "\ufeff" + strings.ReplaceAll(withDependencies, "\n", "\r\n"), requirements, ""}},
		{requirements, []string{pyproject, "[project]\nname = 'p'\n", requirements, ""}},
		{"environment.yml", []string{pyproject, "[tool.ruff]\n", "environment.yml", ""}},
		{pyproject, []string{pyproject, "[build-system]\nrequires = []\n"}},
		{"sub/" + requirements, []string{"uv.lock", "", "sub/" + requirements, ""}},
		{"", []string{pyproject, "[tool.ruff]\n"}},
	} {
		root := tree(t, c.files...)
		got, err := Find(filepath.Join(root, "sub"), root)
		if err != nil || strings.TrimPrefix(string(got), root+"/") != c.want {
			t.Errorf("%q: got %q and %v, want %q", c.files, got, err, c.want)
		}
	}
	root := tree(t, pyproject, "[project]\nname = \n")
	if _, err := Find(root, root); err == nil || !strings.HasPrefix(err.Error(), "pyproject.toml:2: ") {
		t.Errorf("a broken pyproject.toml: %v", err)
	}
}

func TestTheKeyFollowsWhatIsInstalled(t *testing.T) {
	base := []string{
		requirements, "\ufeff-r more/base.txt\r\n-e ./lib\n./vendored # a " +
			"comment\n--find-links=wheels\nmodels\nx @ file:x.whl\n",
		"more/base.txt", "-c pins.txt\n-r ../requirements.txt\n",
		"more/pins.txt", "a==1",
		"lib/setup.py", "", "lib/code.py", "",
		"vendored/code.py", "", "models/code.py", "", "x.whl", "", "train.py", "",
	}
	keyOf := func(files []string) string { return File(filepath.Join(tree(t, files...), requirements)).key(nil) }
	for path, matters := range map[string]bool{
		"more/pins.txt": true, "lib/setup.py": true, "vendored/code.py": true, "wheels/a-2.whl": true, "x.whl": true,
		".python-version": true,
		"train.py":        false, "lib/code.py": false, "models/code.py": false, "vendored/build/left": false,
	} {
		if changed := keyOf(append(slices.Clip(base), path, "edited")) != keyOf(base); changed != matters {
			t.Errorf("an edit of %s: the key changed: %v", path, changed)
		}
	}
}

func TestTheKeyFollowsVariablesSymlinksAndRebuiltWheels(t *testing.T) {
	dir := tree(t, requirements, "-f wheels\nlib==${VERSION}\n./link\n", "wheels/a.whl", "one", "real/code.py", "one")
	if err := os.Symlink("real", filepath.Join(dir, "link")); err != nil {
		t.Fatal(err)
	}
	file := File(filepath.Join(dir, requirements))
	for variable, matters := range map[string]bool{"VERSION=2": true, "PIP_INDEX_URL=x": true, "PIP_QUIET=1": false} {
		if changed := file.key([]string{variable}) != file.key(nil); changed != matters {
			t.Errorf("with %s, the key changed: %v", variable, changed)
		}
	}
	for _, path := range []string{"wheels/a.whl", "real/code.py"} {
		before := file.key(nil)
		if err := os.WriteFile(filepath.Join(dir, path), []byte("two"), 0o600); err != nil || file.key(nil) == before {
			t.Errorf("an edit of %s left the key as it was (%v)", path, err)
		}
	}
}

func TestEditablePackagesFollowTheJob(t *testing.T) {
	testutil.NeedProgram(t, "python3")
	const site = "lib/python3.9/site-packages/"
	built := t.TempDir()
	env := tree(t, site+"p.pth", built+"/src\n/elsewhere\n", site+"__editable___p_finder.py",
		"MAPPING = {'p': '"+built+"/p'}\n")
	if err := detach(env, built); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("python3", "-c", "import site, sys; site.addsitedir(sys.argv[1]); import __editable___p_finder as f; "+
		"print(sys.path[-1], f.MAPPING['p'])", filepath.Join(env, site))
	cmd.Env = append(os.Environ(), rootVariable+"=/own")
	if out, err := cmd.CombinedOutput(); string(out) != "/own/src /own/p\n" {
		t.Errorf("got %q and %v", out, err)
	}
}
