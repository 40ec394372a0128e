package main

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"airbridge/ldn/userfile"
	"airbridge/radio/pcap"
)

var errNothingToRecord = usagef("--write records the air; on a LAN use tcpdump, and \"airbridge decode\" reads that")

// createCapture opens a new capture file, or for "-" standard output, which then takes nothing else.
func (a *app) createCapture(path string) (io.Writer, func() error, error) {
	if path == "-" {
		if isTerminal(a.stdout) {
			return nil, nil, usagef("a capture is not for a terminal; pipe it to a program, or name a file")
		}
		return a.stdout, func() error { return nil }, nil
	}
	file, err := pcap.Create(path)
	if err != nil {
		return nil, nil, err
	}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		userfile.GiveToCaller(path)
	}
	return file, func() error {
		if err := file.Close(); err != nil {
			return fmt.Errorf("%w: %w", pcap.ErrWrite, err)
		}
		return nil
	}, nil
}

// recording writes what the cards hear to a file, if it has a path.
type recording struct {
	path string
	// essential says that the recording is the work, which ends if it fails. A game goes on without its recording.
	essential bool
	// recorder is set before any card listens.
	recorder *pcap.Recorder
}

func (r *recording) record(packet []byte) { r.recorder.Record(packet) }

// during runs work while the file is open. By its end, no card may listen any more.
func (r *recording) during(ctx context.Context, a *app, work func(context.Context) error) error {
	if r.path == "" {
		return work(ctx)
	}
	out, closeFile, err := a.createCapture(r.path)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	r.recorder, err = pcap.NewRecorder(out, func(err error) {
		if r.essential {
			stop(err)
		} else {
			a.note(fmt.Sprintf("warning: the recording has ended: %v", err))
		}
	})
	if err != nil {
		return cmp.Or(err, closeFile())
	}
	err = work(ctx)
	if _, _, dropped := r.recorder.Counts(); dropped > 0 && !r.essential {
		a.note(fmt.Sprintf("warning: %d frames are missing from the recording, as writing could not keep up", dropped))
	}
	return cmp.Or(r.recorder.Close(), closeFile(), err)
}
