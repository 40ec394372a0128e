package main

import (
	"cmp"
	"runtime/debug"
)

// commit is set by the packager, for builds in which Go records none, such as those in a linked work tree.
var commit string

// version returns the module's version and the commit, which Go records when it builds in a checkout.
func version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "unknown"
	}
	recorded := ""
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			recorded = setting.Value
		}
	}
	return info.Main.Version + ", commit " + cmp.Or(commit, recorded, "unknown")
}
