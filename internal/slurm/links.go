package slurm

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"hecate/internal/host/environ"
	"hecate/internal/host/statedir"
)

// Commands lists the commands of Slurm's that hecate answers to, if it is called by their names.
var Commands = []string{"sbatch", "squeue", "sacct", "scancel", "sinfo", "scontrol", "srun"}

// programLink, beside the links, leads to the program. Its name shows that they are hecate's, whatever that is called.
const programLink = ".hecate"

// Link makes commands in dir that lead to program. It replaces only links of its own.
func Link(dir, program string, commands []string) error {
	for _, name := range commands {
		if path := filepath.Join(dir, name); !IsOwn(path) {
			if _, err := os.Lstat(path); err == nil {
				return fmt.Errorf("%s exists, and is not hecate's; choose a directory of its own", path)
			}
		}
	}
	err := errors.Join(os.MkdirAll(dir, 0o755), statedir.Relink(program, filepath.Join(dir, programLink)))
	for i := 0; i < len(commands) && err == nil; i++ {
		err = statedir.Relink(programLink, filepath.Join(dir, commands[i]))
	}
	return err
}

// IsOwn reports whether a path is a link to hecate.
func IsOwn(path string) bool {
	target, _ := os.Readlink(path)
	resolved, _ := filepath.EvalSymlinks(path)
	return target == programLink || strings.HasPrefix(filepath.Base(resolved), "hecate")
}

// LookReal finds a command of a real Slurm on the PATH.
func LookReal(env environ.Env, name string) (path string, found bool) {
	for _, dir := range filepath.SplitList(env.Get("PATH")) {
		if path, found := (environ.Env{"PATH=" + dir}).LookPath(name, "/"); found && !IsOwn(path) {
			return path, true
		}
	}
	return "", false
}
