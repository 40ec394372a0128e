// Lab boots Debian kernels with mac80211_hwsim under QEMU, and runs the tests of package scenario in them.
// hwtest/run starts it from the project's root.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// scenarios gives the tests that each name runs.
var scenarios = map[string]string{
	"join":          "TestJoin|TestStrategiesTogether",
	"host":          "TestHost|TestStrategiesTogether",
	"three-players": "TestThreePlayers",
	"scan":          "TestScan.*",
	"5ghz":          "TestFiveGHz",
	"failures":      "TestFailures",
	"card":          "TestCard.*",
	"capture":       "TestCapture.*",
	"rooms":         "TestRooms.*",
	"emulator":      "TestEmulator.*",
	"console":       "TestConsole.*",
	"pia":           "TestPia.*",

	"shared-machine": "TestMachine.*",
	"hwcheck":        "TestHardware.*",
	"lan-mode":       "TestLANMode.*",
}

// benchOutside runs the benchmarks that need no radio, in a network namespace. That of the radio goes on in the guests.
func benchOutside(ctx context.Context, work string, names []string) error {
	const script = `go mod download; CGO_ENABLED=0 go build -o "$0/bin/" ./hwtest/cmd/bench
		exec unshare --map-root-user --net sh -ec 'ip link set lo up; exec "$0/bin/bench" "$0" "$@"' "$0" "$@"`
	command := exec.CommandContext(ctx, "sh", append([]string{"-ec", script, work}, names...)...)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	return command.Run()
}

var (
	faultTime = flag.Duration("faults", 10*time.Minute, "for faults: the length of the game, up to 15m")
	faultSeed = flag.Uint64("fault-seed", 1, "for faults: the seed of the comings, goings and kills")
)

func main() {
	log.SetFlags(0)
	only := flag.String("kernel", "", "run on this kernel only: 6.1 or 6.12")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *only, flag.Args())
	stop()
	if err != nil {
		log.Fatal("hwtest: ", err)
	}
}

// planFor returns the plan for some scenarios. With none it is a selection from all.
func planFor(names []string) (plan, error) {
	switch {
	case len(names) == 0:
		return plan{testFlags: []string{"-test.short"}}, nil
	case slices.Equal(names, []string{"all"}):
		return plan{}, nil
	case slices.Equal(names, []string{"faults"}):
		return plan{testFlags: []string{"-test.run=^TestFaults$", fmt.Sprint("-faults=", *faultTime), fmt.Sprint("-fault-seed=", *faultSeed)}, ownClock: true}, nil
	case names[0] == "bench":
		return plan{testFlags: []string{"-test.run=^$", "-test.bench=.", "-test.benchtime=1x"}, benchmark: true}, nil
	}
	var patterns []string
	for _, name := range names {
		if scenarios[name] == "" {
			return plan{}, fmt.Errorf("no scenario %q; there are %s, or alone all, faults or bench", name, strings.Join(slices.Sorted(maps.Keys(scenarios)), ", "))
		}
		patterns = append(patterns, scenarios[name])
	}
	return plan{testFlags: []string{"-test.run=^(" + strings.Join(patterns, "|") + ")$"}}, nil
}

func run(ctx context.Context, only string, names []string) error {
	p, err := planFor(names)
	if err != nil {
		return err
	}
	if slices.Equal(names, []string{"faults"}) { // The simulator goes first, and one kernel is enough.
		simulated := exec.CommandContext(ctx, "go", append([]string{"test", "-count=1", "-v", "./hwtest"}, p.testFlags...)...)
		simulated.Stdout, simulated.Stderr = os.Stdout, os.Stderr
		if err := simulated.Run(); err != nil {
			return fmt.Errorf("on the simulator: %w", err)
		}
		only = cmp.Or(only, "6.12")
	}
	chosen := slices.DeleteFunc(slices.Clone(kernels), func(k kernel) bool { return only != "" && k.series != only })
	if len(chosen) == 0 {
		return fmt.Errorf("no kernel %q", only)
	}
	work, err := os.MkdirTemp("", "hwtest")
	if err != nil {
		return err
	}
	if err := build(ctx, filepath.Join(work, "bin")); err != nil {
		return errors.Join(err, os.RemoveAll(work))
	}
	failures := make([]error, len(chosen))
	var guests errgroup.Group
	guests.SetLimit(runtime.NumCPU())
	if p.benchmark {
		failures = append(failures, benchOutside(ctx, work, names[1:]))
		if guests.SetLimit(1); len(names) > 1 && !slices.Contains(names, "radio") {
			chosen = nil
		}
	}
	for i, k := range chosen {
		guests.Go(func() error {
			if err := runOn(ctx, k, p, work); err != nil {
				failures[i] = fmt.Errorf("kernel %s: %w", k.series, err)
			}
			return nil
		})
	}
	if err := errors.Join(guests.Wait(), errors.Join(failures...)); err != nil {
		return fmt.Errorf("%w\nthe recordings are in %s", err, work)
	}
	return os.RemoveAll(work)
}

func runOn(ctx context.Context, k kernel, p plan, work string) error {
	start, logger := time.Now(), log.New(os.Stdout, fmt.Sprintf("%-4s | ", k.series), 0)
	image, err := k.fetch(ctx)
	if err != nil {
		return err
	}
	out := filepath.Join(work, k.series)
	if err := os.Mkdir(out, 0o755); err != nil {
		return err
	}
	logger.Printf("booting %s", image.version)
	if err := boot(ctx, image, p, filepath.Join(work, "bin"), out, &lineWriter{logger: logger}); err != nil {
		return err
	}
	recordings, err := checkRecordings(ctx, out)
	if err == nil {
		logger.Printf("ok in %v; tshark has checked %d recordings", time.Since(start).Round(time.Second), recordings)
	}
	return err
}

// lineWriter logs a guest's console by whole lines, since two guests run at once.
type lineWriter struct {
	logger  *log.Logger
	pending string
}

func (w *lineWriter) Write(b []byte) (int, error) {
	lines := strings.Split(w.pending+string(b), "\n")
	w.pending = lines[len(lines)-1]
	for _, line := range lines[:len(lines)-1] {
		if !strings.HasPrefix(line, "=== RUN") {
			w.logger.Print(strings.TrimSuffix(line, "\r"))
		}
	}
	return len(b), nil
}

// build compiles what the guest runs, which is too slow to compile.
func build(ctx context.Context, bin string) error {
	for _, args := range [][]string{
		{"build", "-o", bin + "/", "./cmd/airbridge", "./hwtest/cmd/standin", "./hwtest/cmd/forward"},
		{"test", "-c", "-tags", "guest", "-o", bin + "/scenario", "./hwtest/scenario"},
	} {
		command := exec.CommandContext(ctx, "go", args...)
		command.Env = append(os.Environ(), "CGO_ENABLED=0")
		if _, err := output(command); err != nil {
			return err
		}
	}
	return nil
}

// output runs a command. Its error holds what the command complained of.
func output(command *exec.Cmd) (string, error) {
	out, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w\n%s%s", command, err, out, exit.Stderr)
	}
	return string(out), err
}
