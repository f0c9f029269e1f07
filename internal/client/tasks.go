package client

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hecate/internal/client/fileplan"
	"hecate/internal/job/array"
	"hecate/internal/render/text"
)

// IsArray reports whether the job is an array. Tasks cannot tell, since --each - sets it only in Capture.
func (p *Prepared) IsArray() bool {
	return p.options.Array != "" || p.options.Each != "" || p.options.Grid != nil
}

// planTasks sets an array's tasks from --array, --each or --grid. A list on stdin can be read only once, so it is left to
// Capture.
func (p *Prepared) planTasks() (err error) {
	switch o := p.options; {
	case o.Each != "" && o.Array != "":
		return errors.New("--each and --array exclude each other")
	case o.Each == "" && o.Batch > 0:
		return errors.New("--batch needs --each")
	case o.Grid != nil && (o.Each != "" || o.Array != ""):
		return errors.New("--grid makes its own tasks, so it cannot be used with --array or --each")
	case o.Grid != nil:
		err = p.readGrid()
	case o.TaskDirs && !p.IsArray() && hasSetting(p.Flags, "task_dirs"):
		return errors.New("--task-dirs needs an array: --array, --each or --grid")
	case o.Array != "":
		p.Tasks, p.Limit, err = array.Parse(o.Array)
	case o.Each != "" && o.Each != "-":
		fileplan.AddSource(&p.Files, o.Each)
		err = p.readList(io.Discard)
	}
	return err
}

// readList writes the cleaned --each list to w, and sets the tasks from its number of lines.
func (p *Prepared) readList(w io.Writer) error {
	list := os.Stdin
	if p.options.Each != "-" {
		file, err := os.Open(p.options.Each)
		if err != nil {
			return fmt.Errorf("--each: %w", err)
		}
		defer file.Close()
		list = file
	}
	lines, err := array.CleanList(w, list)
	if err != nil {
		return fmt.Errorf("--each: %s: %w", list.Name(), err)
	}
	p.Batch = max(1, p.options.Batch)
	tasks := (lines + int64(p.Batch) - 1) / int64(p.Batch)
	if tasks == 0 || tasks > array.MaxTasks {
		return fmt.Errorf("--each: %s makes %d tasks; an array has from 1 to %d", list.Name(), tasks, array.MaxTasks)
	}
	p.Tasks = array.Range(1, tasks)
	return nil
}

// readGrid makes a task of each combination of the --grid options.
func (p *Prepared) readGrid() error {
	var parts []array.Grid
	for _, axis := range p.options.Grid {
		part, err := p.readAxis(axis)
		if err != nil {
			return fmt.Errorf("--grid %s: %w", text.Clip(axis, 60), err)
		}
		parts = append(parts, part)
	}
	grid, err := array.Product(parts...)
	if err != nil {
		return fmt.Errorf("--grid: %w", err)
	}
	command := strings.Join(slices.Concat(p.Argv, p.options.Env, p.options.Out, []string{p.options.Setup}), " ")
	if unused := grid.SpellAs(command); len(unused) > 0 && p.Script == nil && !strings.Contains(command, "HECATE_PARAM_") {
		variable, _, _ := strings.Cut(array.Params{{Name: unused[0]}}.Variables()[0], "=")
		p.noticef("the command has no {%s}, so its tasks get that value only as $%s", unused[0], variable)
	}
	p.hintAtPlaceholders(command, grid.Names)
	p.Grid, p.Tasks = &grid, array.Range(1, int64(len(grid.Rows)))
	return nil
}

var placeholder = text.NewPattern(`\$?\{[\w-]+\}`)

// hintAtPlaceholders warns of a word in braces that is almost the name of a parameter.
func (p *Prepared) hintAtPlaceholders(command string, names []string) {
	for _, found := range placeholder().FindAllString(command, -1) {
		word := strings.Trim(found, "{}")
		if nearest, near := text.Nearest(word, names); near && found[0] != '$' && !slices.Contains(names, word) {
			p.noticef("%s is not a parameter, and is left as it is; did you mean {%s}?", found, nearest)
		}
	}
}

// readAxis reads one --grid. It names a file unless it has an equals sign, which a file's name may have too.
func (p *Prepared) readAxis(axis string) (array.Grid, error) {
	file, err := os.Open(axis)
	if strings.Contains(axis, "=") && (err != nil || !strings.EqualFold(filepath.Ext(axis), ".csv")) {
		_ = file.Close()
		return array.ParseAxis(axis)
	}
	if err != nil {
		return array.Grid{}, fmt.Errorf("%w; give NAME=VALUE,VALUE or a CSV file", errors.Unwrap(err))
	}
	defer file.Close()
	fileplan.AddSource(&p.Files, axis)
	return array.ReadGrid(file)
}

// planTaskDirs decides whether each task gets a directory, which is possible only where hecate makes the directories.
func (p *Prepared) planTaskDirs() error {
	switch site := p.Files.Site.Path; {
	case site == "":
		p.TaskDirs = p.IsArray() && (p.options.TaskDirs || p.Grid != nil)
	case p.options.TaskDirs && p.IsArray():
		return fmt.Errorf("--task-dirs cannot be used when all tasks run in %s; add --workdir copy", site)
	case p.Grid != nil:
		p.noticef("all tasks run in %s, and see each other's files; --workdir copy gives each its own directory", site)
	}
	return nil
}
