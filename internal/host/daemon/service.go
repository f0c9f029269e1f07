package daemon

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"hecate/internal/host/statedir"
	"hecate/internal/render/text"
)

// Service is what is started.
type Service struct {
	Argv, Env []string
	// Log is where its output goes, on a system that keeps no journal.
	Log string
}

// serviceManager is one system's way.
type serviceManager struct {
	path   string
	render func(Service) string
	// These are commands. The last of start must succeed.
	start, stop, forget [][]string
}

const launchdLabel = "hecate.agent"

func nativeManager() (serviceManager, error) {
	if runtime.GOOS == "darwin" {
		dir, err := os.UserHomeDir()
		path, domain := filepath.Join(dir, "Library", "LaunchAgents", launchdLabel+".plist"), "gui/"+strconv.Itoa(os.Getuid())
		stop := []string{"launchctl", "bootout", domain + "/" + launchdLabel}
		return serviceManager{path, plist, [][]string{stop, {"launchctl", "bootstrap", domain, path}}, [][]string{stop}, nil}, err
	}
	dir, err := statedir.ConfigDir()
	systemctl := func(args ...string) []string { return append([]string{"systemctl", "--user"}, args...) }
	return serviceManager{
		filepath.Join(dir, "systemd", "user", "hecate.service"), unit,
		[][]string{systemctl("daemon-reload"), systemctl("enable", "hecate.service"), systemctl("restart", "hecate.service")},
		[][]string{systemctl("disable", "--now", "hecate.service")}, [][]string{systemctl("daemon-reload")},
	}, err
}

// InstallService writes the service's file and starts it. It returns the file's path once that is written, even with an error.
func InstallService(ctx context.Context, spec Service) (string, error) {
	m, err := nativeManager()
	if err != nil {
		return "", err
	}
	if err := cmp.Or(os.MkdirAll(filepath.Dir(m.path), 0o755), statedir.WriteFile(m.path, []byte(m.render(spec)))); err != nil {
		return "", err
	}
	return m.path, runCommands(ctx, m.start)
}

// Linger has the user's systemd start at boot and outlast the user's logins.
func Linger(ctx context.Context) error {
	return runCommands(ctx, [][]string{{"loginctl", "--no-ask-password", "enable-linger", strconv.Itoa(os.Getuid())}})
}

// UninstallService undoes Install, and returns the path of the file that it deleted, or "" if there was none.
func UninstallService(ctx context.Context) (string, error) {
	m, err := nativeManager()
	if _, missing := os.Stat(m.path); err != nil || missing != nil {
		return "", err
	}
	_ = runCommands(ctx, m.stop) // it may never have been started
	err = os.Remove(m.path)
	_ = runCommands(ctx, m.forget)
	return m.path, err
}

// runCommands returns how the last command failed.
func runCommands(ctx context.Context, commands [][]string) (err error) {
	for _, argv := range commands {
		out, failure := exec.CommandContext(ctx, argv[0], argv[1:]...).CombinedOutput()
		if err = nil; errors.Is(failure, exec.ErrNotFound) {
			err = fmt.Errorf("there is no %s here", argv[0])
		} else if failure != nil {
			err = fmt.Errorf("`%s` said: %s", strings.Join(argv, " "), cmp.Or(text.LastLine(string(out)), failure.Error()))
		}
	}
	return err
}

// unit spares keepers when the agent stops. An agent that gives way to another exits 0, and is not started again.
func unit(spec Service) string {
	quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%", "\n", `\n`)
	lines := "[Unit]\nDescription=hecate's agent\n\n[Service]\nExecStart="
	for _, word := range spec.Argv {
		lines += `"` + quoted.Replace(word) + `" `
	}
	lines = strings.TrimSuffix(lines, " ") + "\n"
	for _, entry := range spec.Env {
		lines += `Environment="` + quoted.Replace(entry) + "\"\n"
	}
	return lines + "KillMode=process\nOOMPolicy=continue\nRestart=on-failure\nRestartSec=5\n\n[Install]\nWantedBy=default.target\n"
}

// plist does the same, and keeps macOS from slowing its jobs as it does those of a background service.
func plist(spec Service) string {
	element := func(tag, content string) string {
		var escaped strings.Builder
		_ = xml.EscapeText(&escaped, []byte(content)) // a Builder does not fail
		return "<" + tag + ">" + escaped.String() + "</" + tag + ">"
	}
	var argv, env string
	for _, word := range spec.Argv {
		argv += element("string", word)
	}
	for _, entry := range spec.Env {
		name, value, _ := strings.Cut(entry, "=")
		env += element("key", name) + element("string", value)
	}
	return xml.Header + `<plist version="1.0"><dict>
	<key>Label</key>` + element("string", launchdLabel) + `
	<key>ProgramArguments</key><array>` + argv + `</array>
	<key>EnvironmentVariables</key><dict>` + env + `</dict>
	<key>StandardErrorPath</key>` + element("string", spec.Log) + `
	<key>RunAtLoad</key><true/>
	<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
	<key>AbandonProcessGroup</key><true/>
	<key>ProcessType</key><string>Interactive</string>
</dict></plist>
`
}
