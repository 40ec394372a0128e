package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
)

// peerAdvertisement is what kinnay/LDN takes to decode one, in nanoseconds, as measured on a machine of the same kind.
const peerAdvertisement = 111_000

// benchOnHost runs the benchmarks that need no radio, each beside its limit or peer, and fails if one misses its goal.
func benchOnHost(ctx context.Context) error {
	results, err := output(exec.CommandContext(ctx, "go", "test", "-run=^$", "-bench=.", "-count=5", "-benchtime=500ms", "./ldn/air", "./ldn/frame"))
	if err != nil {
		return err
	}
	ccm, err := opensslCCM(ctx)
	if err != nil {
		return err
	}
	var missed []error
	for _, goal := range []struct {
		benchmark, beside string
		theirs, most      float64
	}{
		{"Receive/1400", "OpenSSL's AES-CCM", ccm, 2.5},
		{"Send/1400", "OpenSSL's AES-CCM", ccm, 2.5},
		{"ParseAdvertisement/protocol1", "kinnay/LDN", peerAdvertisement, 1.0 / 20},
		{"ParseAdvertisement/protocol3", "kinnay/LDN", peerAdvertisement, 1.0 / 20},
	} {
		ours, err := median(results, `(?m)^Benchmark`+goal.benchmark+`\S*\s+\d+\s+([\d.]+) ns/op`)
		if err != nil {
			return err
		}
		log.Printf("%-29s %6.0f ns, %.3f times %s (%.0f ns); the goal is %.2f", goal.benchmark, ours, ours/goal.theirs, goal.beside, goal.theirs, goal.most)
		if ours > goal.most*goal.theirs {
			missed = append(missed, fmt.Errorf("%s misses its goal", goal.benchmark))
		}
	}
	return errors.Join(missed...)
}

// opensslCCM returns the nanoseconds that OpenSSL takes for 1400 bytes.
func opensslCCM(ctx context.Context) (float64, error) {
	speed, err := output(exec.CommandContext(ctx, "openssl", "speed", "-seconds", "2", "-bytes", "1400", "-evp", "aes-128-ccm"))
	if err != nil {
		return 0, err
	}
	kilobytes, err := median(speed, `(?i)aes-128-ccm\s+([\d.]+)k`)
	return 1400 / kilobytes * 1e6, err
}

// median returns the middle one of the numbers that a pattern's group finds.
func median(text, pattern string) (float64, error) {
	var values []float64
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		value, err := strconv.ParseFloat(match[1], 64)
		if err != nil {
			return 0, err
		}
		values = append(values, value)
	}
	if len(values) == 0 {
		return 0, fmt.Errorf("no %s in:\n%s", pattern, text)
	}
	slices.Sort(values)
	return values[len(values)/2], nil
}
