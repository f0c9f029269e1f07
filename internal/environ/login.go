package environ

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	marker       = "\x00hecate-environ\x00"
	loginTimeout = 15 * time.Second
	systemPath   = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
)

// Print writes this process's environment for Login to read.
func Print(w io.Writer) error {
	_, err := io.WriteString(w, marker+strings.Join(os.Environ(), "\x00")+marker)
	return err
}

// Base returns what a login starts from, before any rc file has run.
func Base() Env {
	inherited := Env(os.Environ()).Only("HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_*", "TZ", "TMPDIR", "XDG_RUNTIME_DIR")
	return inherited.With("PATH=" + systemPath)
}

// Login runs the user's login shell and returns the environment that it sets up;
// `self environ` must call Print. The directories of this process's own PATH are
// added last, for tools that only an interactive shell knows. If the shell fails,
// the error comes with a usable environment all the same.
func Login(ctx context.Context, self string) (Env, error) {
	env, err := runLoginShell(ctx, self)
	if err != nil {
		env = Base()
	}
	path := filepath.SplitList(env.Get("PATH"))
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if filepath.IsAbs(dir) && !slices.Contains(path, dir) {
			path = append(path, dir)
		}
	}
	return env.Without("HECATE_SELF", "PWD", "OLDPWD", "SHLVL", "_").With("PATH=" + strings.Join(path, ":")), err
}

func runLoginShell(ctx context.Context, self string) (Env, error) {
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	shell := cmp.Or(os.Getenv("SHELL"), "/bin/sh")
	// A leading dash and commands on stdin is the one way to ask for a login that
	// sh, fish and tcsh all understand.
	cmd := exec.CommandContext(ctx, shell)
	cmd.Args = []string{"-" + filepath.Base(shell)}
	cmd.Stdin = strings.NewReader(`exec "$HECATE_SELF" environ` + "\n")
	cmd.Env = Base().With("HECATE_SELF=" + self)
	if info, err := os.Stat(os.Getenv("HOME")); err == nil && info.IsDir() {
		cmd.Dir = os.Getenv("HOME")
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 200 * time.Millisecond // an rc file may leave a child that holds stdout
	out, err := cmd.Output()
	if parts := bytes.Split(out, []byte(marker)); len(parts) == 3 {
		return strings.Split(string(parts[1]), "\x00"), nil
	}
	return nil, fmt.Errorf("the login shell %s gave no environment: %w", shell, cmp.Or(ctx.Err(), err, errors.New("it exited early")))
}

// rcFiles are the usual places where a login's environment is set.
var rcFiles = []string{
	"/etc/profile", "/etc/profile.d", "/etc/paths.d", ".profile", ".bash_profile", ".bash_login", ".bashrc",
	".zshenv", ".zprofile", ".zlogin", ".login", ".cshrc", ".tcshrc", ".local/bin", "bin",
	".config/fish/config.fish", ".config/fish/conf.d", ".config/fish/fish_variables",
}

// LoginStamp changes when Login is likely to give another result.
func LoginStamp() (stamp int64) {
	for _, file := range rcFiles {
		if !filepath.IsAbs(file) {
			file = filepath.Join(os.Getenv("HOME"), file)
		}
		if info, err := os.Stat(file); err == nil {
			stamp += info.ModTime().UnixNano() + info.Size()
		}
	}
	return stamp
}
