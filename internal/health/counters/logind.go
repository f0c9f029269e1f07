package counters

import (
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"hecate/internal/render/text"
)

// These match a process's cgroup. The user's systemd stops at the last logout, unless the user lingers.
var (
	inUserManager = text.NewPattern(`/user@\d+\.service/`)
	inService     = text.NewPattern(`(?m)\.service$`)
)

// logindFiles lists logind's configuration in the order in which it applies.
func (r *Reader) logindFiles() []string {
	var main []string
	dropIns := map[string]string{}
	for _, dir := range []string{"usr/lib", "usr/local/lib", "run", "etc"} {
		main = append(main, r.glob(dir+"/systemd/logind.conf")...)
		for _, file := range r.glob(dir + "/systemd/logind.conf.d/*.conf") {
			dropIns[path.Base(file)] = file
		}
	}
	files := main[max(0, len(main)-1):]
	for _, name := range slices.Sorted(maps.Keys(dropIns)) {
		files = append(files, dropIns[name])
	}
	return files
}

func (r *Reader) readLogind(into *Reading) error {
	files := r.logindFiles()
	if len(files) == 0 {
		return errors.New("it has no logind")
	}
	values, sources := map[string]string{"KillExcludeUsers": "root"}, map[string]string{}
	for _, file := range files {
		decoded, _ := text.Decode([]byte(r.text(file)))
		for line := range strings.Lines(string(decoded)) {
			key, value, _ := strings.Cut(line, "=")
			values[strings.TrimSpace(key)], sources[strings.TrimSpace(key)] = strings.TrimSpace(value), "/"+file
		}
	}
	listed := func(key string) bool { return slices.Contains(strings.Fields(values[key]), r.User) }
	cgroup, lingers := r.text("proc/self/cgroup"), slices.Contains(r.glob("var/lib/systemd/linger/*"), "var/lib/systemd/linger/"+r.User)
	switch kills := slices.Contains([]string{"1", "yes", "y", "true", "t", "on"}, strings.ToLower(values["KillUserProcesses"])); {
	case inUserManager().MatchString(cgroup):
		into.StopsAtLogout = !lingers
	case listed("KillExcludeUsers") || inService().MatchString(cgroup) || r.JobsLeaveLogin && lingers:
	case listed("KillOnlyUsers"):
		into.KillsAtLogout = sources["KillOnlyUsers"]
	case kills && values["KillOnlyUsers"] == "":
		into.KillsAtLogout = sources["KillUserProcesses"]
	}
	if into.KillsAtLogout != "" && !r.JobsLeaveLogin {
		into.ServiceProgram = r.Program
	}
	return nil
}
