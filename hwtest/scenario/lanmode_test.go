//go:build guest

package scenario

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
	rawsocket "github.com/mdlayher/packet"
	"golang.org/x/sys/unix"

	"airbridge/radio/testvec"
)

// recordWire records an interface until the result is called.
func (m machine) recordWire(t *testing.T, name, path string) (stop func()) {
	var conn *rawsocket.Conn
	m.enter(t, func() error {
		i, err := net.InterfaceByName(name)
		if err == nil {
			conn, err = rawsocket.Listen(i, rawsocket.Datagram, unix.ETH_P_ALL, nil)
		}
		return err
	})
	var file bytes.Buffer
	var recording sync.WaitGroup
	recording.Go(func() {
		w := pcapgo.NewWriter(&file)
		_ = w.WriteFileHeader(1<<16, layers.LinkTypeRaw) // A buffer cannot fail.
		for buffer := make([]byte, 1<<16); ; {
			n, _, err := conn.ReadFrom(buffer)
			if err != nil {
				return
			}
			if n > 0 && buffer[0]>>4 == 4 {
				_ = w.WritePacket(gopacket.CaptureInfo{Timestamp: time.Now(), CaptureLength: n, Length: n}, buffer[:n])
			}
		}
	})
	stop = sync.OnceFunc(func() {
		conn.Close()
		recording.Wait()
		check(t, os.WriteFile(path, file.Bytes(), 0o644))
	})
	t.Cleanup(stop)
	return stop
}

// recorded is a line of decode's.
type recorded struct {
	Type, Error string
	Src         netip.AddrPort
	Payload     testvec.Hex
	Undecoded   []json.RawMessage
	Pia         *struct {
		Messages []struct {
			Protocol  int
			Payload   testvec.Hex
			Malformed json.RawMessage
		}
	}
}

// decodeSide checks that a recording decodes cleanly and has its own protocol and the transfers. It returns all that the
// datagrams say, in hexadecimal, and who sent Pia.
func decodeSide(t *testing.T, path string, own, foreign int) (said string, senders map[netip.AddrPort]bool) {
	out, err := third.command("airbridge", "decode", "--json", "--keys", keyFile, "--title", "swsh", path).Output()
	check(t, err)
	var all strings.Builder
	protocols, senders := map[int]bool{}, map[netip.AddrPort]bool{}
	for line := range bytes.Lines(out) {
		var r recorded
		if check(t, json.Unmarshal(line, &r)); r.Error != "" || len(r.Undecoded) > 0 {
			t.Errorf("%s: %.300s", path, line)
		}
		if r.Pia == nil {
			all.WriteString(hex.EncodeToString(r.Payload) + " ")
			continue
		}
		for _, m := range r.Pia.Messages {
			if m.Malformed != nil {
				t.Errorf("%s: %.300s", path, line)
			}
			protocols[m.Protocol], senders[r.Src] = true, true
			all.WriteString(hex.EncodeToString(m.Payload) + " ")
		}
	}
	if !protocols[own] || protocols[foreign] || !protocols[0x14] || !protocols[0x7c] || !protocols[0x80] || !protocols[0x84] || len(senders) != 2 {
		t.Errorf("%s has the protocols %v, from %v", path, protocols, senders)
	}
	return all.String(), senders
}

// checkSides checks the two recordings. The one trace that an address leaves on the other side is the LAN peer's
// constant id, which is made of it and must cross unchanged.
func checkSides(t *testing.T, airPath, wirePath string, peer netip.Addr) {
	air, onAir := decodeSide(t, airPath, 0x24, 0x44)
	wire, onWire := decodeSide(t, wirePath, 0x44, 0x24)
	id := append(peer.AsSlice(), 0, 0, 0xc0, 0x01)
	if !strings.Contains(air, hex.EncodeToString(id)) {
		t.Errorf("the constant id %x is not on the air", id)
	}
	reversed := binary.LittleEndian.AppendUint64(nil, binary.BigEndian.Uint64(id))
	air = strings.NewReplacer(hex.EncodeToString(id), " ", hex.EncodeToString(reversed), " ").Replace(air)
	for _, side := range []struct {
		said, other string
		senders     map[netip.AddrPort]bool
	}{{wire, air, onWire}, {air, wire, onAir}} {
		for sender := range side.senders {
			if address := hex.EncodeToString(sender.Addr().AsSlice()); !strings.Contains(side.said, address) || strings.Contains(side.other, address) {
				t.Errorf("%s is not on its own side, or is on the other", sender.Addr())
			}
		}
	}
}

// TestLANModeGateway has a stand-in on the air play with one in LAN mode, through airbridge on the second machine.
func TestLANModeGateway(t *testing.T) {
	for _, c := range []struct {
		name                                        string
		consoleHosts, hostLeaves, relayed, selected bool
	}{
		{name: "console hosts", consoleHosts: true, selected: true},
		{name: "LAN hosts, and leaves", hostLeaves: true, selected: true},
		{name: "console hosts for a relay, and leaves", consoleHosts: true, hostLeaves: true, relayed: true},
		{name: "relay hosts", relayed: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			inSelection(t, c.selected)
			pc, endpoint, address := newMachine(t), "lan-mode:lan0", "192.168.7.31/22"
			if c.relayed {
				relayAddr := second.serveRelay(t)
				endpoint, address = "lan-mode+lanplay://"+relayAddr, "10.13.7.31/16"
				pc.joinRelay(t, "lan0", address, second, relayAddr)
			} else {
				cable(t, "lan0", second, "192.168.4.2/22", pc, address)
			}
			airPath, wirePath := t.TempDir()+"/air.pcapng", t.TempDir()+"/wire.pcap"
			stopRecording := pc.recordWire(t, "lan0", wirePath)
			bridge := second.airbridge(t, "bridge", "air", endpoint, "--channel", "6", "--write", airPath)
			hostAt, guestAt := first, pc
			hostArgs, guestArgs := []string{"-title", "swsh", "-gateway", "-pia"}, []string{"-title", "swsh", "-gateway", "-lan-mode", "lan0"}
			if !c.consoleHosts {
				hostAt, guestAt, hostArgs, guestArgs = guestAt, hostAt, guestArgs, hostArgs
			}
			host := hostAt.console(t, append(hostArgs, "-host")...)
			bridge.await("status", atStage("mirrored"))
			guest := guestAt.console(t, guestArgs...)
			host.await("pia_satisfied")
			guest.await("pia_satisfied")

			map[bool]*process{true: host, false: guest}[c.hostLeaves].stop()
			for _, standIn := range []*process{host, guest} {
				standIn.await("pia_parted")
				standIn.endsWell()
			}
			bridge.stop()
			stopRecording()
			checkSides(t, airPath, wirePath, netip.MustParsePrefix(address).Addr())
		})
	}
}
