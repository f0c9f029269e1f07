package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"hecate/internal/render/text"
)

// cronMark ends the line of a crontab that is hecate's. Machines may share a home, but each has its own crontab.
const cronMark = " # starts hecate's queue"

// InstallCron has cron start the service at every boot, for a user whose services systemd does not start then.
func InstallCron(ctx context.Context, spec Service) error {
	if !cronRuns() {
		return errors.New("cron is not running")
	}
	return editCrontab(ctx, spec.CronLine()+cronMark+"\n")
}

// CronLine returns the line of a crontab that starts the service at boot.
func (s Service) CronLine() string {
	line := "@reboot env " + shellescape.QuoteCommand(slices.Concat(s.Env, s.Argv)) + " >>" + text.Quote(s.Log) + " 2>&1"
	return strings.ReplaceAll(line, "%", `\%`)
}

func cronRuns() bool {
	paths, _ := filepath.Glob("/proc/[0-9]*/comm")
	return slices.ContainsFunc(paths, func(path string) bool {
		name, _ := os.ReadFile(path)
		return string(name) == "cron\n" || string(name) == "crond\n"
	})
}

// uninstallCron removes hecate's line from the crontab, and reports whether there was one.
func uninstallCron(ctx context.Context) (bool, error) {
	if old, _ := readCrontab(ctx); !strings.Contains(old, cronMark) {
		return false, nil
	}
	return true, editCrontab(ctx, "")
}

// editCrontab replaces hecate's line in the user's crontab, and leaves every other line as it is.
func editCrontab(ctx context.Context, own string) error {
	old, err := readCrontab(ctx)
	if err != nil {
		return err
	}
	var edited strings.Builder
	for line := range strings.Lines(old) {
		if line = strings.TrimSuffix(line, "\n"); !strings.HasSuffix(line, cronMark) {
			edited.WriteString(line + "\n")
		}
	}
	write := exec.CommandContext(ctx, "crontab", "-")
	write.Stdin = strings.NewReader(edited.String() + own)
	if out, err := write.CombinedOutput(); err != nil {
		return fmt.Errorf("`crontab` said: %s", cmp.Or(text.LastLine(string(out)), err.Error()))
	}
	return nil
}

// readCrontab returns "" for a user who has no crontab. Any other failure is an error, since writing would then
// destroy lines that were not read.
func readCrontab(ctx context.Context) (string, error) {
	var said strings.Builder
	list := exec.CommandContext(ctx, "crontab", "-l")
	list.Env, list.Stderr = append(os.Environ(), "LC_ALL=C"), &said
	out, err := list.Output()
	if err != nil && !strings.Contains(said.String(), "no crontab for") {
		return "", fmt.Errorf("`crontab -l` said: %s", cmp.Or(text.LastLine(said.String()), err.Error()))
	}
	return string(out), nil
}
