//go:build guest

package scenario

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"airbridge/hwtest/console"
	"airbridge/ldn/titles"
)

// player is airbridge in a Pia session, with a script's pipe on its standard input.
type player struct {
	*process
	script *os.File
}

func (m machine) player(t *testing.T, args ...string) player {
	pipe := filepath.Join("/run", fmt.Sprintf("script-%x", randomBytes(8)))
	check(t, unix.Mkfifo(pipe, 0o600))
	script, err := os.OpenFile(pipe, os.O_RDWR, 0)
	check(t, err)
	t.Cleanup(func() { _ = script.Close() })
	return player{m.start(t, slices.Concat([]string{"sh", "-c", `exec "$@" <` + pipe, "sh", "airbridge", "--json", "--keys", keyFile}, args, []string{"--pia"})...), script}
}

// echo sends a payload, and waits for the stand-in to send it back.
func (p player) echo(protocol string, port int, payload []byte) {
	p.t.Helper()
	fmt.Fprintf(p.script, `{"type":"send","protocol":%q,"port":%d,"payload":"%x"}`+"\n", protocol, port, payload)
	p.await("message", func(e event) bool { return e.Name == protocol && bytes.Equal(e.Payload, payload) })
}

// converse plays with a stand-in until that has seen every duty done. Our station has an index.
func (p player) converse(standIn *process, title string, index int) {
	p.t.Helper()
	p.await("message", func(e event) bool { return string(e.Payload) == console.Greeting })
	p.echo("reliable", 0, randomBytes(5000))
	switch title {
	case "swsh":
		p.echo("broadcast-reliable", 1, randomBytes(100))
		p.echo("reliable-broadcast", index, randomBytes(3456))
	case "pla", "sv":
		p.await("stream_posted")
		fmt.Fprintf(p.script, `{"type":"expect","from":%d,"port":%[1]d,"capacity":128}`+"\n", 1-index)
		p.echo("stream-broadcast-reliable", index, randomBytes(128))
	}
	standIn.await("pia_satisfied")
}

// part has the host leave, or the guest, and wants both to end well.
func part(host, guest, standIn *process, hostLeaves bool) {
	host.t.Helper()
	leaver := guest
	if hostLeaves {
		leaver = host
	}
	leaver.stop()
	standIn.await("pia_parted")
	if !hostLeaves && host != standIn {
		host.await("station_left")
		host.stop()
	}
	host.endsWell()
	guest.endsWell()
}

// eachProfile runs a test for each title that has one. Who leaves, and the strategy, take turns.
func eachProfile(t *testing.T, selection []string, test func(t *testing.T, title, strategy string, hostLeaves bool)) {
	for i, title := range slices.DeleteFunc(titles.Builtin(), func(t titles.Title) bool { return t.Pia == nil }) {
		t.Run(title.Key, func(t *testing.T) {
			inSelection(t, slices.Contains(selection, title.Key))
			test(t, title.Key, strategies[i/2%2], i%2 == 0)
		})
	}
}

func TestPiaJoin(t *testing.T) {
	eachProfile(t, []string{"swsh", "za"}, func(t *testing.T, title, strategy string, hostLeaves bool) {
		standIn := first.console(t, "-host", "-pia", "-title", title).seated()
		us := second.player(t, "join", "--channel", "6", "--strategy", strategy)
		us.converse(standIn, title, 1)
		part(standIn, us.process, standIn, hostLeaves)
	})
}

func TestPiaHost(t *testing.T) {
	eachProfile(t, []string{"bdsp", "sv"}, func(t *testing.T, title, strategy string, guestLeaves bool) {
		us := first.player(t, "host", "--title", title, "--channel", "6", "--strategy", strategy)
		us.await("pia_seated")
		standIn := second.console(t, "-pia", "-title", title)
		us.converse(standIn, title, 0)
		part(us.process, standIn, standIn, !guestLeaves)
	})
}

func TestPiaTakeOver(t *testing.T) {
	inSelection(t, false)
	standIn := first.console(t, "-host", "-pia", "-searching", "-title", "pla").seated()
	us := second.player(t, "join", "--channel", "6")
	us.await("handed_over")
	us.converse(standIn, "pla", 0)
	part(us.process, standIn, standIn, false)
}

// TestPiaLANMode plays over the kernel's own sockets and broadcasts, on a /22.
func TestPiaLANMode(t *testing.T) {
	first, second := newMachine(t), newMachine(t)
	cable(t, "wire", first, "192.168.4.1/22", second, "192.168.7.9/22")
	t.Run("join", func(t *testing.T) {
		standIn := first.console(t, "-host", "-lan-mode", "wire", "-title", "swsh").seated()
		us := second.player(t, "join", "--via", "lan-mode:wire")
		us.converse(standIn, "swsh", 1)
		part(standIn, us.process, standIn, false)
	})
	t.Run("host", func(t *testing.T) {
		inSelection(t, false)
		us := first.player(t, "host", "--via", "lan-mode", "--title", "swsh")
		us.await("pia_seated")
		second.airbridge(t, "scan", "--via", "lan-mode", "--duration", "2s").await("lan_session")
		standIn := second.console(t, "-lan-mode", "wire", "-title", "swsh")
		us.converse(standIn, "swsh", 0)
		part(us.process, standIn, standIn, true)
	})
	t.Run("on one machine", func(t *testing.T) {
		inSelection(t, false)
		host := first.player(t, "host", "--via", "lan-mode:wire", "--title", "swsh")
		host.await("pia_seated")
		guest := first.player(t, "join", "--via", "lan-mode:wire")
		fmt.Fprintln(guest.script, `{"type":"send","payload":"0102"}`+"\n"+`{"type":"leave"}`)
		host.await("message")
		guest.endsWell()
		host.stop()
	})
}
