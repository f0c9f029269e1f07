package fileplan

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"hecate/internal/files/blob"
	"hecate/internal/files/dataset"
	"hecate/internal/job/jobspec"
	"hecate/internal/render/text"
	"hecate/route"
)

// planData lists the files of each --data, and takes them out of the tree.
func (p *Plan) planData() error {
	for _, given := range p.Options.Data {
		set, entries, err := p.findData(given)
		if err != nil {
			return fmt.Errorf("--data %s: %w", given, err)
		}
		if slices.ContainsFunc(p.Files.Data, func(other dataset.Set) bool { return other == set }) {
			continue
		}
		if i := slices.IndexFunc(p.Files.Data, func(other dataset.Set) bool { return overlap(other.At, set.At) }); i >= 0 {
			return fmt.Errorf("--data %s and --data %s would take the same place in the job's directory",
				p.Files.Data[i].Name, given)
		}
		if set.At != "" {
			p.tree.Drop(set.At)
		}
		p.Files.Data, p.dataFiles = append(p.Files.Data, set), append(p.dataFiles, entries)
	}
	return nil
}

// overlap reports whether one of two paths in a tree is the other, or is inside it.
func overlap(a, b string) bool {
	return a != "" && b != "" && (strings.HasPrefix(a+"/", b+"/") || strings.HasPrefix(b+"/", a+"/"))
}

// findData returns the dataset that a value of --data names, and its files if it lies on this machine.
func (p *Plan) findData(given string) (set dataset.Set, entries []blob.Entry, err error) {
	if name := strings.ToLower(given); slices.Contains(p.DataNames, name) {
		set = dataset.Set{Name: name, At: filepath.Join(p.Files.Start, given)}
	} else {
		path, inside := p.treePath(given)
		source := filepath.Join(p.Files.Root, path)
		if path == "." || overlap(path, p.Files.Start) && len(path) <= len(p.Files.Start) {
			return set, nil, errors.New("the job starts in there; name a file or a directory beside its code")
		}
		if p.inheritsInto(source) {
			return set, nil, errors.New("a job that this one comes after writes there, and the data would be the version " +
				"from before that; leave out --data, since --after brings those results")
		}
		set = dataset.Set{Name: filepath.Base(source), At: path, Source: source, Machine: filepath.Base(p.Home.Machine)}
		if !inside {
			set.At = filepath.Join(p.Files.Start, set.Name)
		}
		entries, err = p.scanData(&set, inside)
	}
	if p.Files.Site.Path != "" {
		set.At = ""
	}
	return set, entries, err
}

// inheritsInto reports whether a parent's --out names a path, or something inside it.
func (p *Plan) inheritsInto(source string) bool {
	return slices.ContainsFunc(p.Inherited, func(pattern string) bool {
		return strings.HasPrefix(pattern+"/", jobspec.EscapeGlob(source)+"/")
	})
}

func (p *Plan) scanData(set *dataset.Set, inTree bool) ([]blob.Entry, error) {
	check := func(path string) error {
		if AddSource(p.Files, path); p.private().overlaps(path) && !p.withinState(path) {
			return errors.New("it overlaps ~/.ssh or hecate's own state, which are never sent as data")
		}
		return nil
	}
	if !blob.Lstat(set.Source).Found() {
		if len(p.DataNames) == 0 || strings.Contains(set.Name, ".") {
			return nil, errors.New("there is no such file or directory, and no node declares data of that name")
		}
		return nil, fmt.Errorf("there is no such file or directory; the table declares %s", text.List(p.DataNames, 6))
	}
	if !inTree && p.tree.Holds(set.At) {
		p.noticef("--data %s arrives as %s, and replaces another file of that name", set.Source, text.Quote(set.Name))
	}
	if err := check(set.Source); err != nil {
		return nil, err
	}
	return set.Scan(check)
}

// withinState reports whether a path is inside hecate's state, as the files and datasets of a running job are.
func (p *Plan) withinState(path string) bool {
	machine, _ := filepath.EvalSymlinks(p.Home.Machine)
	relative, inside := resolveWithin(machine, path)
	return inside && strings.Contains(relative, "/")
}

// storeData adds the manifests of the job's datasets to batch.
func (p *Plan) storeData(batch *blob.Batch) (err error) {
	for i := 0; i < len(p.Files.Data) && err == nil; i++ {
		if !p.Files.Data[i].Declared() {
			p.Files.Data[i].Tree, err = batch.AddManifest(p.dataFiles[i])
		}
	}
	return err
}

// findSensitiveData returns the path of a sensitive file in a dataset, or "".
func (p *Plan) findSensitiveData(table *route.Table) string {
	for i, set := range p.Files.Data {
		resolved := set
		resolved.Source, _ = filepath.EvalSymlinks(set.Source)
		for _, entry := range p.dataFiles[i] {
			if table.Protects(set.PathOf(entry)) || resolved != set && table.Protects(resolved.PathOf(entry)) {
				return set.PathOf(entry)
			}
		}
	}
	return ""
}
