package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"hecate/internal/cli"
	"hecate/route"
)

var update = flag.Bool("update", false, "regenerate docs/commands.md")

// pages returns the text of the README and of each manual page, by path. internal/testing/e2e runs their examples.
func pages(t *testing.T) map[string]string {
	paths, _ := filepath.Glob("docs/*.md")
	all := map[string]string{}
	for _, path := range append(paths, "README.md") {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all[path] = string(data)
	}
	return all
}

func TestTablesInTheManualAreValid(t *testing.T) {
	tables := 0
	for path, page := range pages(t) {
		for _, block := range regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllStringSubmatch(page, -1) {
			if _, err := route.ParseTable(path, []byte(block[1])); err != nil {
				t.Error(err)
			}
			tables++
		}
	}
	if tables == 0 {
		t.Error("the manual has no toml block")
	}
}

func TestCommandsInTheManualExist(t *testing.T) {
	for path, page := range pages(t) {
		for _, mention := range regexp.MustCompile("`hecate ([a-z-][^`\n]*)`").FindAllStringSubmatch(page, -1) {
			commandLine, _, _ := strings.Cut(mention[1], " -- ")
			words := strings.Fields(commandLine)
			root := cli.Commands()
			root.InitDefaultCompletionCmd()
			cmd, _, _ := root.Find(words[:1])
			if cmd == root && words[0][0] != '-' {
				t.Errorf("%s: there is no %s", path, mention[0])
			}
			for _, name := range regexp.MustCompile(`--([a-z-]+)`).FindAllStringSubmatch(commandLine, -1) {
				if cmd.Flag(name[1]) == nil && name[1] != "help" {
					t.Errorf("%s: %s has no %s", path, mention[0], name[0])
				}
			}
		}
	}
}

func TestLinksInTheManualResolve(t *testing.T) {
	all := pages(t)
	for path, page := range all {
		for _, link := range regexp.MustCompile(`\]\(([^)#]*)#?([^)]*)\)`).FindAllStringSubmatch(page, -1) {
			target := filepath.Join(filepath.Dir(path), link[1])
			if link[1] == "" {
				target = path
			}
			heading := regexp.MustCompile(`(?mi)^#+ \W*` + strings.ReplaceAll(link[2], "-", "[ -]") + `\W*$`)
			if _, err := os.Stat(target); err != nil || link[2] != "" && !heading.MatchString(all[target]) {
				t.Errorf("%s: the link %s is broken", path, link[0])
			}
		}
		if name := filepath.Base(path); path != name && !strings.Contains(all["README.md"], "docs/"+name) {
			t.Errorf("the README does not list %s", path)
		}
	}
}

func TestCommandsPageIsUpToDate(t *testing.T) {
	page := commandsPage()
	if *update {
		if err := os.WriteFile("docs/commands.md", []byte(page), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if pages(t)["docs/commands.md"] != page {
		t.Error("docs/commands.md is out of date; run `go test . -update`")
	}
}

// commandsPage generates docs/commands.md. The job flags are listed once, at the end.
func commandsPage() string {
	root := cli.Commands()
	run, _, _ := root.Find([]string{"run"})
	isJobFlag := func(f *pflag.Flag) bool { return run.Flag(f.Name) != nil && f.Name != "attach" }
	page := "# Commands\n\nThis page is generated from the program's `--help`. Every command takes `--config FILE`.\n"
	page += commandSection(root, nil)
	for _, group := range root.Groups() {
		page += "\n## " + strings.TrimSuffix(group.Title, ":") + "\n"
		for _, cmd := range root.Commands() {
			if cmd.GroupID != group.ID {
				continue
			}
			var skip func(*pflag.Flag) bool
			if strings.Contains(cmd.Use, "JOB FLAGS") {
				skip = isJobFlag
			}
			page += "\n### " + cmd.Name() + "\n" + commandSection(cmd, skip)
		}
	}
	return page + "\n## Job flags\n" + flagTable(run, func(f *pflag.Flag) bool { return !isJobFlag(f) })
}

func commandSection(cmd *cobra.Command, skip func(*pflag.Flag) bool) string {
	return "\n    " + cmd.UseLine() + "\n\n" + cmp.Or(cmd.Long, cmd.Short+".") + "\n" + flagTable(cmd, skip)
}

// flagTable lists a command's visible flags in Markdown. skip may be nil.
func flagTable(cmd *cobra.Command, skip func(*pflag.Flag) bool) (rows string) {
	cmd.LocalNonPersistentFlags().VisitAll(func(f *pflag.Flag) {
		if f.Hidden || skip != nil && skip(f) {
			return
		}
		value, usage := pflag.UnquoteUsage(f)
		name := strings.TrimSpace("--" + f.Name + " " + value)
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		rows += fmt.Sprintf("| `%s` | %s |\n", strings.ReplaceAll(name, "|", `\|`), strings.ReplaceAll(usage, "|", `\|`))
	})
	if rows == "" {
		return ""
	}
	return "\n| Flag | Meaning |\n|---|---|\n" + rows
}
