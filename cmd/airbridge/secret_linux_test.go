package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"airbridge/sunrise/rooms"
)

// redirected returns an app whose output goes to a file such as a shell makes.
func redirected(o *operator) (*app, *os.File) {
	file, err := os.OpenFile(o.write("out", ""), os.O_RDWR, 0)
	if err != nil || file.Chmod(0o644) != nil {
		o.Fatal(err)
	}
	o.Cleanup(func() { file.Close() })
	return &app{display: &display{stdout: file, stderr: io.Discard}}, file
}

func TestACredentialsFileIsItsOwnersAlone(t *testing.T) {
	a, file := redirected(newOperator(t))
	status := run(t.Context(), strings.Fields("sunrise user add ann"), a)
	if info, err := file.Stat(); status != 0 || err != nil || info.Size() == 0 || info.Mode() != 0o600 {
		t.Error(status, info, err)
	}
}

func TestAnInviteStaysOutOfTheJournal(t *testing.T) {
	a, file := redirected(newOperator(t))
	invite := rooms.Invite{Address: "example.org:1", Secret: rooms.NewSecret()}
	var info syscall.Stat_t
	if err := syscall.Stat(file.Name(), &info); err != nil {
		t.Fatal(err)
	}
	// The second is what a service's child inherits, with its output elsewhere.
	for _, stream := range []struct {
		inode   uint64
		printed string
	}{{info.Ino, ""}, {info.Ino + 1, invite.Reveal() + "\n"}} {
		t.Setenv("JOURNAL_STREAM", fmt.Sprintf("%d:%d", info.Dev, stream.inode))
		err := a.announce(invite)
		printed, _ := os.ReadFile(file.Name())
		if kept, _ := os.ReadFile(settingsPath("room/invite")); err != nil || string(printed) != stream.printed || string(kept) != invite.Reveal()+"\n" {
			t.Errorf("printed %q, kept %q: %v", printed, kept, err)
		}
	}
}

func TestSecretsInTheWrongPlaceAreNotRepeated(t *testing.T) {
	onMachine(t, func(m *machine) {
		for _, args := range []string{"decode sunrise://host/hunter2", "sunrise room list --credential-file hunter2"} {
			if r := m.start(strings.Fields(args)...).ends(exitFailure, "no such file"); r.said("hunter2") {
				t.Error(&r.stderr)
			}
		}
	})
}

func TestTheWaitForASecretCanBeInterrupted(t *testing.T) {
	onMachine(t, func(m *machine) {
		stdin, feed := io.Pipe()
		defer feed.Close()
		m.stdin = stdin
		m.start("sunrise", "room", "list", "--credential-file", "-").ends(0)
		if r := m.start("bridge", "air", "sunrise:-", "--title", "mk8d").ends(0); r.said("card:") {
			t.Error("a card was taken first")
		}
	})
}

func TestATerminalIsAskedBeforeAConsoleIsShownToStrangers(t *testing.T) {
	newOperator(t)
	terminal, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		t.Skip(err)
	}
	defer terminal.Close()
	a := &app{display: new(display), stdin: terminal}
	for far, want := range map[string]bool{"sunrise:-": true, "lanplay://host": true, "ryuldn": false} {
		ends, _ := bridgeEnds([]string{"air", far})
		if c, err := a.newBridgeChoice(&bridgeFlags{game: gameFlags{key: "mk8d"}}, ends, nil, nil); err != nil || (c.hosts != nil) != want {
			t.Errorf("%s: %v", far, err)
		}
	}
}
