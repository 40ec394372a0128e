package ldn

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"testing"
	"testing/synctest"
	"time"
)

// loopLink receives whatever it sends.
type loopLink struct{ *LinkState }

func (l loopLink) Self() Member { return Member{Addr: addr(2)} }
func (l loopLink) Close() error { return nil }

func (l loopLink) WritePacket(packet []byte) error {
	l.Deliver(packet)
	return nil
}

func TestSockets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link := loopLink{NewLinkState()}
		sockets := NewSockets(link)
		one, errOne := sockets.ListenUDP(1)
		two, errTwo := sockets.ListenUDP(2)
		if _, again := sockets.ListenUDP(2); errOne != nil || errTwo != nil || again == nil {
			t.Fatal(errOne, errTwo, again)
		}
		send := func(last int, size int) error {
			_, err := one.WriteTo(make([]byte, size), net.UDPAddrFromAddrPort(netip.AddrPortFrom(addr(last), 2)))
			return err
		}
		if err := errors.Join(send(2, 1), send(9, 2), send(255, MaxPayload)); err != nil || !errors.Is(send(2, MaxPayload+1), ErrUndeliverable) {
			t.Fatal(err)
		}
		for _, packet := range fragments(1, make([]byte, 4000)) {
			link.Deliver(packet)
		}
		buffer := make([]byte, 5000)
		for _, want := range []int{1, MaxPayload, 4000} { // Not the one for another address.
			if n, source, err := two.ReadFrom(buffer); n != want || err != nil || source.(*net.UDPAddr).Port != 1 {
				t.Fatalf("got %d bytes from %v, want %d: %v", n, source, want, err)
			}
		}
		start := time.Now()
		_ = one.SetDeadline(start.Add(time.Second))
		if _, _, err := one.ReadFrom(buffer); !errors.Is(err, os.ErrDeadlineExceeded) || time.Since(start) != time.Second {
			t.Errorf("after %v: %v", time.Since(start), err)
		}
		if err := one.Close(); err != nil || !errors.Is(send(2, 1), net.ErrClosed) {
			t.Errorf("a closed socket sends: %v", err)
		}
		link.End(ReasonKicked)
		if _, _, err := two.ReadFrom(buffer); !errors.Is(err, ReasonKicked) {
			t.Errorf("after the link's end: %v", err)
		}
	})
}

func TestTheLastCloseGivesTheLinkBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link := loopLink{NewLinkState()}
		conn, err := NewSockets(link).Listen(1)
		if synctest.Wait(); err != nil || conn.Close() != nil {
			t.Fatal(err)
		}
		link.Deliver([]byte("packet"))
		synctest.Wait()
		link.End(ReasonClosed)
		if n, err := link.ReadPacket(t.Context(), make([]byte, MTU)); n != len("packet") {
			t.Error(err)
		}
	})
}
