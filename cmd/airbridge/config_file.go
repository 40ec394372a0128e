package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/spf13/cobra"

	"airbridge/ldn/userfile"
)

// argumentsKey is the setting that holds a command's arguments.
const argumentsKey = "arguments"

// defaults has, for each command with a table in the file, the values of its settings as they would be typed.
type defaults map[*cobra.Command]map[string][]string

// readDefaults reads a file, and checks all of it against the commands, so that a mistake shows at once.
func readDefaults(r io.Reader, root *cobra.Command) (defaults, error) {
	text, err := userfile.Text(r)
	if err != nil {
		return nil, err
	}
	var table map[string]any
	err = toml.Unmarshal(text, &table)
	if decoding, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := decoding.Position()
		return nil, fmt.Errorf("line %d: %s; a setting is a line such as title = 'mk8d'", line, strings.TrimPrefix(decoding.Error(), "toml: "))
	} else if err != nil {
		return nil, err
	}
	d := defaults{}
	return d, d.add(root, table)
}

func (d defaults) add(command *cobra.Command, table map[string]any) error {
	d[command] = map[string][]string{}
	for _, key := range slices.Sorted(maps.Keys(table)) {
		name := strings.ReplaceAll(strings.ToLower(key), "_", "-")
		inner, isTable := table[key].(map[string]any)
		child := slices.IndexFunc(command.Commands(), func(c *cobra.Command) bool { return c.Name() == name })
		var err error
		switch {
		case isTable && child < 0:
			err = fmt.Errorf("there is no command \"%s %s\"", command.CommandPath(), key)
		case isTable && d[command.Commands()[child]] != nil, !isTable && d[command][name] != nil:
			err = fmt.Errorf("%s stands twice", name)
		case isTable:
			err = d.add(command.Commands()[child], inner)
		case name == "config" || name == "help" || name == "version":
			err = fmt.Errorf("--%s can only be typed", name)
		case !hasFlag(command, name) && (name != argumentsKey || !command.HasParent()):
			err = fmt.Errorf("%q has no flag --%s", command.CommandPath(), name)
		default:
			d[command][name], err = asTyped(name, table[key])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// hasFlag reports whether a command, or one under it, takes a flag.
func hasFlag(command *cobra.Command, name string) bool {
	return command.Flag(name) != nil || slices.ContainsFunc(command.Commands(), func(c *cobra.Command) bool { return hasFlag(c, name) })
}

// asTyped returns a value as the words for a flag, which is repeated for a list.
func asTyped(name string, value any) ([]string, error) {
	list, isList := value.([]any)
	if !isList {
		list = []any{value}
	}
	words := make([]string, len(list))
	for i, item := range list {
		switch item := item.(type) {
		case string:
			words[i] = item
		case bool:
			words[i] = strconv.FormatBool(item)
		case int64:
			words[i] = strconv.FormatInt(item, 10)
		default:
			return nil, fmt.Errorf("%s must be text in quotes, a whole number, true or false, or a list of those", name)
		}
	}
	return words, nil
}
