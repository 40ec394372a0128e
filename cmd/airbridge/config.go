package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"airbridge/ldn/userfile"
)

var errDefaults = errors.New("bad defaults file")

// exclusiveWith is the annotation in which cobra lists the flags that exclude each other.
const exclusiveWith = "cobra_annotation_mutually_exclusive"

// settingsPath names a file or folder among the user's settings.
func settingsPath(name string) string {
	_, config := userfile.Dirs()
	return filepath.Join(config, "airbridge", name)
}

// useDefaults has every command take the flags and arguments that it was not given from the defaults file.
func (a *app) useDefaults(root *cobra.Command) {
	path := root.PersistentFlags().String("config", "", "take defaults from this TOML `FILE` (default ~/.config/airbridge/config.toml); '' for none")
	eachCommand(root, func(command *cobra.Command) {
		check, work := command.Args, command.RunE
		if work == nil {
			return
		}
		var completed []string
		// Cobra checks the arguments after it has read the flags, and before it checks those.
		command.Args = func(command *cobra.Command, args []string) (err error) {
			if completed, err = a.applyDefaults(command, args, *path); err != nil || check == nil {
				return err
			}
			return check(command, completed)
		}
		command.RunE = func(command *cobra.Command, _ []string) error { return work(command, completed) }
	})
}

// applyDefaults sets a command's flags, and returns its arguments.
func (a *app) applyDefaults(command *cobra.Command, args []string, path string) ([]string, error) {
	home, config := userfile.Dirs()
	named := command.Flags().Changed("config")
	if !named && config != "" {
		path = settingsPath("config.toml")
	}
	if path == "" {
		return args, nil
	}
	file, err := os.Open(path)
	if !named && errors.Is(err, os.ErrNotExist) {
		return args, nil
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", errDefaults, err)
	}
	defer file.Close()
	all, err := readDefaults(file, command.Root())
	var used []string
	if err == nil {
		args, used, err = all.apply(command, args, home)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %s: %w", errDefaults, path, err)
	}
	if used != nil {
		a.note(fmt.Sprintf("defaults: %s, from %s", strings.Join(used, ", "), path))
	}
	return args, nil
}

// apply returns the arguments, and the names of the settings that were used. The nearest table wins.
func (d defaults) apply(command *cobra.Command, args []string, home string) (_, used []string, err error) {
	flags := command.Flags()
	if stored := d[command][argumentsKey]; len(args) == 0 && stored != nil {
		args, used = stored, []string{argumentsKey}
	}
	for level := command; level != nil; level = level.Parent() {
		// Two in one table that exclude each other are both set, for cobra to refuse.
		open := slices.DeleteFunc(slices.Sorted(maps.Keys(d[level])), func(name string) bool { return len(d[level][name]) == 0 || !isOpen(flags, name) })
		for _, name := range open {
			flag := flags.Lookup(name)
			if repeats := strings.HasSuffix(flag.Value.Type(), "Slice") || strings.Contains(flag.Usage, "may be repeated"); len(d[level][name]) > 1 && !repeats {
				return nil, nil, fmt.Errorf("%s takes one value, not a list", name)
			}
			for _, value := range d[level][name] {
				if rest, ok := strings.CutPrefix(value, "~/"); ok && takesPath(flag) {
					value = filepath.Join(cmp.Or(home, "~"), rest)
				}
				// The library's error would repeat the value, which may be a secret.
				if flags.Set(name, value) != nil {
					kind, _ := pflag.UnquoteUsage(flag)
					return nil, nil, fmt.Errorf("%s is not a %s that \"%s --%s\" takes", name, cmp.Or(kind, "truth value"), command.CommandPath(), name)
				}
			}
		}
		used = append(used, open...)
	}
	return args, used, nil
}

// isOpen reports whether there is such a flag, and neither it nor one that excludes it has been set.
func isOpen(flags *pflag.FlagSet, name string) bool {
	flag := flags.Lookup(name)
	return flag != nil && !flag.Changed && !slices.ContainsFunc(strings.Fields(strings.Join(flag.Annotations[exclusiveWith], " ")), flags.Changed)
}

func takesPath(flag *pflag.Flag) bool {
	kind, _ := pflag.UnquoteUsage(flag)
	return kind == "FILE" || kind == "FOLDER"
}
