// Package statedir lays out hecate's state on disk. Everything in it is readable by
// its owner only.
package statedir

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// Dir is this machine's part of the state directory.
type Dir struct {
	// Root is shared by all machines that mount the same home directory.
	Root string
	// Machine holds the state of this machine alone.
	Machine string
	// Sockets is the directory for unix sockets. Its path is short enough for their length limit.
	Sockets string
}

// Database is the file name of the coordinator's database, in Dir.Machine.
const Database = "state.db"

// maxSocketDir leaves room for a name within the 104 bytes that macOS allows a
// socket's path, and for the suffix that ssh adds while it sets one up.
const maxSocketDir = 64

// Open finds the state directory from the environment and creates what is missing.
func Open() (Dir, error) {
	root := os.Getenv("HECATE_HOME")
	if root == "" {
		base, err := xdg("XDG_STATE_HOME", ".local/state")
		if err != nil {
			return Dir{}, fmt.Errorf("cannot locate the state directory: %w; set HECATE_HOME", err)
		}
		root = filepath.Join(base, "hecate")
	}
	dir, err := At(root)
	if err != nil {
		return Dir{}, fmt.Errorf("cannot use the state directory: %w", err)
	}
	return dir, nil
}

// At is like Open, but uses the given root.
func At(root string) (Dir, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return Dir{}, err
	}
	if err := os.MkdirAll(root, 0o700); err != nil {
		return Dir{}, err
	}
	root, err = filepath.EvalSymlinks(root)
	if err != nil {
		return Dir{}, err
	}
	dir := Dir{Root: root, Machine: filepath.Join(root, machineKey(root))}
	dir.Sockets = filepath.Join(dir.Machine, "run")
	if len(dir.Sockets) > maxSocketDir {
		// Do not use TMPDIR: it may differ between a login shell and an SSH command, and both must find the sockets.
		dir.Sockets = fmt.Sprintf("/tmp/hecate-%d-%s", os.Getuid(), Digest(dir.Machine))
	}
	return dir, errors.Join(makePrivateDir(dir.Machine), makePrivateDir(dir.Sockets))
}

// Path returns the path of a file in this machine's state.
func (d Dir) Path(elem ...string) string { return filepath.Join(d.Machine, filepath.Join(elem...)) }

// Socket returns the path of a unix socket.
func (d Dir) Socket(name string) string { return filepath.Join(d.Sockets, name) }

// machineKey returns the name of this machine's directory. It includes the hostname only if there is no machine id,
// or if root is on a network file system, where diskless nodes may share an id. Laptops change their hostnames.
func machineKey(root string) string {
	id := machineID()
	if id == "" || OnNetwork(root) {
		id += Hostname()
	}
	return Digest(id)
}

// Digest returns a short hash of s, for use in a path.
func Digest(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:5])
}

// Hostname returns this machine's short name, in lower case.
func Hostname() string {
	name, _ := os.Hostname() // "" on failure
	name, _, _ = strings.Cut(name, ".")
	return cmp.Or(strings.ToLower(name), "localhost")
}

// makePrivateDir creates a directory that only this user can enter, or checks and corrects an existing one.
func makePrivateDir(path string) error {
	if err := os.Mkdir(path, 0o700); !errors.Is(err, os.ErrExist) {
		return err
	}
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || !info.IsDir() || int(stat.Uid) != os.Getuid() {
		return fmt.Errorf("%s is not a directory that you own", path)
	}
	if info.Mode().Perm() != 0o700 {
		return os.Chmod(path, 0o700)
	}
	return nil
}

// DefaultTable returns the default path of routing.toml.
func DefaultTable() (string, error) {
	base, err := ConfigDir()
	return filepath.Join(base, "hecate", "routing.toml"), err
}

// ConfigDir returns XDG_CONFIG_HOME, or else ~/.config, on every system.
func ConfigDir() (string, error) { return xdg("XDG_CONFIG_HOME", ".config") }

// xdg returns the directory in an XDG variable or, unless that is an absolute path, fallback in the home directory.
func xdg(variable, fallback string) (string, error) {
	if dir := os.Getenv(variable); filepath.IsAbs(dir) {
		return dir, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, fallback), err
}
