//go:build guest

package scenario

import (
	"bytes"
	"encoding/hex"
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
	"github.com/mdlayher/packet"
	"golang.org/x/sys/unix"

	"airbridge/ldn"
	"airbridge/ldn/keys"
	"airbridge/ldn/titles"
)

const gamePort = 12345

func (p *process) broadcast() netip.Addr { return ldn.Member{Addr: p.seat.IP}.Broadcast() }

// pings checks that each player answers each other's full-size pings, unicast and broadcast.
func pings(t *testing.T, players []*process) {
	t.Helper()
	for i, from := range players {
		// With a deadline, ping goes on until it has its answer; the others may not have heard of the newest player yet.
		for _, to := range players[i+1:] {
			from.machine.run(t, "ping", "-n", "-c", "1", "-i", "0.5", "-w", "30", "-s", "1472", "-M", "do", to.seat.IP.String())
		}
	}
	for _, from := range players {
		// The machine answers itself too, so it is made not to.
		out := from.machine.run(t, "sh", "-c", `f=/proc/sys/net/ipv4/icmp_echo_ignore_broadcasts; echo 1 >$f; ping -n -b -c 1 -w 30 "$0"; s=$?; echo 0 >$f; exit $s`,
			from.broadcast().String())
		if strings.Contains(out, "from "+from.seat.IP.String()+":") {
			t.Errorf("%s answered its own ping:\n%s", from.machine, out)
		}
	}
}

// exchange has each player send 1472 bytes of UDP to each other and to all, through the kernel and the TUN.
// Each must arrive once, whole. It returns the payloads.
func exchange(t *testing.T, players ...*process) (payloads [][]byte) {
	t.Helper()
	pings(t, players)
	conns, expected := make([]*net.UDPConn, len(players)), make([][][]byte, len(players))
	for i, p := range players {
		p.machine.enter(t, func() (err error) {
			conns[i], err = net.ListenUDP("udp4", &net.UDPAddr{Port: gamePort})
			return err
		})
		defer conns[i].Close()
	}
	send := func(from int, to netip.Addr) []byte {
		payload := randomBytes(ldn.MaxPayload)
		_, err := conns[from].WriteToUDPAddrPort(payload, netip.AddrPortFrom(to, gamePort))
		check(t, err)
		payloads = append(payloads, payload)
		return payload
	}
	for from, sender := range players {
		toAll := send(from, sender.broadcast())
		for to, receiver := range players {
			expected[to] = append(expected[to], toAll) // The kernel gives the sender a copy.
			if to != from {
				expected[to] = append(expected[to], send(from, receiver.seat.IP))
			}
		}
	}
	var receiving sync.WaitGroup
	for i, p := range players {
		receiving.Go(func() {
			if err := receiveExactly(conns[i], expected[i]); err != nil {
				t.Errorf("%s: %v", p.machine, err)
			}
		})
	}
	receiving.Wait()
	return payloads
}

func receiveExactly(conn *net.UDPConn, expected [][]byte) error {
	const afterwards = 500 * time.Millisecond
	for buffer := make([]byte, 2000); ; {
		wait := patience
		if len(expected) == 0 {
			wait = afterwards
		}
		if err := conn.SetReadDeadline(time.Now().Add(wait)); err != nil {
			return err
		}
		n, from, err := conn.ReadFromUDPAddrPort(buffer)
		if len(expected) == 0 && errors.Is(err, os.ErrDeadlineExceeded) {
			return nil
		} else if err != nil {
			return err
		}
		i := slices.IndexFunc(expected, func(payload []byte) bool { return bytes.Equal(payload, buffer[:n]) })
		if i < 0 {
			return errors.New("a damaged or repeated datagram from " + from.String())
		}
		expected = slices.Delete(expected, i, i+1)
	}
}

// recording is all the air, in a file that the lab gives to tshark.
type recording struct {
	t    *testing.T
	name string
}

func record(t *testing.T) recording {
	r := recording{t, strings.ReplaceAll(t.Name(), "/", "-")}
	if len(realCards) == 0 {
		recordInterface(t, "hwsim0", layers.LinkTypeIEEE80211Radio, r.name+".pcap")
	}
	return r
}

// recordInterface writes all that an interface has carried to a file, when the test ends.
func recordInterface(t *testing.T, name string, link layers.LinkType, path string) {
	air, err := net.InterfaceByName(name)
	check(t, err)
	conn, err := packet.Listen(air, packet.Raw, unix.ETH_P_ALL, nil)
	check(t, err)
	var file bytes.Buffer
	writer := pcapgo.NewWriter(&file)
	check(t, writer.WriteFileHeader(1<<16, link))
	var reading sync.WaitGroup
	reading.Go(func() {
		for buffer := make([]byte, 1<<16); ; {
			n, _, err := conn.ReadFrom(buffer)
			if err != nil || writer.WritePacket(gopacket.CaptureInfo{Timestamp: time.Now(), CaptureLength: n, Length: n}, buffer[:n]) != nil {
				return
			}
		}
	})
	t.Cleanup(func() {
		check(t, conn.Close())
		reading.Wait()
		check(t, os.WriteFile(path, file.Bytes(), 0o644))
	})
}

// expect says that tshark must find some payloads, with the key of the network that the product is in.
func (r recording) expect(product *process, titleKey string, payloads [][]byte) {
	title, _ := titles.Builtin().ByKey(titleKey)
	set, err := keys.Load(keyFile)
	check(r.t, err)
	deriver, err := set.For(title.Protocol)
	check(r.t, err)
	key := deriver.Data([16]byte(product.await("network").ServerRandom), title.Passphrase)
	var text []byte
	for _, line := range append([][]byte{key[:]}, payloads...) {
		text = append(hex.AppendEncode(text, line), '\n')
	}
	check(r.t, os.WriteFile(r.name+".expect", text, 0o644))
}
