package agent

import (
	"io"
	"slices"
	"strings"

	"hecate/internal/host/environ"
	"hecate/internal/host/statedir"
	"hecate/internal/render/text"
)

// inShell gives a command its setup, and the login's shell functions if it may need them. Only bash has
// those, and other shells even drop the exported ones from the environment.
func (a *agent) inShell(at *attempt, argv []string, env environ.Env, functions environ.Functions) ([]string, error) {
	isLine := len(argv) >= 3 && argv[0] == "sh" && argv[1] == "-c"
	usesFunctions := at.Setup != "" || isLine && functions.UsedIn(argv[2])
	if !usesFunctions && (!isLine || !slices.ContainsFunc(env, isFunction)) {
		return argv, nil
	}
	shell, prelude := "sh", ""
	if _, found := env.LookPath("bash", "/"); found {
		shell = "bash"
	}
	if shell == "bash" && usesFunctions && functions.Source != "" {
		name := "functions-" + statedir.Digest(functions.Source)
		path, err := a.provide(at.volume, name, func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(functions.Source)), nil })
		if err != nil {
			return nil, err
		}
		prelude = ". " + text.Quote(path) + "; "
	}
	switch setup := "{\n" + at.Setup + "\n}"; {
	case !isLine: // in a function, so that the setup does not see the command as its arguments
		return slices.Concat([]string{shell, "-c", prelude + "hecate_setup() " + setup + "\nhecate_setup || exit\n" + `exec "$@"`, shell}, argv), nil
	case at.Setup != "":
		prelude += setup + " || exit\n"
	}
	return slices.Concat([]string{shell, "-c", prelude + argv[2]}, argv[3:]), nil
}

func isFunction(entry string) bool { return strings.HasPrefix(entry, "BASH_FUNC_") }
