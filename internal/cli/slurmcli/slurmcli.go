// Package slurmcli is hecate when it is called by the name of one of Slurm's commands. It takes Slurm's flags, and gives
// the output, messages and exit codes of Slurm 22.05.
package slurmcli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"hecate/internal/client"
	"hecate/internal/host/environ"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
	"hecate/internal/slurm"
	"hecate/internal/slurm/getopt"
	"hecate/internal/slurm/sbatch"
)

// version is the Slurm whose behaviour this package follows. Programs parse it to choose their flags.
const version = "22.05.8"

// command is one run of a Slurm command.
type command struct {
	name   string
	stdout *bufio.Writer
	// client is nil until queue has been called.
	client *client.Client
}

// failure ends a command with Slurm's own message, which may be empty, and exit status.
type failure struct {
	message string
	status  int
}

func (f failure) Error() string { return f.message }

// errorf returns a failure that is worded as most of Slurm's are.
func (c *command) errorf(format string, args ...any) error {
	return failure{c.name + ": error: " + fmt.Sprintf(format, args...), 1}
}

// warnf prints a notice of something that cannot be honoured.
func (c *command) warnf(format string, args ...any) {
	printError(c.name + ": warning: " + fmt.Sprintf(format, args...))
}

func printError(message string) {
	for line := range strings.Lines(message) {
		fmt.Fprintln(os.Stderr, text.Clean(strings.TrimSuffix(line, "\n")))
	}
}

// Run executes one of slurm.Commands, and returns its exit status.
func Run(name string, args []string) int {
	// A job that hecate has handed to a real cluster must use that cluster's commands.
	if env := environ.Env(os.Environ()); env.Get("SLURM_JOB_ID") != "" && env.Get("SLURM_CLUSTER_NAME") != sbatch.Partition {
		if program, found := slurm.LookReal(env, name); found {
			printError(name + ": " + syscall.Exec(program, append([]string{name}, args...), env).Error())
			return 1
		}
	}
	if name != "srun" { // one call and its answer are fastest when there is no other thread to wake
		runtime.GOMAXPROCS(1)
	}
	c := &command{name: name, stdout: bufio.NewWriter(os.Stdout)}
	run := map[string]func(context.Context, []string) error{
		"sbatch": c.sbatch, "squeue": c.squeue, "sacct": c.sacct, "scancel": c.scancel, "sinfo": c.sinfo,
		"scontrol": c.scontrol, "srun": c.srun,
	}[name]
	err := run(context.Background(), args)
	if err = cmp.Or(c.stdout.Flush(), err); c.client != nil {
		c.client.Close()
	}
	f, worded := errors.AsType[failure](err)
	switch {
	case err == nil:
		return 0
	case wire.Away.Is(err) || errors.Is(err, wire.ErrBroken):
		f = failure{name + ": error: Unable to contact slurm controller (connect failure): " + err.Error(), 1}
	case !worded:
		f = failure{name + ": error: " + err.Error(), 1}
	}
	printError(f.message)
	return f.status
}

// queue returns the client of the queue that is in use, which inside a job is the job's own.
func (c *command) queue() (_ *client.Client, err error) {
	if c.client == nil {
		c.client, err = client.New("")
	}
	return c.client, err
}

// ask makes a call that has one answer.
func ask[In, Out any](ctx context.Context, c *command, method wire.Method[In, Out], request In) (answer Out, err error) {
	queue, err := c.queue()
	if err != nil {
		return answer, err
	}
	return client.Ask(ctx, queue, method, request)
}

func (c *command) println(line string) { _, _ = c.stdout.WriteString(line + "\n") } // Run reports a failure

// flags holds the values of a command line's options, by long name and in order.
type flags map[string][]string

func (f flags) has(name string) bool { return len(f[name]) > 0 }

// last returns the value that counts, or "".
func (f flags) last(name string) string {
	if !f.has(name) {
		return ""
	}
	return f[name][len(f[name])-1]
}

// list returns the items of all an option's comma-separated values.
func (f flags) list(name string) []string { return splitList(strings.Join(f[name], ",")) }

// splitList splits at commas, except those within brackets.
func splitList(s string) []string {
	depth := 0
	return strings.FieldsFunc(s, func(r rune) bool {
		depth += map[rune]int{'[': 1, ']': -1}[r]
		return r == ',' && depth == 0
	})
}

// parse reads a command line, and answers --help and --version, after which it fails with the status zero.
func (c *command) parse(
	spec getopt.Spec, args []string, permute bool,
) (f flags, options []getopt.Option, operands []string, err error) {
	options, operands, err = spec.Parse(args, permute)
	if err != nil {
		return nil, nil, nil, c.usageError(err)
	}
	f = flags{}
	for _, o := range options {
		f[o.Name] = append(f[o.Name], o.Value)
	}
	switch {
	case f.has("version"):
		c.println("slurm " + version)
		return nil, nil, nil, failure{}
	case f.has("help") || f.has("usage"):
		c.help(spec)
		return nil, nil, nil, failure{}
	}
	return f, options, operands, nil
}

func (c *command) usageError(err error) error {
	status := 1
	if c.name == "sbatch" || c.name == "srun" {
		status = 255
	}
	return failure{fmt.Sprintf("%s: %v\nTry \"%[1]s --help\" for more information", c.name, err), status}
}

func (c *command) help(spec getopt.Spec) {
	c.println("Usage: " + c.name + " [OPTIONS...]")
	c.println("This is hecate's " + c.name +
		". Slurm's manual describes the options, and hecate's page on workflow engines the differences.")
	for _, name := range slices.Sorted(maps.Keys(spec.Long)) {
		value := map[getopt.Argument]string{getopt.Required: "=VALUE", getopt.Optional: "[=VALUE]"}[spec.Long[name]]
		line := "      --" + name + value
		for _, letter := range slices.Sorted(maps.Keys(spec.Short)) {
			if spec.Short[letter] == name {
				line = "  -" + string(letter) + "," + line[5:]
			}
		}
		c.println(line)
	}
}

// refuse fails if one of some options has been given. It also fails for a cluster other than hecate.
func (c *command) refuse(f flags, names ...string) error {
	for _, name := range f.list("clusters") {
		if name != "all" && name != "-1" && name != sbatch.Partition {
			return c.errorf("'%s' can't be reached now, or it is an invalid entry for --cluster. The only one is %s.",
				name, sbatch.Partition)
		}
	}
	if i := slices.IndexFunc(names, f.has); i >= 0 {
		return c.errorf("hecate cannot honour --%s", names[i])
	}
	return nil
}

// repeat calls show once or, with --iterate, for ever.
func (c *command) repeat(f flags, show func() error) error {
	if !f.has("iterate") {
		return show()
	}
	seconds, err := strconv.Atoi(f.last("iterate"))
	if err != nil || seconds < 1 {
		return c.errorf("--iterate=%s", f.last("iterate"))
	}
	for ; ; time.Sleep(time.Duration(seconds) * time.Second) {
		err := show()
		if c.println(""); cmp.Or(err, c.stdout.Flush()) != nil {
			return err
		}
	}
}
