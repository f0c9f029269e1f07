package environ

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"hecate/internal/render/text"
)

// Functions are shell functions. Tools that change the caller's environment, such as conda and module, must be functions.
type Functions struct {
	Names []string `cbor:"Names"`
	// Source defines them in bash.
	Source string `cbor:"Source"`
}

const functionsMarker = "\x01hecate-functions\x01"

// printFunctions is a line for bash. It leaves out the functions that wrap a program for use at a prompt, as
// one for cd or rm may, but not those that are known to manage environments.
const printFunctions = `(for f in $(compgen -A function); do
	case $f in conda|mamba|micromamba|pyenv|rbenv|spack|module|ml) ;; *) builtin type -ft -- "$f" >/dev/null && unset -f -- "$f";; esac
done; builtin printf '\1hecate-functions\1'; builtin declare -f; builtin printf '\1hecate-functions\1');`

var definition = text.NewPattern(`(?m)^(?:function )?(\S+) \(\) $`)

// parseFunctions finds what printFunctions wrote.
func parseFunctions(output string) (f Functions) {
	if parts := strings.Split(output, functionsMarker); len(parts) == 3 && parts[1] != "" {
		f.Source = "shopt -s extglob\n" + parts[1] // or those of bash-completion do not parse
		for _, match := range definition().FindAllStringSubmatch(parts[1], -1) {
			f.Names = append(f.Names, match[1])
		}
	}
	return f
}

// withHooks adds the tools that are set up for another shell than bash, or for none.
func (f Functions) withHooks(env Env) Functions {
	define := func(name, program, body string) {
		if path, found := env.LookPath(program, "/"); found && !slices.Contains(f.Names, name) {
			f.Names = append(f.Names, name)
			f.Source += name + "() { " + strings.NewReplacer("NAME", name, "PROGRAM", text.Quote(path)).Replace(body) + "; }\n"
		}
	}
	mamba := cmp.Or(env.Get("MAMBA_EXE"), "micromamba")
	// A hook defines the real function, which is then called.
	define("conda", cmp.Or(env.Get("CONDA_EXE"), "conda"), `unset -f NAME; eval "$(PROGRAM shell.bash hook)"; NAME "$@"`)
	define(filepath.Base(mamba), mamba, `unset -f NAME; eval "$(PROGRAM shell hook -s bash)"; NAME "$@"`)
	define("module", env.Get("LMOD_CMD"), `eval "$(PROGRAM bash "$@")"`)
	return f
}

// UsedIn reports whether a line of shell has a word that names one of them.
func (f Functions) UsedIn(line string) bool {
	words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\n;|&(){}`", r) })
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(f.Names, word) })
}
