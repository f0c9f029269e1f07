// Manpages writes hecate's man pages into the given directory. It is a separate program so that hecate itself does
// not link a Markdown renderer.
package main

import (
	"log"
	"os"

	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"hecate/internal/cli"
	"hecate/internal/host/version"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manpages DIRECTORY")
	}
	root := cli.Commands()
	root.DisableAutoGenTag = true
	root.Long += "\n\nThe whole manual is in share/doc/hecate, beside the directory of this page."
	for _, command := range append(root.Commands(), root) {
		command.Flags().VisitAll(showValueName)
		command.PersistentFlags().VisitAll(showValueName)
	}
	header := &doc.GenManHeader{Section: "1", Source: "hecate " + version.Number, Manual: "hecate"}
	if err := doc.GenManTree(root, header, os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

// showValueName makes the pages show --flag=NAME instead of --flag=DEFAULT. The usage text already gives the default.
func showValueName(flag *pflag.Flag) {
	if name, usage := pflag.UnquoteUsage(flag); usage != flag.Usage {
		flag.DefValue, flag.Usage = name, usage
	} else if flag.NoOptDefVal != "" {
		flag.DefValue = flag.NoOptDefVal
	}
}
