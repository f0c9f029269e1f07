package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hecate/exec"
	"hecate/internal/host/environ"
	"hecate/internal/host/proc"
	"hecate/internal/host/statedir"
	"hecate/internal/job/joblog"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/software/builds"
	"hecate/internal/software/container"
	"hecate/internal/software/python"
	"hecate/profile"
)

// buildLink, in an attempt's directory, is a symlink to the build that it uses. A later agent reads it too.
const buildLink = "build"

// needsSoftware reports whether the attempt has a Python environment or a container.
func needsSoftware(offer *agentapi.Offer) bool {
	return offer.Python != "" || offer.Image != container.Image{}
}

// addSoftware gives spec the attempt's Python environment or its container, which the node makes first if it has to.
// It returns any shell text that must run before the attempt's --setup.
func (o *outfitter) addSoftware(
	ctx context.Context, at *attempt, spec *exec.Spec, login environ.Env,
) (setup string, err error) {
	if !needsSoftware(&at.Offer) {
		return "", nil
	}
	if err := os.MkdirAll(at.dir, 0o700); err != nil {
		return "", err
	}
	b := o.builderFor(at, spec)
	defer b.Announce("")
	what := "container"
	if at.Python != "" {
		what = "Python environment"
		var env python.Environment
		env, err = python.Ensure(ctx, b, python.File(filepath.Join(spec.WorkDir, string(at.Python))), treeRoot(at, spec.WorkDir))
		spec.Env, setup = env.Activate(spec.Env), env.Setup()
	} else {
		b.Env = b.Env.With("PATH=" + login.Get("PATH")) // the job's own is for the image
		spec.Container, err = o.containerFor(ctx, at, b)
	}
	if failure, ok := errors.AsType[*builds.Failure](err); ok && ctx.Err() == nil {
		log := joblog.NewWriter(at.dir)
		_, _ = log.Stream(true).Write(failure.Output)
		_ = log.Close(false) // the error has the gist
	}
	if err != nil {
		return "", fmt.Errorf("no %s: %w", what, err)
	}
	return setup, nil
}

// treeRoot returns the top of the tree that hecate has made for an attempt, or "" if it runs in an existing directory.
func treeRoot(at *attempt, start string) string {
	if at.Plan.Site != "" {
		return ""
	}
	return strings.TrimSuffix(start, "/"+at.Plan.Start)
}

func (o *outfitter) builderFor(at *attempt, spec *exec.Spec) *builds.Builder {
	locked := func(change func()) {
		o.mu.Lock()
		defer o.mu.Unlock()
		change()
	}
	return &builds.Builder{
		Store: builds.In(at.volume.Dir), Env: spec.Env, Dir: spec.WorkDir,
		Announce: func(doing string) {
			locked(func() {
				if at.preparing != doing {
					at.preparing = doing
					o.statusChanged(at)
				}
			})
		},
		Claim: func(path string) error {
			_ = os.Remove(filepath.Join(at.dir, buildLink))
			return os.Symlink(path, filepath.Join(at.dir, buildLink))
		},
		Watch: func(pid int) func(time.Duration) { // so that the guard does not take the work for somebody else's
			locked(func() { at.builder = pid })
			return func(cpu time.Duration) {
				locked(func() {
					at.builder = 0
					o.account.add(exec.Result{Usage: exec.Usage{CPU: cpu}})
				})
			}
		},
	}
}

func (o *outfitter) containerFor(ctx context.Context, at *attempt, b *builds.Builder) (*container.Spec, error) {
	image, data := at.Image, slices.Clone(at.Data)
	if i := image.Data - 1; i >= 0 && i < len(data) {
		image.Name = o.locate(at, data[i])
		data = slices.Delete(data, i, i+1)
	} else if !strings.HasPrefix(image.Name, container.RegistryPrefix) {
		image.Name = inHome(image.Name)
	}
	spec, err := container.Prepare(ctx, b, image)
	if err != nil {
		return nil, err
	}
	spec.Name = "hecate-" + statedir.Digest(at.dir)
	spec.Mounts = []string{at.dir, cmp.Or(treeRoot(at, b.Dir), b.Dir)}
	// Apptainer brings the home by itself.
	if home := inHome(""); spec.Escapes() && !slices.Contains(spec.Mounts, home) {
		spec.Mounts = slices.Insert(spec.Mounts, 0, home)
	}
	for _, set := range data {
		if path := o.locate(at, set); !slices.Contains(spec.Mounts, path) {
			spec.ReadOnly = append(spec.ReadOnly, path)
		}
	}
	for _, entry := range at.Env {
		name, _, _ := strings.Cut(entry, "=")
		spec.Variables = append(spec.Variables, name)
	}
	return spec, nil
}

// usesBuild reports whether an attempt that has not finished depends on the build at path.
func (reg *registry) usesBuild(path string) bool {
	var dirs []string
	reg.anyAttempt(func(at *attempt) bool {
		if reg.active[at] && needsSoftware(&at.Offer) {
			dirs = append(dirs, at.dir)
		}
		return false
	})
	return slices.ContainsFunc(dirs, func(dir string) bool {
		target, _ := os.Readlink(filepath.Join(dir, buildLink))
		return target == path
	})
}

// addBuilders counts the processes that are building for attempts as hecate's own work.
func (reg *registry) addBuilders(own *profile.Own) {
	var roots []int
	reg.mu.Lock()
	for at := range reg.active {
		if at.builder != 0 {
			roots = append(roots, at.builder)
		}
	}
	reg.mu.Unlock()
	for _, root := range roots {
		for _, p := range proc.Tree(root) {
			own.CPU += p.CPU + p.Reaped
			own.PIDs[p.PID] = true
		}
	}
}
