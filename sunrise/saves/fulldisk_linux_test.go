package saves_test

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"testing/synctest"

	"airbridge/sunrise/internal/fixture"
	"airbridge/sunrise/store"
	"airbridge/sunrise/ws"
)

// TestAFullDiskRefusesTheAction fills a small file system, which only a child process can see.
func TestAFullDiskRefusesTheAction(t *testing.T) {
	folder := os.Getenv(childFolder)
	if folder == "" {
		command := child(t, t.TempDir())
		command.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		if output, err := command.CombinedOutput(); command.Process == nil {
			fixture.Lacks(t, "user namespaces: "+err.Error())
		} else if err != nil {
			t.Fatalf("%v:\n%s", err, output)
		}
		return
	}
	fixture.Check(t, syscall.Mount("tmpfs", folder, "tmpfs", 0, "size=1m"))
	synctest.Test(t, func(t *testing.T) {
		model, filler, size := fixture.New(t), filepath.Join(folder, "filler"), int64(0)
		l := newLab(t, store.Dir(folder), model)
		p, other := l.dial("", allFamilies...).does(&ws.Pick{Character: fixture.Hunter}), l.dial("", allFamilies...)
		p.take()
		other.take()
		if err := os.WriteFile(filler, make([]byte, 1<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatal(err)
		} else if info, err := os.Stat(filler); err == nil {
			size = info.Size()
		}
		// Room comes back a page at a time, so that the write fails at each of its steps.
		buy, refusals := &ws.Acquire{Collectible: 0}, 0
		for ; p.call(buy).Code == ws.Refused; refusals++ {
			p.gets("")
			other.gets("")
			l.dial("", allFamilies...).leave()
			size -= int64(os.Getpagesize())
			fixture.Check(t, os.Truncate(filler, size))
		}
		if p.gets("4.2 item character account"); refusals == 0 {
			t.Error("the disk was never full")
		}
		l.logged("disk is full")
		model.Picked = true
		model, _, _ = model.Apply(buy)
		sameState(t, model.State, stored(t, l.config.Dir, store.Local))
	})
}
