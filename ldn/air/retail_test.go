package air

// Habits of retail consoles that the stand-in console does not have.

import (
	"bytes"
	"context"
	"errors"
	"testing"
	"time"

	"github.com/gopacket/gopacket/layers"

	"airbridge/ldn"
	"airbridge/ldn/frame"
	"airbridge/radio"
	"airbridge/radio/dot11"
	"airbridge/radio/sim"
	"airbridge/radio/testvec"
)

// opened returns the packet and the key id of a data frame of a network.
func (l *lab) opened(n ldn.Network, f *dot11.Frame) (dot11.Ethernet, uint8) {
	l.Helper()
	bss, _ := l.on().bss(&n)
	o, err := dot11.NewCipher(*bss.Key).Open(f)
	l.check(err)
	e, err := dot11.ParseEthernet(&f.Header, o.Plaintext)
	l.check(err)
	return e, o.KeyID
}

// Its association request has RSN capabilities of zero and asks for WMM, its challenge lists licences, and it changes
// its random values on each of its quick tries.
func TestASwitch2IsSeated(t *testing.T) {
	inLab(t, sim.Config{}, func(l *lab) {
		host, console := l.host(), dot11.RandomMAC()
		n := host.Network()
		association := associationRequest(&n, console)
		association.Body = append(association.Body, testvec.Bytes("010802040b160c121824"+"32043048606c"+"21020014"+
			"30140100000fac040100000fac040100000fac020000"+"dd070050f202000100"+"dd060022aa100102")...)
		l.air.Inject(6, association)
		answers, forger := l.record(func(f *dot11.Frame) bool { return f.Kind.IsData() && f.Receiver == console }), l.impostor(n)
		for try := range 5 {
			request := newRequest(&n, ldn.Member{Platform: 1})
			request.Challenge.Flags, request.Challenge.P, request.Challenge.Q, request.Challenge.Extra = 2, []uint64{1}, []uint64{2, 3}, [16]byte{4}
			message, err := request.Marshal(testKeys)
			l.check(err)
			forger.send(dot11.Ethernet{Destination: n.Air.BSSID, Source: console, Type: frame.EtherType, Payload: message}, dot11.ToDS)
			sent := answers()
			if len(sent) != 1 || sent[0].Frame.Kind != dot11.Data {
				l.Fatalf("try %d got %+v", try, sent)
			}
			e, _ := l.opened(n, &sent[0].Frame)
			r, err := frame.ParseResponse(e.Payload, testKeys)
			if err != nil || r.Status != frame.StatusSuccess || r.ClientRandom != request.ClientRandom ||
				r.Challenge.Nonce != request.Challenge.Nonce || r.Challenge.StationExtra != request.Challenge.Extra {
				l.Errorf("try %d got %+v, %v", try, r, err)
			}
			time.Sleep(200 * time.Millisecond)
		}
		if members := host.Network().Members; len(members) != 2 || members[1].MAC != console || members[1].Platform != 1 {
			l.Errorf("the table is %+v", members)
		}
	})
}

// Consoles have no handshake and no goodbye of their own, and their advertisements have one size.
func TestASessionHoldsNothingThatAConsolesDoesNot(t *testing.T) {
	inLab(t, sim.Config{}, func(l *lab) {
		all := l.record(func(*dot11.Frame) bool { return true })
		host, guest := l.host(), l.join()
		l.everyoneTalks(host, guest)
		l.check(guest.Close())
		awaitMembers(host, 1)
		messages, last := 0, dot11.Frame{}
		for _, t := range all() {
			switch f := &t.Frame; {
			case f.Kind == dot11.Action && f.Size()+len(f.Body) != 1388:
				l.Errorf("an advertisement of %d bytes", f.Size()+len(f.Body))
			case f.Kind.IsData():
				e, keyID := l.opened(host.Network(), f)
				if e.Type == frame.EtherType {
					messages++
				} else if e.Type != dot11.IPv4 {
					l.Errorf("a packet of type %04x", e.Type)
				}
				if f.Kind != dot11.Data || (keyID == dot11.GroupKeyID) != f.Receiver.IsGroup() {
					l.Errorf("%+v has key id %d", f.Header, keyID)
				}
			}
			if t.Frame.Transmitter == guest.Self().MAC {
				last = t.Frame
			}
		}
		if messages != 2 || last.Kind != dot11.Deauthentication || !bytes.Equal(last.Body, []byte{dot11.ReasonLeaving, 0}) {
			l.Errorf("%d LDN messages; the guest's last frame is %+v", messages, last)
		}
	})
}

func TestAConsolesARP(t *testing.T) {
	inLab(t, sim.Config{}, func(l *lab) {
		host, card := l.host(), l.device()
		console := l.joinOn(l.on(card), ldn.Member{}).Self()
		card.Unplug() // From here on the test speaks for it.
		sent, forger := l.record(func(f *dot11.Frame) bool { return f.Kind.IsData() && f.Transmitter != console.MAC }), l.impostor(host.Network())
		broadcast := func(operation uint16, to ldn.Member) {
			forger.send(dot11.Ethernet{Destination: dot11.Broadcast, Source: console.MAC, Type: dot11.ARP, Payload: ldn.ARP{Operation: operation, From: console, To: to}.Bytes()}, 0)
		}
		if broadcast(layers.ARPRequest, console); len(sent()) > 0 {
			l.Error("its announcement of itself was answered")
		}
		ctx, cancel := context.WithTimeout(l.Context(), time.Second)
		defer cancel()
		time.AfterFunc(time.Millisecond, func() { broadcast(layers.ARPReply, host.Self()) })
		if err := host.(ldn.Prober).Probe(ctx, console); err != nil {
			l.Errorf("a reply that came as a broadcast was missed: %v", err)
		}
	})
}

func TestAHostsOtherActionFramesAreIgnored(t *testing.T) {
	inLab(t, sim.Config{}, func(l *lab) {
		host, guest := l.host(), l.join()
		bssid, self := host.Self().MAC, guest.Self().MAC
		sent := l.record(func(f *dot11.Frame) bool { return f.Transmitter == self })
		l.air.Inject(6, dot11.Frame{
			Header: dot11.Header{Kind: dot11.Action, Receiver: self, Transmitter: bssid, Address3: bssid},
			Body:   append(testvec.Bytes("7f00904cdd1afeedfacedeadbeef"), make([]byte, 60)...),
		})
		if frames := sent(); len(frames) > 0 {
			l.Errorf("the guest sent %+v", frames)
		}
		l.everyoneTalks(host, guest)
	})
}

func TestTheCounterWraps(t *testing.T) {
	inLab(t, sim.Config{}, func(l *lab) {
		hosted := l.host()
		h := hosted.(*host)
		h.mu.Lock()
		h.sent, h.sentCounter = nil, 1<<32-2
		err := h.commit(h.Seating().Clone())
		h.mu.Unlock()
		guest := l.join()
		l.check(errors.Join(err, hosted.Update(func(n *ldn.Network) { n.AppData = []byte("news") })))
		if time.Sleep(advertisementPeriod + radio.DrainTime); guest.Network().Air.Counter != 0 || guest.Network().AppData == nil {
			l.Errorf("the guest sees %+v", guest.Network())
		}
	})
}
