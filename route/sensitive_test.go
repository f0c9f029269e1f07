package route_test

import (
	"strconv"
	"strings"
	"testing"

	"hecate/internal/host/tablefile"
	"hecate/route"
)

func sensitiveTable(pattern string) []byte {
	return []byte("[sensitive]\npaths = [" + strconv.Quote(pattern) + "]")
}

func TestEveryOrdinarySpellingOfAPathProtectsIt(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	for file, spellings := range map[string][]string{
		"/home/me/proj/secret/f": {
			"secret", "secret/", "./secret", "./secret/", "./secret/*", "secret/**", "secret/.", " secret ", "proj//secret",
			"proj/./secret", "~/proj/secret", "$HOME/proj/secret", "${HOME}/proj/secret/", "~", "$HOME", "/",
			"//home/me/proj/secret", "/HOME/me/*/secret", "{secret, private}", "**/secret/**",
		},
		"/data/a/b/x.csv":       {"*.csv", "/data/**.csv", "/data/**/*.csv"},
		"/data/[raw] {1}/f":     {"/data/[raw] {1}", "[raw] {1}", `\[raw\] \{1\}`},
		"/data/donne\u0301es/f": {"/data/donn\u00e9es"},
	} {
		for _, spelling := range spellings {
			table, err := route.ParseTable("t", sensitiveTable(spelling))
			if err != nil {
				t.Errorf("%q: %v", spelling, err)
				continue
			}
			table.SensitivePaths = append(table.SensitivePaths, tablefile.Aliases(table.SensitivePaths)...)
			if !table.Protects(file) {
				t.Errorf("%q does not protect %s", spelling, file)
			}
			if spelling != "/" && table.Protects("/srv/secrets/f") {
				t.Errorf("%q protects too much", spelling)
			}
		}
	}
}

func TestAPathThatCouldNeverMatchIsRefused(t *testing.T) {
	for spelling, cause := range map[string]string{
		".": "no current directory", "../secret": "no current directory", "/a/../b": "no current directory",
		"~ann/secret": "your own ~", "$DATA/secret": "no variable", "/scratch/${USER}": "no variable",
		"$(pwd)/x": "no variable", "%USERPROFILE%/x": "no variable", "$HOMEDIR/x": "no variable",
		`proj\secret`: "write /", "file:///data": "one local path", "/a, /b": "one local path", "/a:/b": "one local path",
		"!public": "negated", "'/a b'": "quotes",
	} {
		_, err := route.ParseTable("t", sensitiveTable(spelling))
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: want %q, got %v", spelling, cause, err)
		}
		if _, err := route.ParseStoredTable("t", sensitiveTable(spelling)); err != nil {
			t.Errorf("a stored table with %q no longer opens: %v", spelling, err)
		}
	}
}

func TestSensitivePaths(t *testing.T) {
	table := parse(t, "[sensitive]\npaths = ['**/confidential/**', '/data/hr', 'secrets/', '*.pem', 'pay*/**']")
	for path, want := range map[string]bool{
		"/home/me/confidential": true, "/home/me/Confidential/a/b": true, "/data/hr/2026": true, "/x/secrets/y": true,
		"/x/id.pem": true, "/x/pay": true,
		"/home/me/confidential-not": false, "/data/hrm": false, "/home/me": false, "": false,
	} {
		if table.Protects(path) != want {
			t.Errorf("Protects(%q) is not %t", path, want)
		}
	}
}

func TestNoFlagClearsASensitiveType(t *testing.T) {
	if !job(t, parse(t, "[job.pay]\nsensitive = true"), "pay", "sensitive=false").Sensitive {
		t.Error("--sensitive=false cleared the type's setting")
	}
}
