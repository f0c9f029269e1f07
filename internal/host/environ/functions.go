package environ

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"hecate/internal/render/text"
)

// Functions are a login's shell functions. Tools that change their caller's environment, such as conda and module,
// only work as functions.
type Functions struct {
	Names []string `cbor:"Names"`
	// Source defines them in bash.
	Source string `cbor:"Source"`
}

const functionsMarker = "\x01hecate-functions\x01"

// printFunctions is a bash command that prints the shell's functions between two markers. It leaves out a function
// that wraps a program or builtin for use at a prompt, such as cd or rm, except for known environment managers.
const printFunctions = `(for f in $(compgen -A function); do
	case $f in
	conda|mamba|micromamba|pyenv|rbenv|spack|module|ml) ;;
	*) builtin type -ft -- "$f" >/dev/null && unset -f -- "$f";;
	esac
done; builtin printf '\1hecate-functions\1'; builtin declare -f; builtin printf '\1hecate-functions\1');`

var definition = text.NewPattern(`(?m)^(?:function )?(\S+) \(\) $`)

// parseFunctions extracts the functions that printFunctions wrote from a login's output.
func parseFunctions(output string) (f Functions) {
	if parts := strings.Split(output, functionsMarker); len(parts) == 3 && parts[1] != "" {
		f.Source = "shopt -s extglob\n" + parts[1] // bash-completion's functions do not parse without extglob
		for _, match := range definition().FindAllStringSubmatch(parts[1], -1) {
			f.Names = append(f.Names, match[1])
		}
	}
	return f
}

// withHooks adds bash functions for conda, mamba and Lmod if they are installed but the login defines none, as when
// its shell is not bash.
func (f Functions) withHooks(env Env) Functions {
	define := func(name, program, body string) {
		if path, found := env.LookPath(program, "/"); found && !slices.Contains(f.Names, name) {
			f.Names = append(f.Names, name)
			body = strings.NewReplacer("NAME", name, "PROGRAM", text.Quote(path)).Replace(body)
			f.Source += name + "() { " + body + "; }\n"
		}
	}
	mamba := cmp.Or(env.Get("MAMBA_EXE"), "micromamba")
	conda := cmp.Or(env.Get("CONDA_EXE"), "conda")
	// The first call runs the tool's hook, which defines the real function, and then calls that.
	define("conda", conda, `unset -f NAME; eval "$(PROGRAM shell.bash hook)"; NAME "$@"`)
	define(filepath.Base(mamba), mamba, `unset -f NAME; eval "$(PROGRAM shell hook -s bash)"; NAME "$@"`)
	define("module", env.Get("LMOD_CMD"), `eval "$(PROGRAM bash "$@")"`)
	return f
}

// UsedIn reports whether any word of a shell line or script is the name of one of the functions.
func (f Functions) UsedIn(source string) bool {
	words := strings.FieldsFunc(source, func(r rune) bool { return strings.ContainsRune(" \t\n;|&(){}`", r) })
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(f.Names, word) })
}
