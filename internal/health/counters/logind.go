package counters

import (
	"errors"
	"maps"
	"os/user"
	"path"
	"slices"
	"strings"

	"hecate/internal/render/text"
)

// These match /proc/self/cgroup.
var (
	// inUserManager matches a process under the user's systemd instance, which stops at the last logout unless
	// lingering is on.
	inUserManager = text.NewPattern(`/user@\d+\.service/`)
	inService     = text.NewPattern(`(?m)\.service$`)
)

func (r *Reader) readLogind(into *Reading) error {
	files := r.logindFiles()
	if len(files) == 0 {
		return errors.New("it has no logind")
	}
	cgroup := r.readText("proc/self/cgroup")
	lingers := slices.Contains(r.glob("var/lib/systemd/linger/*"), "var/lib/systemd/linger/"+r.User)
	if inUserManager().MatchString(cgroup) {
		into.StopsAtLogout = !lingers
		return nil
	}
	if inService().MatchString(cgroup) || r.JobsLeaveLogin && lingers { // jobs run outside any login session
		return nil
	}
	into.KillsAtLogout = r.parseLogind(files).killedBy(r.User)
	if into.KillsAtLogout != "" && !r.JobsLeaveLogin {
		into.ServiceProgram = r.Program
	}
	return nil
}

// LogoutKiller returns the file that has logind kill the user's processes at logout, or "" if they are left alone.
func LogoutKiller() string {
	me, err := user.Current()
	if err != nil {
		return ""
	}
	r := NewReader(Config{})
	defer r.Close()
	return r.parseLogind(r.logindFiles()).killedBy(me.Username)
}

// logindFiles lists logind's configuration files in the order in which they apply: the main file, then the drop-ins.
func (r *Reader) logindFiles() []string {
	var mainFiles []string
	dropIns := map[string]string{}
	for _, dir := range []string{"usr/lib", "usr/local/lib", "run", "etc"} { // a later directory overrides earlier ones
		mainFiles = append(mainFiles, r.glob(dir+"/systemd/logind.conf")...)
		for _, file := range r.glob(dir + "/systemd/logind.conf.d/*.conf") {
			dropIns[path.Base(file)] = file
		}
	}
	files := mainFiles[max(0, len(mainFiles)-1):]
	for _, name := range slices.Sorted(maps.Keys(dropIns)) {
		files = append(files, dropIns[name])
	}
	return files
}

// logindSetting is the value of a setting and the file that set it.
type logindSetting struct{ value, file string }

func (s logindSetting) lists(user string) bool { return slices.Contains(strings.Fields(s.value), user) }

func (s logindSetting) enabled() bool {
	return slices.Contains([]string{"1", "yes", "y", "true", "t", "on"}, strings.ToLower(s.value))
}

// logindConfig holds logind's settings by name.
type logindConfig map[string]logindSetting

func (r *Reader) parseLogind(files []string) logindConfig {
	config := logindConfig{"KillExcludeUsers": {value: "root"}}
	for _, file := range files {
		decoded, _ := text.Decode([]byte(r.readText(file)))
		for line := range strings.Lines(string(decoded)) {
			key, value, _ := strings.Cut(line, "=")
			config[strings.TrimSpace(key)] = logindSetting{value: strings.TrimSpace(value), file: "/" + file}
		}
	}
	return config
}

// killedBy returns the file that makes logind kill the user's session processes at logout, or "".
func (c logindConfig) killedBy(user string) string {
	only, all := c["KillOnlyUsers"], c["KillUserProcesses"]
	switch {
	case c["KillExcludeUsers"].lists(user):
		return ""
	case only.lists(user):
		return only.file
	case only.value == "" && all.enabled():
		return all.file
	}
	return ""
}
