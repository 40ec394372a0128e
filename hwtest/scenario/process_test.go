//go:build guest

package scenario

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"airbridge/ldn"
	"airbridge/radio/testvec"
)

// event is a line of JSON from airbridge or the stand-in console.
type event struct {
	Type, Name, Broken, Ended  string
	Address                    address
	Stage, Cause, Fix          string
	Pin, Invite, Metrics, Path string
	Sites                      []event
	Seats                      int
	BestHost                   bool `json:"best_host"`
	Players                    []event
	RoundTrip                  float64 `json:"round_trip_ms"`
	IP                         netip.Addr
	MAC                        ldn.MAC
	HostMAC                    ldn.MAC     `json:"host_mac"`
	HostChannel                int         `json:"host_channel"`
	ServerRandom               testvec.Hex `json:"server_random"`
	AppData                    testvec.Hex `json:"application_data"`
	SessionID                  testvec.Hex `json:"session_id"`
	Payload                    testvec.Hex
	Pia                        struct{ Messages []event }
	Undecoded                  []json.RawMessage
	Participants               []event
	at                         time.Time
}

// address is an interface's, or a listener's.
type address string

func (a address) Addr() netip.Addr {
	prefix, _ := netip.ParsePrefix(string(a))
	return prefix.Addr()
}

// process is a running program.
type process struct {
	t       testing.TB
	machine machine
	command *exec.Cmd
	stderr  strings.Builder
	exited  chan struct{}
	// seat is its "seated" event.
	seat event

	mu     sync.Mutex
	events []event
}

func (m machine) start(t testing.TB, args ...string) *process {
	t.Helper()
	p := &process{t: t, machine: m, command: m.command(args...), exited: make(chan struct{})}
	p.command.Stderr = &p.stderr
	stdout, err := p.command.StdoutPipe()
	check(t, err)
	check(t, p.command.Start())
	go func() {
		defer close(p.exited)
		for lines := bufio.NewScanner(stdout); lines.Scan(); {
			e := event{at: time.Now()}
			if err := json.Unmarshal(lines.Bytes(), &e); err != nil {
				t.Errorf("%v in %q", err, lines.Text())
			}
			p.mu.Lock()
			p.events = append(p.events, e)
			p.mu.Unlock()
		}
		_ = p.command.Wait() // The status is read from ProcessState.
	}()
	t.Cleanup(func() {
		p.signal(os.Interrupt)
		if t.Failed() {
			t.Logf("%s on %s:\n%s", args, m, &p.stderr)
		}
	})
	return p
}

// airbridge starts the product.
func (m machine) airbridge(t testing.TB, args ...string) *process {
	return m.start(t, slices.Concat([]string{"airbridge", "--json", "--keys", keyFile}, args)...)
}

// console starts the stand-in console.
func (m machine) console(t testing.TB, args ...string) *process {
	return m.start(t, slices.Concat([]string{"standin", "-keys", keyFile, "-slowness", fmt.Sprint(slowness)}, args)...)
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *process) find(match func(event) bool) (event, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.IndexFunc(p.events, match); i >= 0 {
		return p.events[i], true
	}
	return event{}, false
}

// await returns the first event of a type that meets all the conditions.
func (p *process) await(kind string, conditions ...func(event) bool) (found event) {
	p.t.Helper()
	eventually(p.t, fmt.Sprintf("%s says %q", p.machine, kind), func() (ok bool) {
		exited := p.hasExited()
		found, ok = p.find(func(e event) bool {
			return e.Type == kind && !slices.ContainsFunc(conditions, func(holds func(event) bool) bool { return !holds(e) })
		})
		if exited && !ok {
			p.t.Fatalf("%s exited before it said %q", p.machine, kind)
		}
		return ok
	})
	return found
}

func about(other *process) func(event) bool {
	return func(e event) bool { return e.MAC == other.seat.MAC }
}

// seated waits until the program has its seat and its interface.
func (p *process) seated() *process {
	p.t.Helper()
	p.seat = p.await("seated")
	return p
}

// wait returns the exit status.
func (p *process) wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Errorf("the program on %s does not end", p.machine)
		_ = p.command.Process.Kill()
		<-p.exited
	}
	return p.command.ProcessState.ExitCode()
}

func (p *process) signal(s os.Signal) {
	p.t.Helper()
	_ = p.command.Process.Signal(s) // It may have ended.
	p.wait()
}

// stop interrupts the program, which must still be running, end well, and have seen no rule broken.
func (p *process) stop() {
	p.t.Helper()
	if p.hasExited() {
		p.t.Fatalf("the program on %s ended early", p.machine)
	}
	_ = p.command.Process.Signal(os.Interrupt)
	p.endsWell()
}

func (p *process) endsWell() {
	p.t.Helper()
	if status := p.wait(); status != 0 || strings.Contains(strings.ToLower(p.stderr.String()), "warn") {
		p.t.Errorf("the program on %s ended with status %d, or warned", p.machine, status)
	}
	if e, broken := p.find(func(e event) bool { return e.Broken != "" }); broken {
		p.t.Errorf("the console says of %s: %s", e.MAC, e.Broken)
	}
}

// said reports whether a program that has ended wrote some words to standard error.
func (p *process) said(words string) bool { return strings.Contains(p.stderr.String(), words) }

// fails checks that the program ends with status 1, a fix, and some words.
func (p *process) fails(words ...string) {
	p.t.Helper()
	status := p.wait()
	for _, word := range append(words, "fix: ") {
		if status != 1 || !p.said(word) {
			p.t.Errorf("status %d; want 1 and %q", status, word)
		}
	}
}
