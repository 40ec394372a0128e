package main

import (
	"context"
	_ "embed" // for the scripts
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

var (
	//go:embed initramfs.sh
	initramfsScript string
	//go:embed init.sh
	initScript string
)

// guestPatience bounds one boot, with all its tests.
const guestPatience = 30 * time.Minute

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// plan is what a guest runs, and on what. It is always emulated, so that every machine runs the same thing.
type plan struct {
	testFlags []string
	// benchmark asks for the guest in which the peer was timed, with two processors. Tests get one, because
	// QEMU 7.2 can run stale code when a kernel patches itself on two, and the guest then panics.
	benchmark bool
	// ownClock has the guest's time pass by its instructions, one in 4 ns, and skips its waits. It then keeps
	// its deadlines however slow or busy the host is.
	ownClock bool
}

// boot runs the scenario tests in a guest, which has no network but its simulated radios. They write to out.
func boot(ctx context.Context, i image, p plan, bin, out string, console io.Writer) error {
	pack := exec.CommandContext(ctx, "bash", "-c", initramfsScript, "initramfs.sh", i.root, i.version)
	pack.Stdin = strings.NewReader(initScript)
	initramfs, err := output(pack)
	if err != nil {
		return err
	}
	daemons, err := fetchDaemons(ctx)
	if err != nil {
		return err
	}
	words := []string{"env", "PATH=/run/bin:/usr/sbin:/usr/bin:/sbin:/bin", "TMPDIR=/run", quote("AIRBRIDGE_DAEMONS=" + daemons)}
	for _, name := range []string{"AIRBRIDGE_VECTORS", "AIRBRIDGE_REQUIRE_VECTORS"} {
		words = append(words, quote(name+"="+os.Getenv(name)))
	}
	words = append(words, "scenario", "-test.v", "-test.timeout=29m")
	for _, flag := range p.testFlags {
		words = append(words, quote(flag))
	}
	command := fmt.Sprintf("cp -r %s /run/bin && cd /run/work && %s && : >passed\n", quote(bin), strings.Join(words, " "))
	if err := errors.Join(
		os.WriteFile(filepath.Join(out, "initramfs"), []byte(initramfs), 0o644),
		os.WriteFile(filepath.Join(out, "command"), []byte(command), 0o644),
	); err != nil {
		return err
	}

	processors, options, patience := "1", " mitigations=off", guestPatience
	if p.benchmark {
		processors, options = "2", ""
	}
	if p.ownClock { // Each timer costs QEMU dearly, so they go by the tick.
		options += " highres=off tsc=reliable init_on_alloc=0"
		patience *= 4
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	qemu := exec.CommandContext(ctx, "qemu-system-x86_64",
		"-accel", "tcg", "-cpu", "max", "-smp", processors, "-m", "1536",
		"-display", "none", "-monitor", "none", "-serial", "stdio", "-no-reboot", "-nic", "none",
		"-kernel", filepath.Join(i.root, "boot", "vmlinuz-"+i.version), "-initrd", filepath.Join(out, "initramfs"),
		"-append", "console=ttyS0 quiet panic=-1"+options,
		"-virtfs", "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap",
		"-virtfs", "local,path="+out+",mount_tag=work,security_model=none")
	if p.ownClock {
		qemu.Args = append(qemu.Args, "-cpu", "Westmere", "-icount", "shift=2,sleep=off")
	}
	qemu.Stdout, qemu.Stderr = console, console
	if err := qemu.Run(); err != nil {
		return fmt.Errorf("qemu: %w", err)
	}
	if _, err := os.Stat(filepath.Join(out, "passed")); err != nil {
		return errors.New("a scenario failed")
	}
	return nil
}
