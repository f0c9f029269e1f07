package keeper

import (
	"slices"
	"strings"
)

// shellWords are the keywords and builtins of the shells that serve as sh: dash, bash, BusyBox ash, ksh and zsh. A
// program of the same name may behave differently, so these are left to the shell.
var shellWords = strings.Fields(`. : alias autoload bg bind break builtin caller case cd chdir command compgen complete
	compopt continue coproc declare dirs disown do done echo elif else enable esac eval exec exit export false fc fg fi for
	function getopts hash help history if in jobs kill let local logout mapfile popd print printf pushd pwd read readarray
	readonly return select set shift shopt source suspend test then time times trap true type typeset ulimit umask unalias
	unset until wait whence while`)

// plainWord returns the word of `sh -c WORD`, if all that the shell would do is to start the program of that name.
func plainWord(argv []string) (word string, ok bool) {
	if len(argv) != 3 || argv[0] != "sh" || argv[1] != "-c" {
		return "", false
	}
	word = argv[2]
	isOption := strings.IndexAny(word, "-+") == 0
	return word, word != "" && !isOption && !strings.ContainsFunc(word, mayBeSyntax) && !slices.Contains(shellWords, word)
}

func mayBeSyntax(r rune) bool {
	isAlphanumeric := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
	return !isAlphanumeric && !strings.ContainsRune("/._-+,:@", r)
}
