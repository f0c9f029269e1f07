// Package describe turns nodes, jobs, findings and statistics into text, for both the command line and the console.
// The text that it returns is safe to print on a terminal.
package describe

import (
	"hecate/internal/render/text"
	"hecate/profile"
)

// Row is a label and its value.
type Row struct {
	Label, Value string
	// Source says where the value came from, if it is a figure of a profile.
	Source profile.Source
	// Note is extra detail, to show if there is room.
	Note string
}

// Rows is a list of rows. Its methods remove control characters, and skip a row with an empty value.
type Rows []Row

// Add adds a row with no source or note.
func (r *Rows) Add(label, value string) { r.add(Row{Label: label, Value: value}) }

func (r *Rows) add(row Row) {
	if row.Value != "" {
		row.Value, row.Note = text.Clean(row.Value), text.Clean(row.Note)
		*r = append(*r, row)
	}
}
