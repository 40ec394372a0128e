package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os/exec"
)

// benchPia runs Pia's benchmarks, each beside its limit, and fails if one misses its goal.
func benchPia(ctx context.Context) error {
	results, err := output(exec.CommandContext(ctx, "go", "test", "-p=1", "-run=^$", "-bench=.", "-count=5", "-benchtime=500ms", "./pia", "./pia/packet"))
	if err != nil {
		return err
	}
	timeOf := func(benchmark string) (float64, error) {
		return median(results, `(?m)^Benchmark`+benchmark+`(?:-\d+)?\s+\d+\s+([\d.]+) ns/op`)
	}
	var missed []error
	for _, goal := range []struct {
		benchmark, beside string
		most              float64
	}{
		{"Seal/v4", "GCM/seal", 2}, {"Seal/v11", "GCM/seal", 2}, {"Seal/v16", "GCM/seal", 2},
		{"Open/v4", "GCM/open", 2}, {"Open/v11", "GCM/open", 3}, {"Open/v16", "GCM/open", 3},
		{"Loopback/reliable", "Loopback/udp", 3},
	} {
		ours, errOurs := timeOf(goal.benchmark)
		theirs, errTheirs := timeOf(goal.beside)
		if err := errors.Join(errOurs, errTheirs); err != nil {
			return err
		}
		log.Printf("Pia %-17s %6.0f ns, %.2f times %s (%.0f ns); the goal is %.0f", goal.benchmark, ours, ours/theirs, goal.beside, theirs, goal.most)
		if ours > goal.most*theirs {
			missed = append(missed, fmt.Errorf("%s of Pia misses its goal", goal.benchmark))
		}
	}
	return errors.Join(missed...)
}
