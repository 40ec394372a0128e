package main

// The costs of one packet, from the packages' own Go benchmarks.

import (
	"context"
	"errors"
	"time"
)

// peerAdvertisement is what kinnay/LDN takes to decode one, as measured on a machine of the same kind.
const peerAdvertisement = 111 * time.Microsecond

// results is the output of some Go benchmarks, each run five times.
type results struct {
	text string
	// err says which were asked for and are not there.
	err error
}

func goBenchmarks(ctx context.Context, length string, packages ...string) (*results, error) {
	text, err := output(ctx, "go", append([]string{"test", "-p=1", "-run=^$", "-bench=.", "-count=5", "-benchtime=" + length}, packages...)...)
	return &results{text: text}, err
}

// of returns the median nanoseconds for each of a unit, such as "op".
func (r *results) of(benchmark, unit string) time.Duration {
	nanoseconds, err := median(r.text, `(?m)^Benchmark`+benchmark+`(?:-\d+)?\s.*?\s([\d.]+) ns/`+unit)
	r.err = errors.Join(r.err, err)
	return time.Duration(nanoseconds)
}

func (b *bench) radio(ctx context.Context) error {
	r, err := goBenchmarks(ctx, "500ms", "./ldn/air", "./ldn/frame")
	if err != nil {
		return err
	}
	speed, err := output(ctx, "openssl", "speed", "-seconds", "2", "-bytes", "1400", "-evp", "aes-128-ccm")
	if err != nil {
		return err
	}
	kilobytes, err := median(speed, `(?i)aes-128-ccm\s+([\d.]+)k`)
	if err != nil {
		return err
	}
	ccm := time.Duration(1400 / kilobytes * 1e6)
	for _, name := range []string{"Receive", "Send"} {
		b.compare(name+" 1400 bytes", r.of(name+"/1400", "op"), "OpenSSL's AES-CCM", ccm, 2.5)
		b.compare(name+" 60 bytes", r.of(name+"/60", "op"), "1400 bytes", r.of(name+"/1400", "op"), 0.5)
	}
	for _, protocol := range []string{"1", "3"} {
		b.compare("Decode an advertisement of protocol "+protocol, r.of("ParseAdvertisement/protocol"+protocol, "op"), "kinnay/LDN", peerAdvertisement, 1.0/20)
	}
	return r.err
}

func (b *bench) pia(ctx context.Context) error {
	r, err := goBenchmarks(ctx, "500ms", "./pia", "./pia/packet")
	if err != nil {
		return err
	}
	for _, goal := range []struct {
		benchmark, beside string
		most              float64
	}{
		{"Seal/v4", "GCM/seal", 2}, {"Seal/v11", "GCM/seal", 2}, {"Seal/v16", "GCM/seal", 2},
		{"Open/v4", "GCM/open", 2}, {"Open/v11", "GCM/open", 3}, {"Open/v16", "GCM/open", 3},
		{"Loopback/reliable", "Loopback/udp", 3},
	} {
		b.compare("Pia "+goal.benchmark, r.of(goal.benchmark, "op"), goal.beside, r.of(goal.beside, "op"), goal.most)
	}
	return r.err
}
