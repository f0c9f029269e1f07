// Manpages writes hecate's manual pages into the directory that it is given. It is a
// program of its own so that hecate need not carry a Markdown renderer.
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
		command.Flags().VisitAll(nameValue)
		command.PersistentFlags().VisitAll(nameValue)
	}
	if err := doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "hecate " + version.Number, Manual: "hecate"}, os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

// nameValue puts the name of a flag's value where the pages would give its default, which its usage has already.
func nameValue(flag *pflag.Flag) {
	if name, usage := pflag.UnquoteUsage(flag); usage != flag.Usage {
		flag.DefValue, flag.Usage = name, usage
	} else if flag.NoOptDefVal != "" {
		flag.DefValue = flag.NoOptDefVal
	}
}
