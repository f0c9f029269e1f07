package array

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestCleanListNormalisesEncodingAndLineEndings(t *testing.T) {
	for _, list := range []string{
		"a\nb c\n", "\ufeffa\r\n\r\n \r\nb c", "a\rb c\r", "\xff\xfea\x00\r\x00\n\x00b\x00 \x00c\x00",
	} {
		var out strings.Builder
		count, err := CleanList(&out, strings.NewReader(list))
		if count != 2 || err != nil || out.String() != "a\nb c\n" {
			t.Errorf("%q gave %d lines, %q, %v", list, count, out.String(), err)
		}
	}
}

func TestAnyLineCanBeRead(t *testing.T) {
	var all []string
	for i := range 1000 {
		all = append(all, fmt.Sprint("caf\xe9 ", i))
	}
	path := filepath.Join(t.TempDir(), "list")
	if err := os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	list := NewList(path)
	for _, first := range []int{600, 0, 255, 999, 512} {
		if got, err := list.Lines(int64(first), 3); err != nil || !slices.Equal(got, all[first:min(first+3, 1000)]) {
			t.Errorf("from %d: got %q, %v", first, got, err)
		}
	}
}

func TestALineIsNeverParsedAsShellCode(t *testing.T) {
	const line = `a  b; $(echo hit) "'*`
	for _, argv := range [][]string{
		{"printf", "<%s>"},
		{"printf", "<%s>", "{}"},
		{"sh", "-c", "printf '<%s>'"},
		{"sh", "-c", "printf %s '<{}>'"},
		{"sh", "-c", `printf %s "<{}>"`},
		{"env", "sh", "-ec", `f() { printf '<%s>' "$(printf %s {})"; }; shift; f`, "name", "own"},
	} {
		applied := ApplyLines(argv, []string{line})
		if out, err := exec.Command(applied[0], applied[1:]...).Output(); err != nil || string(out) != "<"+line+">" {
			t.Errorf("%q printed %q, %v", applied, out, err)
		}
	}
}

func FuzzALineStaysOneWord(f *testing.F) {
	f.Add("\ufeffa b\r\n\n'$(id)' {}\n")
	f.Fuzz(func(t *testing.T, list string) {
		var cleaned strings.Builder
		count, err := CleanList(&cleaned, strings.NewReader(list))
		if err != nil || count == 0 {
			return
		}
		lines := strings.Split(strings.TrimSuffix(cleaned.String(), "\n"), "\n")
		applied := ApplyLines([]string{"echo", "{}"}, lines)
		if int64(len(lines)) != count || !slices.Equal(applied[1:], lines) {
			t.Errorf("%d lines became %q", count, applied)
		}
	})
}
