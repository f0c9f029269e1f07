package environ

import (
	"cmp"
	"context"
	"encoding/base64"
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

	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
)

const (
	marker     = "\x00hecate-environ\x00"
	systemPath = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
	// loginTimeout bounds one login. ReadLogin may try two.
	loginTimeout = 15 * time.Second
)

// ErrNotInteractive means that the interactive login failed, and a non-interactive one was used.
var ErrNotInteractive = errors.New("jobs lack what only an interactive login sets up")

// Login is what the user has at a prompt.
type Login struct {
	Env    Env    `cbor:"Env"`
	Traits Traits `cbor:"Traits"`
	// Functions are the login shell's functions, in bash syntax.
	Functions Functions `cbor:"Functions"`
}

// Print writes this process's environment and traits, for ReadLogin.
func Print(w io.Writer) error {
	data, err := wire.Marshal(Login{Env: os.Environ(), Traits: OwnTraits()})
	if err == nil {
		_, err = io.WriteString(w, marker+base64.StdEncoding.EncodeToString(data)+marker)
	}
	return err
}

// Base returns what a login starts from, before any rc file has run.
func Base() Env {
	env := Env{"PATH=" + systemPath}
	for _, file := range pamFiles {
		data, _ := os.ReadFile(file)
		for _, match := range assignment().FindAllStringSubmatch(string(data), -1) {
			env = env.With(match[1] + "=" + strings.Trim(strings.TrimSpace(match[2]), `"'`))
		}
	}
	inherited := Env(os.Environ()).Only(
		"HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_*", "TZ", "TMPDIR", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS",
	)
	return env.With(inherited...)
}

// pamFiles set variables at login, before the shell starts.
var pamFiles = []string{"/etc/environment", "/etc/default/locale"}

var assignment = text.NewPattern(`(?m)^[ \t]*(?:export +)?([A-Za-z_]\w*)=([^#\n]*)`)

// ReadLogin runs the user's login shell and returns what it sets up. The command `self environ` must call Print.
// The directories of this process's own PATH are added last. The result is usable even with an error.
func ReadLogin(ctx context.Context, self string) (Login, error) {
	shell := cmp.Or(os.Getenv("SHELL"), "/bin/sh")
	login, err := runLoginShell(ctx, self, shell, true)
	if err != nil { // an rc file may wait for a key, or exec tmux
		cause := err
		if login, err = runLoginShell(ctx, self, shell, false); err == nil {
			err = fmt.Errorf("%w: %w", ErrNotInteractive, cause)
		} else {
			login = Login{Env: Base(), Traits: OwnTraits()}
		}
	}
	path := filepath.SplitList(login.Env.Get("PATH"))
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if filepath.IsAbs(dir) && !slices.Contains(path, dir) {
			path = append(path, dir)
		}
	}
	login.Env = login.Env.
		Without("HECATE_SELF", "HECATE_LOGIN", "PWD", "OLDPWD", "SHLVL", "_", "TERM", "PS1", "COLUMNS", "LINES").
		With("PATH=" + strings.Join(path, ":"))
	login.Functions = login.Functions.withHooks(login.Env)
	return login, err
}

func runLoginShell(ctx context.Context, self, shell string, interactive bool) (Login, error) {
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	// A leading dash in argv[0], with commands on stdin, is the only way to ask for a login that sh, fish and tcsh
	// all understand. Stdin also reaches a second shell that an rc file execs.
	const report = ` exec "$HECATE_SELF" environ` + "\n"
	name := filepath.Base(shell)
	cmd := exec.CommandContext(ctx, shell)
	cmd.Args = []string{"-" + name}
	cmd.Stdin = strings.NewReader(report)
	cmd.Env = Base().With("HECATE_SELF="+self, "HECATE_LOGIN=1")
	if interactive {
		cmd.Env = append(cmd.Env, "TERM=xterm")
		switch name { // with -c, the command stays out of the shell's history
		case "bash":
			cmd.Args = append(cmd.Args, "-i", "-c", printFunctions+report)
		case "zsh", "fish", "ksh":
			cmd.Args = append(cmd.Args, "-i", "-c", report)
		case "tcsh", "csh":
			cmd.Args = append(cmd.Args, "-i")
		}
	}
	if info, err := os.Stat(os.Getenv("HOME")); err == nil && info.IsDir() {
		cmd.Dir = os.Getenv("HOME")
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 200 * time.Millisecond // an rc file may leave a child that holds stdout
	out, err := cmd.Output()
	parts := strings.Split(string(out), marker)
	if len(parts) != 3 {
		cause := cmp.Or(ctx.Err(), err, errors.New("it exited early"))
		return Login{}, fmt.Errorf("the login shell %s gave no environment: %w", shell, cause)
	}
	data, _ := base64.StdEncoding.DecodeString(parts[1]) // Unmarshal reports damaged data
	login, err := wire.Unmarshal[Login](data)
	login.Functions = parseFunctions(parts[0])
	return login, err
}

// rcFiles are the usual places where a login's environment is set.
var rcFiles = append([]string{
	"/etc/profile", "/etc/profile.d", "/etc/paths.d", "/etc/bash.bashrc", "/etc/bashrc",
	".profile", ".bash_profile", ".bash_login", ".bashrc", ".bash_aliases",
	".zshenv", ".zprofile", ".zshrc", ".zlogin", ".login", ".cshrc", ".tcshrc",
	".condarc", ".local/bin", "bin",
	".config/fish/config.fish", ".config/fish/conf.d", ".config/fish/fish_variables",
}, pamFiles...)

// LoginStamp returns a number that changes when an rc file does, and so when ReadLogin may give another result.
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
