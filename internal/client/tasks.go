package client

import (
	"errors"
	"fmt"
	"io"
	"os"

	"hecate/internal/job/array"
)

// IsArray reports whether the job is an array. Tasks cannot tell, since --each - sets it only in Capture.
func (p *Prepared) IsArray() bool { return p.options.Array != "" || p.options.Each != "" }

// planTasks sets an array's tasks from --array or --each. A list on stdin can be read only once, so it is left to
// Capture.
func (p *Prepared) planTasks() (err error) {
	switch o := p.options; {
	case o.Each != "" && o.Array != "":
		return errors.New("--each and --array exclude each other")
	case o.Each == "" && o.Batch > 0:
		return errors.New("--batch needs --each")
	case o.Array != "":
		p.Tasks, p.Limit, err = array.Parse(o.Array)
	case o.Each != "" && o.Each != "-":
		p.addSource(o.Each)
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
