package text

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestClean(t *testing.T) {
	for in, want := range map[string]string{
		"plain 名前":          "plain 名前",
		"a\tb\r\nc":         "a b  c",
		"\x1b]0;title\a":    "?]0;title?",
		"\u009b2J":          "?2J",
		"bad\xff":           "bad?",
		"evil\u202egnp.exe": "evil?gnp.exe",
	} {
		if got := Clean(in); got != want {
			t.Errorf("Clean(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestUnknown(t *testing.T) {
	valid := []string{"tests", "render", "mem"}
	for word, want := range map[string]string{
		"tetss":  `unknown type "tetss"; did you mean "tests"?`,
		"memory": `unknown type "memory"; did you mean "mem"?`,
		"x":      `unknown type "x"; known: mem, render and tests`,
	} {
		if got := Unknown("type", word, valid).Error(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// Users paste quoted words into their own shells, and some of those words hold a quoted command in turn.
func TestQuoteSurvivesAShell(t *testing.T) {
	words := []string{"", "plain", "a b", "it's", `"'"`, "$(id)", "a;b", "*", "~", "a=b", "{a,b}", "名前", "\\n\n"}
	var quoted []string
	for _, word := range words {
		quoted = append(quoted, Quote(word))
	}
	line := "printf '<%s>' " + strings.Join(quoted, " ")
	want := "<" + strings.Join(words, "><") + ">"
	for _, shell := range [][]string{{"sh"}, {"bash"}, {"zsh", "-f"}, {"fish", "--no-config"}} {
		t.Run(shell[0], func(t *testing.T) {
			if _, err := exec.LookPath(shell[0]); err != nil {
				t.Skip(err)
			}
			for _, script := range []string{line, "sh -c " + Quote(line)} {
				cmd := exec.Command(shell[0], slices.Concat(shell[1:], []string{"-c", script})...)
				cmd.Env = []string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH"), "LC_ALL=C.UTF-8"}
				if out, err := cmd.Output(); err != nil || string(out) != want {
					t.Errorf("%s printed %q, %v", script, out, err)
				}
			}
		})
	}
}

func TestExpand(t *testing.T) {
	for pattern, want := range map[string]string{
		"mac":             "mac",
		"n[08-10,7],gpu":  "n08 n09 n10 n7 gpu",
		"r[1-2]n[1-2]":    "r1n1 r1n2 r2n1 r2n2",
		"me@[fe80::1]:22": "me@[fe80::1]:22",
	} {
		names, err := Expand(pattern)
		if got := strings.Join(names, " "); err != nil || got != want {
			t.Errorf("Expand(%q) = %q, %v; want %q", pattern, got, err, want)
		}
	}
	for _, pattern := range []string{"", "a,,b", "n[1-", "n[3-1]", "n[a]", "n[0-999][0-999]"} {
		if names, err := Expand(pattern); err == nil {
			t.Errorf("Expand(%q) gave %d names and no error", pattern, len(names))
		}
	}
}

func TestFilterKeepsTextAndColoursWhereverItIsCut(t *testing.T) {
	const in = "a\x1b[1;31m名\x1b[0m\x1b[2J\x1b[H\x1b]0;title\a\x1b]52;c;aGk=\x1b\\" +
		"\x1bPq\x1b\\\x1bc\x1b(0\x1b[>4;2m\a\xff\u009b\r\x1b[Kb\n"
	const want = "a\x1b[1;31m名\x1b[0m??\r\x1b[Kb\n"
	for cut := range len(in) {
		var f Filter
		if got := string(f.Append(f.Append(nil, []byte(in[:cut])), []byte(in[cut:]))); got != want {
			t.Errorf("cut at %d: got %q", cut, got)
		}
	}
}

func FuzzFilter(f *testing.F) {
	f.Add("\x1b[31mx\x1b]0;t\a\x1b\x1b[")
	harmless := regexp.MustCompile("\x1b\\[[0-9:;]*[mK]|[\n\r\t\b]")
	f.Fuzz(func(t *testing.T, in string) {
		filtered := string(new(Filter).Append(nil, []byte(in)))
		if rest := harmless.ReplaceAllString(filtered, ""); strings.ContainsFunc(rest, Unsafe) {
			t.Errorf("%q got through", rest)
		}
	})
}

func TestRangesIsTheInverseOfExpand(t *testing.T) {
	patterns := []string{"", "gpu", "gpu,gpu[1-2]", "n[01-03,07],pi4", "n[8-12]", "n[1,01,001]", "rack1-n[09-10]"}
	for _, pattern := range patterns {
		names, _ := Expand(pattern)
		slices.Reverse(names)
		if Ranges(names) != pattern {
			t.Errorf("%q gives %q, want %q", names, Ranges(names), pattern)
		}
	}
}

func FuzzExpand(f *testing.F) {
	f.Add("n[01-04,9]x[1-2],gpu")
	f.Fuzz(func(t *testing.T, pattern string) {
		if names, err := Expand(pattern); err == nil && (len(names) == 0 || Ranges(names) == "") {
			t.Errorf("got %q", names)
		}
	})
}

func FuzzEscapeJSON(f *testing.F) {
	f.Add("a\u009b2J\x7f\u202e")
	f.Fuzz(func(t *testing.T, s string) {
		encoded, _ := json.Marshal(s)
		var before, after string
		escaped := EscapeJSON(string(encoded))
		err := errors.Join(json.Unmarshal(encoded, &before), json.Unmarshal([]byte(escaped), &after))
		if err != nil || before != after || strings.ContainsAny(escaped, "\u009b\x7f\u202e") {
			t.Errorf("got %q", escaped)
		}
	})
}

func TestParseSpan(t *testing.T) {
	for in, want := range map[string]Span{"7": {7, 7, 1}, "008-12": {8, 12, 3}, "0-255": {0, 255, 1}} {
		if got, ok := ParseSpan(in, 8); !ok || got != want {
			t.Errorf("ParseSpan(%q) = %v, %t; want %v", in, got, ok, want)
		}
	}
	for _, in := range []string{"", "-1", "1-", "3-1", "1-2-3", "+1", "256"} {
		if got, ok := ParseSpan(in, 8); ok {
			t.Errorf("ParseSpan(%q) = %v, want a failure", in, got)
		}
	}
}
