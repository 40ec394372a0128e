//go:build !linux

package main

func keepMemorySmall() {}
