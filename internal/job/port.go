package job

import (
	"fmt"
	"strconv"
	"strings"
)

// Port is a port of a job's node, and the port of the client's that leads to it.
type Port struct {
	// Local is zero for the same number as Remote, or any other if that is taken.
	Local int `cbor:"Local,omitempty"`
	// Remote is zero for a free port that the node picks.
	Remote int `cbor:"Remote,omitempty"`
}

const autoPort = "auto"

// ParsePort reads [LOCAL:]REMOTE, where either may be "auto".
func ParsePort(s string) (p Port, err error) {
	local, remote, both := strings.Cut(s, ":")
	if !both {
		local, remote = autoPort, s
	}
	for number, word := range map[*int]string{&p.Local: local, &p.Remote: remote} {
		if word = strings.TrimSpace(word); strings.EqualFold(word, autoPort) {
			continue
		}
		if *number, err = strconv.Atoi(word); err != nil || *number < 1 || *number > 65535 {
			return Port{}, fmt.Errorf("%q is not a port; give REMOTE, LOCAL:REMOTE or auto, with numbers from 1 to 65535", s)
		}
	}
	return p, nil
}

func (p Port) String() string {
	words := autoPort
	if p.Remote != 0 {
		words = strconv.Itoa(p.Remote)
	}
	if p.Local != 0 {
		return strconv.Itoa(p.Local) + ":" + words
	}
	return words
}

// FixedPorts returns the numbers of those ports of the node that it does not pick by itself.
func FixedPorts(ports []Port) (numbers []int) {
	for _, p := range ports {
		if p.Remote != 0 {
			numbers = append(numbers, p.Remote)
		}
	}
	return numbers
}

// Whereabouts says where on its node a running attempt can be found.
type Whereabouts struct {
	Dir string `cbor:"Dir,omitempty"`
	// Port is the one that was picked for it, or zero.
	Port int `cbor:"Port,omitempty"`
	// Machine tells a client whether it runs on that same machine, where a port needs no forwarding.
	Machine string `cbor:"Machine,omitempty"`
}

// ShellLine returns the line for sh that starts the user's shell. A login shell sets PATH anew, so a job that has its own
// gets one that is only interactive.
func ShellLine(login bool) string {
	const line = `exec "$(command -v "${SHELL:-bash}" || command -v bash || echo sh)" `
	if login {
		return line + "-l"
	}
	return line + "-i"
}

// PortVariables returns the variables that tell a job which port to listen on. Jupyter reads the second by itself.
func PortVariables(port int) []string {
	return []string{"HECATE_PORT=" + strconv.Itoa(port), "JUPYTER_PORT=" + strconv.Itoa(port)}
}
