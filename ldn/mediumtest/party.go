package mediumtest

import (
	"bytes"
	"context"
	"net/netip"
	"slices"
	"testing"
	"time"

	"airbridge/ldn"
)

const (
	// Patience bounds the wait for anything that should happen.
	Patience = time.Minute
	// quiet is how long it takes to believe that nothing more comes.
	quiet = 300 * time.Millisecond
)

// Passphrase is that of the networks in these tests.
var Passphrase = []byte("passphrase")

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func patiently(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	t.Cleanup(cancel)
	return ctx
}

// Host opens a network until the test ends.
func Host(t testing.TB, m ldn.Medium, n ldn.Network, admit ldn.Admit) ldn.Hosted {
	t.Helper()
	h, err := m.Host(patiently(t), n, admit)
	Check(t, err)
	t.Cleanup(func() { h.Close() })
	return h
}

// Find waits until a medium shows a session, and returns the network with the Passphrase.
func Find(t testing.TB, m ldn.Medium, session ldn.SessionID) ldn.Network {
	t.Helper()
	n, err := ldn.Find(patiently(t), m, func(n ldn.Network) bool { return n.ID.Session == session })
	Check(t, err)
	n.Passphrase = Passphrase
	return n
}

// TryJoin finds a session and takes a seat in it until the test ends.
func TryJoin(t testing.TB, m ldn.Medium, session ldn.SessionID, member ldn.Member) (ldn.Link, error) {
	t.Helper()
	link, err := m.Join(patiently(t), Find(t, m, session), member)
	if err == nil {
		t.Cleanup(func() { link.Close() })
	}
	return link, err
}

// Join is TryJoin that must succeed.
func Join(t testing.TB, m ldn.Medium, session ldn.SessionID, member ldn.Member) ldn.Link {
	t.Helper()
	link, err := TryJoin(t, m, session, member)
	Check(t, err)
	return link
}

// Await waits until a link's network meets a condition.
func Await(t testing.TB, link ldn.Link, what string, holds func(ldn.Network) bool) {
	t.Helper()
	for n := range link.Changes(patiently(t)) {
		if holds(n) {
			return
		}
	}
	t.Fatalf("slot %d never saw %s (%v): %+v", link.Self().Slot, what, link.Err(), link.Network())
}

// AwaitEnd waits until a link ends, and returns why.
func AwaitEnd(t testing.TB, link ldn.Link) error {
	t.Helper()
	select {
	case <-link.Done():
	case <-patiently(t).Done():
		t.Fatalf("the link of slot %d does not end", link.Self().Slot)
	}
	return link.Err()
}

// Agree waits until every link shows the same session, data, policy and table, which holds them and so many others.
func Agree(t testing.TB, others int, links ...ldn.Link) {
	t.Helper()
	Await(t, links[0], "everyone", func(n ldn.Network) bool {
		return len(n.Members) == len(links)+others && !slices.ContainsFunc(links, func(l ldn.Link) bool { return !slices.Contains(n.Members, l.Self()) })
	})
	want := links[0].Network()
	for _, link := range links[1:] {
		Await(t, link, "the host's network", func(n ldn.Network) bool {
			return n.ID == want.ID && n.Policy == want.Policy && n.Limit == want.Limit && n.ServerRandom == want.ServerRandom &&
				bytes.Equal(n.AppData, want.AppData) && slices.Equal(n.Members, want.Members)
		})
	}
}

// Packet returns a full-size packet for the game's port, whose payload is a tag over and over.
func Packet(from, to netip.Addr, tag byte) []byte {
	packet, err := ldn.Datagram{
		Source: netip.AddrPortFrom(from, ldn.GamePort), Destination: netip.AddrPortFrom(to, ldn.GamePort),
		Payload: bytes.Repeat([]byte{tag}, ldn.MaxPayload),
	}.Packet(0)
	if err != nil {
		panic(err)
	}
	return packet
}

// Expect checks that a link receives some packets, once each and in any order, and no others.
// They are compared from the source address on: a medium may number IP packets anew.
func Expect(t testing.TB, link ldn.Link, want ...[]byte) {
	t.Helper()
	want = slices.Clone(want)
	for buffer := make([]byte, ldn.MTU); ; {
		wait := Patience
		if len(want) == 0 {
			wait = quiet
		}
		ctx, cancel := context.WithTimeout(context.Background(), wait)
		n, err := link.ReadPacket(ctx, buffer)
		if cancel(); err != nil {
			break
		}
		i := slices.IndexFunc(want, func(b []byte) bool { return n > 12 && bytes.Equal(b[12:], buffer[12:n]) })
		if i < 0 {
			t.Errorf("slot %d received a packet that is damaged, repeated or not for it: %.32x", link.Self().Slot, buffer[:n])
			return
		}
		want = slices.Delete(want, i, i+1)
	}
	if len(want) > 0 {
		t.Errorf("slot %d lacks %d packets, such as %.32x", link.Self().Slot, len(want), want[0])
	}
}

// Talk has each link send to each other and to all, and checks what arrives.
func Talk(t testing.TB, links ...ldn.Link) {
	t.Helper()
	want := map[ldn.Link][][]byte{}
	for _, from := range links {
		self := from.Self()
		Check(t, from.WritePacket(Packet(self.Addr, self.Broadcast(), 1)))
		for _, to := range links {
			if to != from {
				unicast := Packet(self.Addr, to.Self().Addr, 2)
				Check(t, from.WritePacket(unicast))
				want[to] = append(want[to], unicast, Packet(self.Addr, to.Self().Broadcast(), 1))
			}
		}
		time.Sleep(20 * time.Millisecond) // A burst of all at once is more than a game sends.
	}
	for _, link := range links {
		Expect(t, link, want[link]...)
	}
}
