package proc

import (
	"os/exec"
	"strings"
)

// Logins lists the users who are logged in, on the screen or on a terminal.
func Logins() (users []string) {
	output, _ := exec.Command("/usr/bin/who").Output()
	for line := range strings.Lines(string(output)) {
		name, _, _ := strings.Cut(line, " ")
		users = append(users, name)
	}
	return users
}
