//go:build guest

package scenario

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"airbridge/hwtest/relay"
	"airbridge/ldn"
	"airbridge/ldn/tun"
)

var namespaces atomic.Int32

func shell(t testing.TB, format string, args ...any) {
	t.Helper()
	if out, err := exec.Command("sh", "-ec", fmt.Sprintf(format, args...)).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

// newMachine returns a machine with no radio, until the test ends.
func newMachine(t testing.TB) machine {
	m := machine(fmt.Sprint("m", namespaces.Add(1)))
	shell(t, "ip netns add %s; ip -n %[1]s link set lo up", m)
	t.Cleanup(func() { shell(t, "ip netns del %s", m) })
	return m
}

// cable joins two machines by an interface of one name. An address may be empty.
func cable(t testing.TB, name string, a machine, addrA string, b machine, addrB string) {
	script := []string{fmt.Sprintf("ip link add %s netns %s type veth peer name %[1]s netns %[3]s", name, a, b)}
	for m, addr := range map[machine]string{a: addrA, b: addrB} {
		if script = append(script, fmt.Sprintf("ip -n %s link set %s up", m, name)); addr != "" {
			script = append(script, fmt.Sprintf("ip -n %s address add %s broadcast + dev %s", m, addr, name))
		}
	}
	shell(t, "%s", strings.Join(script, "; "))
	t.Cleanup(func() { shell(t, "ip -n %s link del %s", a, name) })
}

// within is machine.enter for a caller that handles the error.
func (m machine) within(t testing.TB) func(func() error) error {
	return func(work func() error) (err error) {
		m.enter(t, func() error {
			err = work()
			return nil
		})
		return err
	}
}

// serveRelay runs the stand-in relay on a machine, and returns its address there.
func (m machine) serveRelay(t *testing.T) string {
	var conn *net.UDPConn
	m.enter(t, func() (err error) {
		conn, err = net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
		return err
	})
	t.Cleanup(func() { conn.Close() })
	go new(relay.Relay).Serve(conn)
	return conn.LocalAddr().String()
}

// joinRelay gives a machine an interface on the relay that another machine runs, as the stock client gives a console.
func (m machine) joinRelay(t *testing.T, name, addr string, server machine, relayAddr string) {
	client := relay.Client{Unit: 700}
	server.enter(t, func() (err error) {
		client.Conn, err = net.Dial("udp4", relayAddr)
		return err
	})
	var device *tun.Interface
	m.enter(t, func() (err error) {
		if device, err = tun.Open(name); err != nil {
			return err
		}
		return device.SetAddress(netip.MustParsePrefix(addr))
	})
	var carrying sync.WaitGroup
	t.Cleanup(func() {
		check(t, errors.Join(device.Close(), client.Conn.Close()))
		carrying.Wait()
	})
	check(t, client.KeepAlive())
	carrying.Go(func() { _ = device.Read(func(p ldn.Packet) error { return client.Send(p.Bytes) }) })
	carrying.Go(func() {
		for packet, err := client.Receive(); err == nil; packet, err = client.Receive() {
			device.Write(packet)
			_ = client.KeepAlive() // It is the next packet's turn to fail.
		}
	})
}
