package lanmode_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/bridge"
	"airbridge/ldn"
	"airbridge/ldn/mediumtest"
	"airbridge/ldn/memory"
	"airbridge/pia"
	"airbridge/pia/lan"
	"airbridge/pia/lan/lantest"
	"airbridge/pia/message"
	"airbridge/pia/packet"
)

// ivs notes what makes the IV of each packet that the gateway seals. On the LAN that is all its stations' together.
type ivs struct {
	sync.Mutex
	tags   map[string][16]byte
	reused int
}

func (v *ivs) note(sender netip.Addr, payload []byte) {
	h, err := packet.ParseHeader(payload)
	if err != nil {
		return
	}
	v.Lock()
	defer v.Unlock()
	iv := fmt.Sprint(sender, h.ConnectionID, h.Nonce<<8)
	if tag, used := v.tags[iv]; used && tag != h.Tag {
		v.reused++
	}
	v.tags[iv] = h.Tag
}

// raid is a bridge between a network in memory and a LAN that loses a tenth of its packets.
type raid struct {
	*testing.T
	wire     lantest.Wire
	wireless memory.Medium
	ivs      ivs
}

func newRaid(t *testing.T) *raid {
	r, random := &raid{T: t, ivs: ivs{tags: map[string][16]byte{}}}, rand.New(rand.NewPCG(1, 2))
	r.wire.Carry = func(d ldn.Datagram, deliver func()) {
		if r.ivs.note(d.Source.Addr(), d.Payload); random.IntN(10) > 0 {
			deliver()
		}
	}
	m := &bridge.Mirror{
		Sides:  [2]bridge.Side{{Name: "memory", Medium: &r.wireless}, {Name: "lan-mode", Medium: open(t, r.wire.Subnet(gatewayAddress))}},
		Choose: func(context.Context, string, *ldn.Network) bool { return true },
	}
	var running sync.WaitGroup
	running.Go(func() { _ = m.Run(t.Context()) }) // It ends with the test.
	t.Cleanup(running.Wait)
	return r
}

// notingLink shows a console's packets to a raid.
type notingLink struct {
	ldn.Link
	ivs *ivs
}

func (l notingLink) ReadPacket(ctx context.Context, buffer []byte) (int, error) {
	n, err := l.Link.ReadPacket(ctx, buffer)
	if d, ok := new(ldn.Reassembler).Add(buffer[:n], time.Now()); ok {
		l.ivs.note(d.Source.Addr(), d.Payload)
	}
	return n, err
}

// enter adds a station, which is the host if it is the first. It leaves its network when its session ends.
func (r *raid) enter(number int, onLAN bool) *pia.Session {
	subnet, config := r.wire.Subnet(fmt.Sprintf("192.168.7.%d/22", 1+number)), pia.Config{Title: sword}
	var link ldn.Link
	var transport pia.Transport
	switch {
	case onLAN && number == 0:
		transport = must(lan.Host(subnet, sword, lan.Room{GameMode: 60006, Limit: 4}))
	case onLAN:
		for found, err := range lan.Watch(r.Context(), subnet, sword) {
			transport = must(lan.Join(subnet, must(found, err)))
			break
		}
	case number == 0:
		link = mediumtest.Host(r, &r.wireless, room(func(n *ldn.Network) { n.ID.Scene = 60006 }), nil)
		transport = must(pia.OverLDN(link, sword))
	default:
		link = must(r.wireless.Join(r.Context(), find(r.T, &r.wireless), ldn.Member{}))
		transport = must(pia.OverLDN(notingLink{link, &r.ivs}, sword))
	}
	var s *pia.Session
	if number == 0 {
		s = must(pia.Host(transport, config))
	} else {
		s = must(pia.Join(r.Context(), transport, config))
	}
	r.Cleanup(s.Close)
	go func() {
		if <-s.Done(); link != nil {
			link.Close()
		}
	}()
	return s
}

// talk has each station send to all the others, in each reliable way.
func (r *raid) talk(stations []*pia.Session) {
	ctx, cancel := context.WithTimeout(r.Context(), 2*time.Minute)
	defer cancel()
	protocols := []message.Protocol{message.Reliable, message.Broadcast, message.Bulk}
	payload := func(from pia.Station) []byte { return bytes.Repeat(fmt.Append(nil, from.ID.Constant), 200) }
	for _, s := range stations {
		must(0, s.Await(ctx, len(stations)))
	}
	for _, s := range stations {
		for _, protocol := range protocols {
			must(0, s.Send(ctx, pia.Message{Station: pia.Everyone, Protocol: protocol, Port: uint8(s.Self().Index), Payload: payload(s.Self())}))
		}
	}
	for _, s := range stations {
		known := map[pia.Index]pia.Station{}
		for _, other := range s.Stations() {
			known[other.Index] = other
		}
		for due := len(protocols) * (len(stations) - 1); due > 0; {
			if e := must(s.Receive(ctx)); e.Kind == pia.Received {
				if due--; !bytes.Equal(e.Message.Payload, payload(known[e.Message.Station])) {
					r.Errorf("station %d got a wrong %s from %d", s.Self().Index, e.Message.Protocol, e.Message.Station)
				}
			}
		}
	}
}

func TestWhenBothHostTheLANsRoomIsMirrored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRaid(t)
		mediumtest.Host(t, &r.wireless, room(func(n *ldn.Network) { copy(n.ID.Session[:], "\x00\x00\x01") }), nil)
		time.Sleep(time.Second)
		r.enter(0, true)
		if time.Sleep(10 * time.Second); len(r.wireless.Networks()) != 2 {
			t.Errorf("a console sees %+v", r.wireless.Networks())
		}
	})
}

// TestFourStationsPlayAndPart has them come in every order of the two modes, and go again.
func TestFourStationsPlayAndPart(t *testing.T) {
	for modes := 1; modes < 15; modes++ {
		t.Run(fmt.Sprintf("%04b", modes), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRaid(t)
				var stations []*pia.Session
				for number := range 4 {
					stations = append(stations, r.enter(number, modes>>number&1 != 0))
					time.Sleep(5 * time.Second)
				}
				r.talk(stations)
				_ = stations[1].Leave(t.Context()) // All of its messages have been seen to come.
				time.Sleep(25 * time.Second)
				for _, s := range []*pia.Session{stations[0], stations[2], stations[3]} {
					if len(s.Stations()) != 3 || s.Err() != nil {
						t.Errorf("station %d knows of %d: %v", s.Self().Index, len(s.Stations()), s.Err())
					}
				}
				_ = stations[0].Leave(t.Context())
				for _, s := range stations[2:] {
					if <-s.Done(); !errors.Is(s.Err(), pia.ErrHostLeft) {
						t.Errorf("station %d ended with %v", s.Self().Index, s.Err())
					}
				}
				r.ivs.Lock()
				defer r.ivs.Unlock()
				if r.ivs.reused > 0 || len(r.ivs.tags) == 0 {
					t.Errorf("%d of %d IVs were used again", r.ivs.reused, len(r.ivs.tags))
				}
			})
		})
	}
}
