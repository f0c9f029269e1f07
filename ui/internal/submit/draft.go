package submit

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"hecate/internal/client"
	"hecate/route"
)

// draft returns the job that the fields describe.
func (f *Form) draft() (client.Draft, error) {
	var settings []route.Setting
	for _, key := range tabOrder {
		value := strings.TrimSpace(f.value(key))
		switch {
		case value == "" || key == commandField || key == typeField:
		case key == flagsField:
			flags, err := parseFlags(value)
			if err != nil {
				return client.Draft{}, err
			}
			settings = append(settings, flags...)
		case key == "needs":
			settings = append(settings, route.Setting{Key: key, Value: strings.Trim(value, ", ")})
		default:
			settings = append(settings, route.Setting{Key: key, Value: value})
		}
	}
	if slices.Contains(settings, route.Setting{Key: "each", Value: "-"}) {
		return client.Draft{}, errors.New("--each: the console has no input to read; name a file")
	}
	argv := []string{f.value(commandField)}
	return client.Draft{Type: f.value(typeField), Flags: settings, Argv: argv, MayBeScript: true}, nil
}

// parseFlags parses job flags, which are quoted as in a shell.
func parseFlags(line string) (settings []route.Setting, err error) {
	words, err := shellquote.Split(line)
	if err != nil {
		return nil, fmt.Errorf("flags: %s", strings.ToLower(err.Error()))
	}
	for i := 0; i < len(words); i++ {
		flag, isFlag := strings.CutPrefix(words[i], "--")
		if !isFlag {
			return nil, fmt.Errorf("flags: %q is not a flag", words[i])
		}
		name, value, hasValue := strings.Cut(flag, "=")
		key := route.Key(strings.ReplaceAll(name, "-", "_"))
		option, known := findOption(key)
		switch {
		case !known && key != typeField:
			return nil, fmt.Errorf("flags: --%s is not a job flag", name)
		case hasValue:
		case known && option.Value == "": // a boolean flag
			value = "true"
		case i+1 < len(words):
			i++
			value = words[i]
		}
		settings = append(settings, route.Setting{Key: key, Value: value})
	}
	return settings, nil
}

func findOption(key route.Key) (route.Option, bool) {
	for _, option := range route.AllOptions() {
		if option.Key == key {
			return option, true
		}
	}
	return route.Option{}, false
}
