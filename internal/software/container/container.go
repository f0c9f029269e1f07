// Package container runs a job's command in Apptainer, Podman or Docker. The command shares the node's network and
// process ids, so that ports, signals and measurements work as they do without a container.
package container

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hecate/internal/host/environ"
)

// Runtime is the name of a program that runs containers.
type Runtime string

// The runtimes. Singularity is Apptainer's earlier name.
const (
	Apptainer   Runtime = "apptainer"
	Singularity Runtime = "singularity"
	Podman      Runtime = "podman"
	Docker      Runtime = "docker"
)

// isEngine reports whether the runtime keeps its own images, and runs containers outside the caller's cgroup.
func (r Runtime) isEngine() bool { return r == Podman || r == Docker }

// RegistryPrefix begins the name of an image in a registry.
const RegistryPrefix = "docker://"

// Image is what --container names.
type Image struct {
	// Name is the name in a registry, with RegistryPrefix, or a path on the node. It is empty for an image that is one of
	// the job's datasets.
	Name string `cbor:"Name,omitempty"`
	// Data is the position of that dataset among the job's, from 1.
	Data int `cbor:"Data,omitempty"`
	// Directory is set if the image is known to be one.
	Directory bool `cbor:"Directory,omitempty"`
}

// Runtimes lists the runtimes that can run the image, in order of preference.
func (i Image) Runtimes() []Runtime {
	switch {
	case strings.HasPrefix(i.Name, RegistryPrefix):
		return []Runtime{Apptainer, Singularity, Podman, Docker}
	case i.Directory:
		return []Runtime{Apptainer, Singularity, Podman}
	}
	return []Runtime{Apptainer, Singularity}
}

// Spec says how to run one attempt's container.
type Spec struct {
	Runtime Runtime `cbor:"Runtime"`
	// Program is the runtime's path.
	Program string `cbor:"Program"`
	// Image is a path, or a name with RegistryPrefix.
	Image string `cbor:"Image"`
	// Name is unique to the attempt.
	Name string `cbor:"Name"`
	// User is the "UID:GID" inside an engine's container that is the job's user outside.
	User string `cbor:"User,omitempty"`
	// Mounts are the paths that appear inside as they do outside. ReadOnly are more of those.
	Mounts   []string `cbor:"Mounts,omitempty"`
	ReadOnly []string `cbor:"ReadOnly,omitempty"`
	// Variables names the job's own variables, which are passed in with those of alwaysPassed.
	Variables []string `cbor:"Variables,omitempty"`
}

// alwaysPassed matches the variables that hecate and Slurm give a job. The rest of the node's login environment would
// only mislead the image's programs.
var alwaysPassed = []string{
	"HECATE_*", "SLURM*", "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES",
	"PYTHONUNBUFFERED", "JUPYTER_PORT", "TERM", "http_proxy", "https_proxy", "no_proxy",
}

// Mark returns an entry of the environment that the processes inside have, and the runtime's own do not.
func (s *Spec) Mark() string { return "HECATE_CONTAINER=" + s.Name }

// Escapes reports whether the processes inside leave the keeper's cgroup, and perhaps its process tree. s may be nil.
func (s *Spec) Escapes() bool { return s != nil && s.Runtime.isEngine() }

// Command is a command to run in the container.
type Command struct {
	Argv []string
	Env  environ.Env
	Dir  string
	// Input and Terminal say whether it has a standard input, and whether that is a terminal.
	Input, Terminal bool
	// Guest is set if the container is already running.
	Guest bool
}

// Wrap returns the arguments and the environment that run a command in the container.
func (s *Spec) Wrap(c Command) ([]string, environ.Env) {
	passed := c.Env.Only(slices.Concat(alwaysPassed, s.Variables)...).Without("HECATE_CONTAINER", "PWD")
	if s.Runtime.isEngine() {
		return s.engineArgs(c, passed), c.Env
	}
	prefix := strings.ToUpper(string(s.Runtime))
	env := s.withHelpers(c.Env).With(prefix + "_NO_EVAL=1") // or it would run the values through a shell
	for _, entry := range passed.Without("HOME").With(s.Mark()) {
		env = append(env, prefix+"ENV_"+entry)
	}
	args := append([]string{s.Program, "--quiet", "exec", "--cleanenv", "--pwd", c.Dir}, s.mountArgs()...)
	if c.Env.Get("CUDA_VISIBLE_DEVICES") != "" {
		args = append(args, "--nv")
	}
	if hasROCm(c.Env) {
		args = append(args, "--rocm")
	}
	return slices.Concat(args, []string{s.Image}, c.Argv), env
}

// withHelpers lets Apptainer find the programs that are installed beside it, if only a symlink to it is on the PATH.
func (s *Spec) withHelpers(env environ.Env) environ.Env {
	installed, _ := filepath.EvalSymlinks(s.Program)
	return env.With("PATH=" + env.Get("PATH") + ":" + filepath.Dir(cmp.Or(installed, s.Program)))
}

// hasROCm also looks for the driver, because Slurm sets the variable for any kind of card.
func hasROCm(env environ.Env) bool {
	_, err := os.Stat("/dev/kfd")
	return env.Get("ROCR_VISIBLE_DEVICES") != "" && err == nil
}

func (s *Spec) mountArgs() (args []string) {
	for i, path := range slices.Concat(s.Mounts, s.ReadOnly) {
		path = strings.ReplaceAll(path, `"`, `""`) // the value is a line of CSV
		mount := `type=bind,"source=` + path + `","destination=` + path + `"`
		if i >= len(s.Mounts) {
			mount += ",readonly"
		}
		args = append(args, "--mount", mount)
	}
	return args
}
