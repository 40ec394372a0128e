//go:build !linux

package main

import "io"

func keepMemorySmall() {}

func isJournal(io.Writer) bool { return false }
