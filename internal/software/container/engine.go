package container

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"hecate/internal/host/environ"
)

// engineArgs returns the command line for Podman or Docker. It names the variables without their values, which other
// users could read there.
func (s *Spec) engineArgs(c Command, passed environ.Env) []string {
	args := []string{s.Program, "run"}
	if c.Guest {
		args[1] = "exec"
	}
	args = append(args, "--workdir", c.Dir, "--env", "HOME", "--env", s.Mark())
	for _, entry := range passed {
		name, _, _ := strings.Cut(entry, "=")
		args = append(args, "--env", name)
	}
	if c.Input || c.Terminal {
		args = append(args, "--interactive")
	}
	if c.Terminal {
		args = append(args, "--tty")
	}
	if c.Guest {
		return slices.Concat(args, []string{s.Name}, c.Argv)
	}
	args = append(args, "--rm", "--name", s.Name, "--user", s.User, "--entrypoint=", "--log-driver=none",
		"--network=host", "--ipc=host", "--pid=host", "--security-opt=label=disable")
	return slices.Concat(args, s.mountArgs(), s.cardArgs(c.Env), s.imageArgs(), c.Argv)
}

// cardArgs passes in all the cards, so that the indices in the job's variables mean what they do outside.
func (s *Spec) cardArgs(env environ.Env) (args []string) {
	if hasROCm(env) {
		args = []string{"--device=/dev/kfd", "--device=/dev/dri"}
	}
	switch {
	case env.Get("CUDA_VISIBLE_DEVICES") == "":
		return args
	case s.Runtime == Podman:
		return append(args, "--device=nvidia.com/gpu=all")
	}
	return append(args, "--gpus=all")
}

func (s *Spec) imageArgs() []string {
	if name, inRegistry := strings.CutPrefix(s.Image, RegistryPrefix); inRegistry {
		return []string{name}
	}
	return []string{"--rootfs", s.Image + ":O"} // an overlay, which leaves the directory as it is
}

// Blame explains an exit code by which an engine reports a failure of its own. It returns "" for any other, or if s is nil.
func (s *Spec) Blame(code int) string {
	const engineFailed = 125
	if !s.Escapes() || code != engineFailed {
		return ""
	}
	return "that is how " + string(s.Runtime) + " says that it cannot start the container"
}

// Remove deletes an engine's container, which a killed client may have left. s may be nil.
func (s *Spec) Remove(env environ.Env) {
	if s.Escapes() {
		_, _ = ask(context.Background(), 20*time.Second, env, s.Program, "rm", "--force", s.Name) // it is usually gone
	}
}

// Answers reports whether the user can use a runtime that is installed. A Docker client is of no use without its daemon.
func (r Runtime) Answers(ctx context.Context, env environ.Env, program string) bool {
	if r != Docker {
		return true
	}
	_, err := ask(ctx, 10*time.Second, env, program, "version")
	return err == nil
}

// engineUser returns the value for Spec.User. An engine that runs without root maps the user to root inside.
func engineUser(ctx context.Context, env environ.Env, s *Spec) (string, error) {
	if s.Runtime == Docker {
		options, err := ask(ctx, time.Minute, env, s.Program, "info", "--format", "{{.SecurityOptions}}")
		if !strings.Contains(options, "rootless") {
			return fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid()), err
		}
	}
	return "0:0", nil
}

func ask(ctx context.Context, timeout time.Duration, env environ.Env, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.WaitDelay = env, time.Second
	out, err := cmd.Output()
	return string(out), err
}
