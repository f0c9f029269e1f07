package client

import (
	"os"
	"slices"
	"strings"
	"testing"

	"hecate/internal/protocol/wire"
	"hecate/internal/slurm/sbatch"
	"hecate/route"
)

func export(list string) []sbatch.Directive { return []sbatch.Directive{{Name: "export", Value: list}} }

func TestExportBecomesEnvSettings(t *testing.T) {
	c := newClient(t, &wire.Server{})
	t.Setenv("MINE", "1")
	for _, test := range []struct {
		list string
		all  bool
		env  []string
	}{
		{"MINE,B=2", false, []string{"MINE", "B=2"}},
		{"ALL,B=2", true, []string{"B=2"}},
		{"NONE", false, nil},
		{"CUDA_VISIBLE_DEVICES=", false, []string{"CUDA_VISIBLE_DEVICES="}},
	} {
		p, err := c.Prepare(t.Context(), Draft{Argv: []string{"true"}, Directives: export(test.list)})
		check(t, err)
		if p.ExportsAll != test.all || !slices.Equal(p.options.Env, test.env) {
			t.Errorf("--export %s: got all=%t, env=%q", test.list, p.ExportsAll, p.options.Env)
		}
	}
}

func TestExportErrorsNameWhatTheUserTyped(t *testing.T) {
	const (
		unset = ": UNSET is not set here; write UNSET=VALUE"
		comma = " (a comma separates variables, so a value with a comma needs --env)"
		cards = "--export: hecate sets CUDA_VISIBLE_DEVICES to the cards that it reserves for the job; " +
			"leave it out, and ask for cards with --gpus N"
	)
	for name, test := range map[string]struct {
		command, flag, variable, gpus, want string
	}{
		"flag":               {command: "true", flag: "UNSET", want: "--export" + unset},
		"directive":          {command: "job.sh", want: "job.sh: #SBATCH --export" + unset},
		"flag with a script": {command: "job.sh", flag: "UNSET", want: "--export" + unset},
		"variable":           {command: "job.sh", variable: "UNSET", want: "SBATCH_EXPORT" + unset},
		"comma":              {command: "true", flag: "L=a,UNSET", want: "--export" + unset + comma},
		"cards":              {command: "true", flag: "ALL,CUDA_VISIBLE_DEVICES=0", want: cards},
		"hidden cards":       {command: "true", flag: "CUDA_VISIBLE_DEVICES=", gpus: "1", want: cards},
	} {
		t.Run(name, func(t *testing.T) {
			c := newClient(t, &wire.Server{})
			check(t, os.WriteFile("job.sh", []byte("#!/bin/sh\n#SBATCH --export=UNSET\n"), 0o600))
			d := Draft{Argv: []string{test.command}, MayBeScript: true}
			if test.flag != "" {
				d.Directives = export(test.flag)
			}
			if test.variable != "" {
				t.Setenv("SBATCH_EXPORT", test.variable)
			}
			if test.gpus != "" {
				d.Flags = []route.Setting{{Key: "gpus", Value: test.gpus}}
			}
			_, err := c.Prepare(t.Context(), d)
			if err == nil || err.Error() != test.want || wire.AsError(err).Kind != wire.Invalid {
				t.Errorf("got %v, want the invalid request %q", err, test.want)
			}
		})
	}
}

func TestExportExplainsACommaBeforeAnInvalidName(t *testing.T) {
	c := newClient(t, &wire.Server{})
	_, err := c.Prepare(t.Context(), Draft{Argv: []string{"true"}, Directives: export("L=1,2")})
	if err == nil || !strings.HasPrefix(err.Error(), `--export: "2"`) || !strings.HasSuffix(err.Error(), "needs --env)") {
		t.Errorf("got %v", err)
	}
}
