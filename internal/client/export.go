package client

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"hecate/internal/slurm/sbatch"
	"hecate/route"
)

func isExport(d sbatch.Directive) bool { return d.Name == "export" }

// readExport applies --export, and checks the variables that it lists. They reach the coordinator as env settings,
// so its own errors would name --env, which the user did not type.
func (p *Prepared) readExport(d Draft) error {
	var variables []string
	for _, directive := range d.Directives {
		if isExport(directive) {
			all, listed := sbatch.ParseExport(directive.Value)
			p.ExportsAll = all
			variables = append(variables, listed...)
		}
	}
	if p.script != nil { // sbatch.Parse has already turned the variables into settings
		return p.checkExported(p.scriptExportOrigin(d), exportedBy(p.script))
	}
	if err := p.checkExported("--export", variables); err != nil {
		return err
	}
	for _, variable := range variables {
		p.Flags = append(slices.Clip(p.Flags), route.Setting{Key: "env", Value: variable})
	}
	return nil
}

// scriptExportOrigin names the source of a script's --export. A flag overrides the variable, and the variable
// overrides the script's directive.
func (p *Prepared) scriptExportOrigin(d Draft) string {
	if slices.ContainsFunc(d.Directives, isExport) {
		return "--export"
	}
	if _, set := p.Env.Lookup("SBATCH_EXPORT"); set {
		return "SBATCH_EXPORT"
	}
	return d.Argv[0] + ": #SBATCH --export"
}

func exportedBy(script *sbatch.Script) (variables []string) {
	for _, setting := range script.Settings {
		if setting.Key == "env" {
			variables = append(variables, setting.Value)
		}
	}
	return variables
}

// checkExported checks a list of NAME and NAME=VALUE entries. Errors begin with origin.
func (p *Prepared) checkExported(origin string, variables []string) error {
	afterValue := false
	for _, variable := range variables {
		if name, _, _ := strings.Cut(variable, "="); p.choosesCards(variable) {
			return fmt.Errorf("%s: hecate sets %s to the cards that it reserves for the job; "+
				"leave it out, and ask for cards with --gpus N", origin, name)
		}
		err := p.checkVariable(variable)
		if err != nil && afterValue { // it may be the rest of that value, as in L=a,b
			return fmt.Errorf("%s: %w (a comma separates variables, so a value with a comma needs --env)", origin, err)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", origin, err)
		}
		afterValue = strings.Contains(variable, "=")
	}
	return nil
}

// choosesCards reports whether a variable would override the cards that hecate reserves for the job.
func (p *Prepared) choosesCards(variable string) bool {
	options, _ := route.Options{}.With(p.Flags...) // the coordinator reports a bad flag
	options.Env = []string{variable}
	return options.CheckCardVariables() != nil
}

func (p *Prepared) checkVariable(variable string) error {
	if _, err := (route.Options{}).With(route.Setting{Key: "env", Value: variable}); err != nil {
		return errors.Unwrap(err) // without the flag's name
	}
	if _, set := p.Env.Lookup(variable); !set && !strings.Contains(variable, "=") {
		return fmt.Errorf("%s is not set here; write %[1]s=VALUE", variable)
	}
	return nil
}
