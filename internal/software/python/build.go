package python

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"hecate/internal/host/environ"
	"hecate/internal/render/text"
	"hecate/internal/software/builds"
)

// Environment is an environment that has been built.
type Environment struct {
	dir, root string
	conda     bool
}

// foreign matches the variables by which another environment would get in the way.
var foreign = []string{"VIRTUAL_ENV", "VIRTUAL_ENV_PROMPT", "PYTHONHOME", "UV_PROJECT_ENVIRONMENT"}

// Ensure returns the environment that a file describes, and builds it if the node lacks it. root is the top of the job's
// copy of the project, or is empty if the project always lies at the same path.
func Ensure(ctx context.Context, b *builds.Builder, f File, root string) (e Environment, err error) {
	if _, err := os.Stat(string(f)); err != nil {
		return e, fmt.Errorf("cannot read %s: %w", f, errors.Unwrap(err))
	}
	for _, name := range f.Tools() {
		tool, ok := b.Env.Find(name)
		if !ok {
			continue
		}
		var interpreter string // a venv works only with the Python that made it
		if name == "python3" {
			interpreter, _ = filepath.EvalSymlinks(tool)
		}
		e = Environment{root: root, conda: f.isConda()}
		b.Dir, b.Env = f.dir(), b.Env.Without(foreign...).Without("PYTHONPATH")
		key := f.key(b.Env, name, interpreter, strings.TrimPrefix(string(f), root))
		e.dir, err = b.Ensure(ctx, key, "building its Python environment", func(dir string) error {
			if err := build(ctx, b, f, tool, dir); err != nil {
				return err
			}
			return detach(dir, root)
		})
		return e, err
	}
	return e, errors.New(environ.NotFound(f.Tools()[0]))
}

func build(ctx context.Context, b *builds.Builder, f File, tool, dir string) error {
	switch name := filepath.Base(tool); {
	case name == "micromamba":
		return b.Run(ctx, tool, "create", "--yes", "--prefix", dir, "--file", string(f))
	case f.isConda():
		b.Env = b.Env.With("CONDA_ALWAYS_YES=true", "MAMBA_ALWAYS_YES=true")
		return b.Run(ctx, tool, "env", "create", "--prefix", dir, "--file", string(f))
	case f.name() == uvLock:
		b.Env = b.Env.With("UV_PROJECT_ENVIRONMENT=" + dir)
		return b.Run(ctx, tool, "sync", "--frozen")
	}
	packages, err := f.pipArguments()
	if err != nil {
		return err
	}
	python := filepath.Join(dir, "bin", "python")
	create := []string{"-m", "venv", dir}
	install := []string{python, "-m", "pip", "install", "--disable-pip-version-check", "--no-input"}
	if filepath.Base(tool) == "uv" {
		create, install = []string{"venv", dir}, []string{tool, "pip", "install", "--python", python}
	}
	if err := b.Run(ctx, tool, create...); err != nil || len(packages) == 0 {
		return err
	}
	return b.Run(ctx, install[0], append(install[1:], packages...)...)
}

// pipArguments says what to install. As with uv, a project that has no build system is not installed itself.
func (f File) pipArguments() ([]string, error) {
	if f.name() != pyproject {
		return []string{"--requirement", string(f)}, nil
	}
	switch m, err := readManifest(f.dir()); {
	case err != nil:
		return nil, err
	case m.BuildSystem != nil || m.Project == nil:
		return []string{"--editable", "."}, nil
	case len(m.Project.Dependencies) == 0:
		return nil, nil
	default:
		return append([]string{"--"}, m.Project.Dependencies...), nil
	}
}

// Activate returns env as a job in the environment needs it.
func (e Environment) Activate(env environ.Env) environ.Env {
	env = env.Without(foreign...).With("PATH="+filepath.Join(e.dir, "bin")+":"+env.Get("PATH"), "PYTHONNOUSERSITE=1")
	if e.root != "" {
		env = env.With(rootVariable + "=" + e.root)
	}
	if e.conda {
		return env.With("CONDA_PREFIX="+e.dir, "CONDA_DEFAULT_ENV="+e.dir)
	}
	return env.With("VIRTUAL_ENV="+e.dir, "UV_PROJECT_ENVIRONMENT="+e.dir, "UV_NO_SYNC=1") // so that `uv run` uses it as it is
}

// Setup returns the shell text that completes the activation, which few but conda's packages need.
func (e Environment) Setup() (lines string) {
	dir := filepath.Join(e.dir, "etc", "conda", "activate.d")
	scripts, _ := os.ReadDir(dir)
	for _, script := range scripts {
		if e.conda && strings.HasSuffix(script.Name(), ".sh") {
			lines += ". " + text.Quote(filepath.Join(dir, script.Name())) + " || :\n"
		}
	}
	return lines
}
