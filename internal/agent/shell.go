package agent

import (
	"io"
	"slices"
	"strings"

	"hecate/exec"
	"hecate/internal/host/environ"
	"hecate/internal/host/statedir"
	"hecate/internal/render/text"
)

// shell wraps a command so that it gets its --setup and, if it may need them, the login's shell functions.
type shell struct {
	setup string
	// mark is a file that the shell writes its variables to when the setup is done.
	mark      string
	functions environ.Functions
	// save stores a text where the job can read it, and returns the file's path.
	save func(source string) (string, error)
	// adjust, unless it is nil, rewrites a script's command once that has been examined.
	adjust func(argv []string) []string
}

// shellFor returns the attempt's shell. activation is shell text that goes before its --setup.
func (o *outfitter) shellFor(at *attempt, functions environ.Functions, activation string) shell {
	save := func(source string) (string, error) {
		open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(source)), nil }
		return o.provide(at.volume, "functions-"+statedir.Digest(source), open)
	}
	s := shell{setup: activation + at.Setup, mark: at.setupMark(), functions: functions, save: save}
	if before, after := o.slurmPath(at); at.Slurm {
		before += o.home.Path(programDir) + ":"
		s.adjust = func(argv []string) []string { return keepingPath(argv, at.scriptPath(), before, after) }
	}
	return s
}

// wrap rewrites spec's Argv and Env. A command that needs neither setup nor functions is left as it is.
func (s shell) wrap(spec *exec.Spec) (err error) {
	if spec.Container != nil { // the login's functions are for the node's programs
		s.functions = environ.Functions{}
		if s.setup == "" {
			return nil
		}
	}
	if len(spec.Argv) >= 3 && spec.Argv[0] == "sh" && spec.Argv[1] == "-c" {
		err = s.wrapLine(spec)
	} else {
		err = s.wrapWords(spec)
	}
	if err != nil || s.setup == "" {
		return err
	}
	mark := text.Quote(s.mark)
	resume := `hecate_term=$TERM; [ ! -r ` + mark + ` ] || . ` + mark + ` 2>/dev/null; TERM=$hecate_term; cd "$PWD"; exec "$@"`
	spec.GuestPrefix = []string{spec.Argv[0], "-c", resume, spec.Argv[0]}
	if spec.Container != nil {
		spec.Argv, spec.GuestPrefix = inImagesShell(spec.Argv), inImagesShell(spec.GuestPrefix)
	}
	return nil
}

// inImagesShell takes a command that starts with a shell, and runs it in the image's bash, or else its sh.
func inImagesShell(argv []string) []string {
	return append([]string{"sh", "-c", `exec "$(command -v bash || echo sh)" "$@"`, "sh"}, argv[1:]...)
}

// wrapLine handles `sh -c LINE`. Exported functions also call for bash, because other shells drop them from the
// environment.
func (s shell) wrapLine(spec *exec.Spec) error {
	line := spec.Argv[2]
	needsFunctions := s.setup != "" || s.functions.UsedIn(line)
	if !needsFunctions && !slices.ContainsFunc(spec.Env, isExportedFunction) {
		return nil
	}
	name, prelude, err := s.prelude(spec.Env, needsFunctions)
	if err != nil {
		return err
	}
	if s.setup != "" {
		prelude += s.runSetup("{\n" + s.setup + "\n}")
	}
	spec.Argv = slices.Concat([]string{name, "-c", prelude + line}, spec.Argv[3:])
	return nil
}

// wrapWords handles a command of several words, which includes a script after its interpreter.
func (s shell) wrapWords(spec *exec.Spec) error {
	startup, err := s.startupFile(spec.Argv, spec.WorkDir)
	if err != nil {
		return err
	}
	if s.adjust != nil {
		spec.Argv = s.adjust(spec.Argv)
	}
	callsFunction := s.callsFunction(spec)
	if s.setup == "" && !callsFunction {
		if startup != "" {
			spec.Env = withStartupFile(spec.Env, startup)
		}
		return nil
	}
	name, line, err := s.prelude(spec.Env, true)
	if err != nil {
		return err
	}
	if s.setup != "" { // in a function, so that the setup does not see the command as its arguments
		line += s.runSetup("hecate_setup() {\n" + s.setup + "\n}\nhecate_setup")
	}
	if startup != "" {
		line += exportStartupFile(startup)
	}
	if !callsFunction {
		line += "exec "
	}
	line += `"$@"`
	spec.Argv = slices.Concat([]string{name, "-c", line, name}, spec.Argv)
	return nil
}

// callsFunction reports whether the command's first word is a login function and not a program.
func (s shell) callsFunction(spec *exec.Spec) bool {
	if len(spec.Argv) == 0 || !slices.Contains(s.functions.Names, spec.Argv[0]) {
		return false
	}
	_, isProgram := environ.Env(spec.Env).LookPath(spec.Argv[0], spec.WorkDir)
	return !isProgram
}

// prelude returns the shell to use, and the text that defines the login's functions in it. Only bash can read them.
func (s shell) prelude(env environ.Env, needsFunctions bool) (name, prelude string, err error) {
	if _, found := env.LookPath("bash", "/"); !found {
		return "sh", "", nil
	}
	if !needsFunctions || s.functions.Source == "" {
		return "bash", "", nil
	}
	path, err := s.save(s.functions.Source)
	if err != nil {
		return "", "", err
	}
	return "bash", ". " + text.Quote(path) + "; ", nil
}

// A trap reports a failed setup, so that a syntax error or a call to exit is reported too. Afterwards the trap is
// removed, unless the setup has replaced it. It is also made a no-op, because dash lists no traps in a subshell.
const (
	beforeSetup = `hecate_exit() { [ "$1" = 0 ] || echo "hecate: --setup failed with exit code $1" >&2; }; ` +
		`trap 'hecate_exit $?' EXIT`
	afterSetup = `hecate_exit() { :; }; case $(trap) in *hecate_exit*) trap - EXIT ;; esac`
)

// runSetup returns shell text that runs a setup. If the setup fails, the shell says so and exits with its code.
func (s shell) runSetup(setup string) string {
	mark := "command export -p 2>/dev/null >" + text.Quote(s.mark) + " || :\n"
	return beforeSetup + "\n" + setup + " || exit\n" + afterSetup + "\n" + mark
}

func isExportedFunction(entry string) bool { return strings.HasPrefix(entry, "BASH_FUNC_") }
