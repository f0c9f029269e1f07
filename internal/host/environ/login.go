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
	// loginTimeout bounds each of the two kinds of login that are tried.
	loginTimeout = 15 * time.Second
)

// ErrNotInteractive means that the login shell worked only as it does for a script.
var ErrNotInteractive = errors.New("jobs lack what only an interactive login sets up")

// Login is what the user has at a prompt.
type Login struct {
	Env    Env    `cbor:"Env"`
	Traits Traits `cbor:"Traits"`
	// Functions are the shell's, for bash to read.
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
	return env.With(Env(os.Environ()).Only(
		"HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_*", "TZ", "TMPDIR", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS")...)
}

// pamFiles set variables at login, before the shell starts.
var pamFiles = []string{"/etc/environment", "/etc/default/locale"}

var assignment = text.NewPattern(`(?m)^[ \t]*(?:export +)?([A-Za-z_]\w*)=([^#\n]*)`)

// ReadLogin runs the user's login shell and returns what it sets up; `self environ` must call Print. The
// directories of this process's own PATH are added last. With an error, the result is usable all the same.
func ReadLogin(ctx context.Context, self string) (Login, error) {
	shell := cmp.Or(os.Getenv("SHELL"), "/bin/sh")
	login, err := runLoginShell(ctx, self, shell, true)
	if err != nil { // an rc file may wait for a key, or become a tmux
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
	login.Env = login.Env.Without("HECATE_SELF", "HECATE_LOGIN", "PWD", "OLDPWD", "SHLVL", "_", "TERM", "PS1", "COLUMNS", "LINES").
		With("PATH=" + strings.Join(path, ":"))
	login.Functions = login.Functions.withHooks(login.Env)
	return login, err
}

func runLoginShell(ctx context.Context, self, shell string, interactive bool) (Login, error) {
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	// A leading dash and commands on stdin is the one way to ask for a login that sh, fish and tcsh all
	// understand. It also reaches a shell that an rc file puts in the place of the first.
	const report = ` exec "$HECATE_SELF" environ` + "\n"
	name := filepath.Base(shell)
	cmd := exec.CommandContext(ctx, shell)
	cmd.Args, cmd.Stdin = []string{"-" + name}, strings.NewReader(report)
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
		return Login{}, fmt.Errorf("the login shell %s gave no environment: %w", shell, cmp.Or(ctx.Err(), err, errors.New("it exited early")))
	}
	data, _ := base64.StdEncoding.DecodeString(parts[1]) // damage shows below
	login, err := wire.Unmarshal[Login](data)
	login.Functions = parseFunctions(parts[0])
	return login, err
}

// rcFiles are the usual places where a login's environment is set.
var rcFiles = append([]string{
	"/etc/profile", "/etc/profile.d", "/etc/paths.d", "/etc/bash.bashrc", "/etc/bashrc", ".profile", ".bash_profile", ".bash_login",
	".bashrc", ".bash_aliases", ".zshenv", ".zprofile", ".zshrc", ".zlogin", ".login", ".cshrc", ".tcshrc", ".condarc", ".local/bin", "bin",
	".config/fish/config.fish", ".config/fish/conf.d", ".config/fish/fish_variables",
}, pamFiles...)

// LoginStamp changes when ReadLogin is likely to give another result.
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
