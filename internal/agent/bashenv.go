package agent

import (
	"io"
	"os"
	"path/filepath"
	"strings"

	"hecate/internal/host/environ"
	"hecate/internal/render/text"
)

// A bash script gets the login's functions from a startup file that BASH_ENV names, so its text, line numbers, $0
// and arguments stay as they are. Meanwhile HECATE_BASH_ENV holds the job's own BASH_ENV, if it has one.

// restoreBashEnv ends the startup file. It keeps the file from the bash processes that the script starts, and reads
// the job's own startup file as bash would have.
const restoreBashEnv = `if [ -z "${HECATE_BASH_ENV+set}" ]; then
	unset BASH_ENV
else
	BASH_ENV=$HECATE_BASH_ENV
	unset HECATE_BASH_ENV
	eval "hecate_file=\"${BASH_ENV/#\~\//\$HOME/}\""
	if [ -f "$hecate_file" ]; then . "$hecate_file"; fi
	unset hecate_file
fi
`

// maxScriptScan is how much of a script is searched for the names of functions.
const maxScriptScan = 4 << 20

// startupFile returns the value for BASH_ENV, or "" unless argv runs a bash script that names a login function.
// dir is the job's working directory.
func (s shell) startupFile(argv []string, dir string) (string, error) {
	script := bashScript(argv)
	if script == "" || len(s.functions.Names) == 0 || !s.functions.UsedIn(readScript(script, dir)) {
		return "", nil
	}
	functions, err := s.save(s.functions.Source)
	if err != nil {
		return "", err
	}
	load := ". " + text.Quote(functions) // this turns extglob on, which would change how the script is parsed
	load = "if shopt -q extglob; then " + load + "; else " + load + "; shopt -u extglob; fi\n"
	path, err := s.save(load + restoreBashEnv)
	if err != nil {
		return "", err
	}
	// Bash expands BASH_ENV as if it were in double quotes.
	return strings.NewReplacer(`\`, `\\`, `$`, `\$`, "`", "\\`", `"`, `\"`).Replace(path), nil
}

// withStartupFile returns env with BASH_ENV set to startup.
func withStartupFile(env environ.Env, startup string) environ.Env {
	if own, set := env.Lookup("BASH_ENV"); set {
		env = env.With("HECATE_BASH_ENV=" + own)
	}
	return env.With("BASH_ENV=" + startup)
}

// exportStartupFile is withStartupFile as shell text. It is for use after a setup, whose own bash would otherwise
// read the file in place of the script's.
func exportStartupFile(startup string) string {
	return `[ -z "${BASH_ENV+set}" ] || export HECATE_BASH_ENV="$BASH_ENV"; export BASH_ENV=` + text.Quote(startup) + "\n"
}

// bashScript returns the path of the script that argv gives to bash, or "" if argv does something else.
func bashScript(argv []string) string {
	if len(argv) > 2 && filepath.Base(argv[0]) == "env" {
		// A #! line passes all that follows the program as one word, as in "-S bash -e".
		argv = append(strings.Fields(strings.TrimPrefix(argv[1], "-S")), argv[2:]...)
	}
	if len(argv) == 0 || filepath.Base(argv[0]) != "bash" {
		return ""
	}
	for i := 1; i < len(argv); i++ {
		word := argv[i]
		switch {
		case strings.HasPrefix(word, "--"):
		case !strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "+"):
			return word
		case strings.ContainsAny(word, "cs"): // the commands come from an argument or from stdin
			return ""
		case strings.ContainsAny(word, "oO"): // the next word is an option's name
			i++
		}
	}
	return ""
}

// readScript returns the start of a script, or "" if it is not a readable regular file. Bash reports that itself.
func readScript(path, dir string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, maxScriptScan))
	return string(data)
}
