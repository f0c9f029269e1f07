package array

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"hecate/internal/render/text"
)

// ReadGrid reads a grid from a CSV file whose first row names the parameters. Its cells may be separated by commas,
// semicolons or tabs. Blank rows, empty last columns and the spaces around a cell are ignored.
func ReadGrid(from io.Reader) (Grid, error) {
	data, err := io.ReadAll(io.LimitReader(from, MaxGridSize+1))
	if err == nil && len(data) > MaxGridSize {
		err = errors.New("it is over the limit of 4 MB")
	}
	if err == nil {
		data, err = text.Decode(data)
	}
	if err != nil {
		return Grid{}, err
	}
	if !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return Grid{}, errors.New(`it is not UTF-8 text; save it as "CSV UTF-8"`)
	}
	return readRows(newCSVReader(string(data)))
}

// newCSVReader takes the separator from a first line such as "sep=;", or else from the header.
func newCSVReader(content string) *csv.Reader {
	header, rest, _ := strings.Cut(strings.TrimLeft(content, " \n"), "\n")
	separator := ','
	if named, ok := strings.CutPrefix(strings.ToLower(header), "sep="); ok && len(named) == 1 {
		separator, content = rune(named[0]), "\n"+rest // the blank line keeps the lines' numbers
	} else {
		var unquoted strings.Builder
		for i, part := range strings.Split(header, `"`) {
			if i%2 == 0 {
				unquoted.WriteString(part)
			}
		}
		if i := strings.IndexAny(unquoted.String(), "\t;"); i >= 0 { // a name is less likely to hold these than a comma
			separator = rune(unquoted.String()[i])
		}
	}
	reader := csv.NewReader(strings.NewReader(content))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	return reader
}

func readRows(reader *csv.Reader) (g Grid, _ error) {
	skip := 0
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return Grid{}, err
		}
		if g.Names == nil { // pandas writes its index as a first column with no name
			skip = 0
			if len(cells) > 1 && cells[0] == "" {
				skip = 1
			}
		}
		if err := g.addRow(cells[skip:]); err != nil {
			line, _ := reader.FieldPos(0)
			return Grid{}, fmt.Errorf("line %d: %w", line, err)
		}
	}
	if len(g.Rows) == 0 {
		return Grid{}, errors.New("it has no tasks; give a row of names, and then a row for each task")
	}
	return g, nil
}

// addRow takes the header, or a task.
func (g *Grid) addRow(cells []string) error {
	used := 0
	for i := range cells {
		if cells[i] = strings.TrimSpace(cells[i]); cells[i] != "" {
			used = i + 1
		}
	}
	switch {
	case used == 0:
		return nil
	case g.Names == nil:
		g.Names = cells[:used]
		return checkNames(g.Names)
	case used > len(g.Names) || len(cells) < len(g.Names):
		return fmt.Errorf("it has %s, but the header has %d", text.Count(used, "value"), len(g.Names))
	case len(g.Rows) == MaxApart:
		return errTooManyTasks
	}
	g.Rows = append(g.Rows, cells[:len(g.Names)])
	return nil
}
