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

// Service describes how the system's service manager runs the agent.
type Service struct {
	Argv, Env []string
	// Log is the file for the agent's output under launchd. systemd uses its journal.
	Log string
}

// serviceManager describes how to install a user service with systemd or launchd.
type serviceManager struct {
	// path is the service's definition file, and render returns its content.
	path   string
	render func(Service) string
	// These are lists of commands. start runs after the file is written, and only its last command must succeed.
	// stop runs before the file is deleted, and reload afterwards.
	start, stop, reload [][]string
}

const launchdLabel = "hecate.agent"

func nativeManager() (serviceManager, error) {
	if runtime.GOOS == "darwin" {
		return launchd()
	}
	return systemd()
}

func launchd() (serviceManager, error) {
	home, err := os.UserHomeDir()
	path := filepath.Join(home, "Library", "LaunchAgents", launchdLabel+".plist")
	domain := "gui/" + strconv.Itoa(os.Getuid())
	bootout := []string{"launchctl", "bootout", domain + "/" + launchdLabel}
	return serviceManager{
		path:   path,
		render: launchdPlist,
		start:  [][]string{bootout, {"launchctl", "bootstrap", domain, path}},
		stop:   [][]string{bootout},
	}, err
}

func systemd() (serviceManager, error) {
	const unit = "hecate.service"
	config, err := statedir.ConfigDir()
	systemctl := func(args ...string) []string { return append([]string{"systemctl", "--user"}, args...) }
	return serviceManager{
		path:   filepath.Join(config, "systemd", "user", unit),
		render: systemdUnit,
		start:  [][]string{systemctl("daemon-reload"), systemctl("enable", unit), systemctl("restart", unit)},
		stop:   [][]string{systemctl("disable", "--now", unit)},
		reload: [][]string{systemctl("daemon-reload")},
	}, err
}

// InstallService writes the service's file and starts the service. If the file was written, it returns the file's
// path, even together with an error.
func InstallService(ctx context.Context, spec Service) (string, error) {
	m, err := nativeManager()
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(m.path), 0o755); err != nil {
		return "", err
	}
	if err := statedir.WriteFile(m.path, []byte(m.render(spec))); err != nil {
		return "", err
	}
	return m.path, runCommands(ctx, m.start)
}

// Linger makes the user's systemd instance start at boot and keep running after logout.
func Linger(ctx context.Context) error {
	err := runCommand(ctx, []string{"loginctl", "--no-ask-password", "enable-linger", strconv.Itoa(os.Getuid())})
	if _, missing := os.Stat("/run/systemd/system"); err != nil && missing != nil { // loginctl says "Host is down"
		return errors.New("systemd is not running")
	}
	return err
}

// RestartService starts the service afresh. It returns false if none is installed, or if it did not start.
func RestartService(ctx context.Context) bool {
	m, err := nativeManager()
	_, missing := os.Stat(m.path)
	return err == nil && missing == nil && runCommands(ctx, m.start) == nil
}

// UninstallService stops the service, and deletes its file and its line in the crontab. It returns those that existed.
func UninstallService(ctx context.Context) (removed []string, err error) {
	inCrontab, err := uninstallCron(ctx)
	if err != nil {
		return nil, err
	}
	if inCrontab {
		removed = append(removed, "hecate's line of your crontab")
	}
	m, err := nativeManager()
	if _, missing := os.Stat(m.path); err != nil || missing != nil {
		return removed, err
	}
	_ = runCommands(ctx, m.stop) // it may never have been started
	err = os.Remove(m.path)
	_ = runCommands(ctx, m.reload)
	return append(removed, m.path), err
}

// runCommands runs every command, and returns the error of the last one only.
func runCommands(ctx context.Context, commands [][]string) (err error) {
	for _, argv := range commands {
		err = runCommand(ctx, argv)
	}
	return err
}

func runCommand(ctx context.Context, argv []string) error {
	out, err := exec.CommandContext(ctx, argv[0], argv[1:]...).CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("there is no %s here", argv[0])
	}
	if err != nil {
		return fmt.Errorf("`%s` said: %s", strings.Join(argv, " "), cmp.Or(text.LastLine(string(out)), err.Error()))
	}
	return nil
}

// systemdUnit returns a unit file. KillMode=process leaves the keepers running when the agent stops. With
// Restart=on-failure, an agent that exits 0 to make way for another is not restarted.
func systemdUnit(spec Service) string {
	quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%", "\n", `\n`)
	lines := "[Unit]\nDescription=hecate's agent\n\n[Service]\nExecStart="
	for _, word := range spec.Argv {
		lines += `"` + quoted.Replace(word) + `" `
	}
	lines = strings.TrimSuffix(lines, " ") + "\n"
	for _, entry := range spec.Env {
		lines += `Environment="` + quoted.Replace(entry) + "\"\n"
	}
	return lines + "KillMode=process\nOOMPolicy=continue\nRestart=on-failure\nRestartSec=5\n" +
		"\n[Install]\nWantedBy=default.target\n"
}

// launchdPlist returns a property list with the same behaviour as systemdUnit. ProcessType Interactive stops macOS
// from throttling the agent's jobs as background work.
func launchdPlist(spec Service) string {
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
