package pia_test

import (
	"bytes"
	"encoding/binary"
	"flag"
	"sync"
	"testing"
	"time"

	"airbridge/pia"
	"airbridge/pia/message"
)

// numbered returns the nth message of a run. Some take several segments, and half of those compress.
func numbered(n int) pia.Message {
	payload := binary.BigEndian.AppendUint32(nil, uint32(n))
	switch n % 1940 {
	case 97:
		payload = append(payload, noise(3000)...)
	case 194:
		payload = append(payload, make([]byte, 3000)...)
	}
	return pia.Message{Station: pia.Everyone, Payload: payload, Compress: len(payload) > 4}
}

// TestEightStationsInBadWeather has every station join, talk to every other and leave, all under 30% loss with
// reordering and duplicates. One run on each kind of window is long enough to wrap its ids.
func TestEightStationsInBadWeather(t *testing.T) {
	const short = 200
	long := 1<<16 + 1000
	if testing.Short() {
		long = 2500 // Only family 3's ids, which begin near their end, wrap in that.
	}
	inLab(t, append(everyFamily, lanMode), func(l *lab) {
		l.weather.set(0.3)
		players := l.gather(pia.MaxStations)
		protocols := []message.Protocol{message.Reliable, message.Broadcast}
		if l.title.Pia.BroadcastPorts == 0 && l.title.Key != "za" {
			protocols = protocols[:1]
		}
		// The long runs go from the host to a guest, and from one guest to another.
		length := func(protocol message.Protocol, from, to pia.Index) int {
			if protocol == message.Reliable && from == 0 && to == 7 || protocol == message.Broadcast && from == 3 && to == 5 {
				return long
			}
			return short
		}
		var all sync.WaitGroup
		for _, p := range players {
			self, owed := p.Self().Index, 0
			for _, protocol := range protocols {
				for _, other := range p.Stations()[1:] {
					owed += length(protocol, other.Index, self)
				}
				all.Go(func() {
					for n := range long {
						m := numbered(n)
						if m.Protocol = protocol; n >= short {
							if m.Station = map[message.Protocol]pia.Index{message.Reliable: 7, message.Broadcast: 5}[protocol]; length(protocol, self, m.Station) == short {
								return
							}
						}
						if err := p.Send(l.Context(), m); err != nil {
							l.Error(err)
							return
						}
					}
				})
			}
			all.Go(func() { p.receiveInOrder(owed) })
		}
		all.Wait()
		for _, p := range players {
			l.check(p.Flush(l.Context()))
			if stats := p.Stats(); stats.Resent == 0 || stats.Drops["duplicate"] == 0 {
				l.Errorf("the weather was mild: %+v", stats)
			}
		}
		// Nothing has come twice, if the next event is a leave.
		l.check(players[7].Leave(l.Context()))
		for _, p := range players[:7] {
			p.expect(pia.Left)
		}
	})
}

func (p player) receiveInOrder(count int) {
	type run struct {
		from     pia.Index
		protocol message.Protocol
	}
	next := map[run]int{}
	for range count {
		e, err := p.Receive(p.t.Context())
		r := run{e.Message.Station, e.Message.Protocol}
		if err != nil || !bytes.Equal(e.Message.Payload, numbered(next[r]).Payload) {
			p.t.Errorf("station %d got %.8x (event %d) as number %d of %v: %v", p.Self().Index, e.Message.Payload, e.Kind, next[r], r, err)
			p.Close()
			return
		}
		next[r]++
	}
}

var idleStations = flag.Int("stations", 3, "how many stations idle for an hour; eight take half a minute for each family")

func TestAnIdleHourKeepsEverySeat(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes minutes under the race detector")
	}
	inLab(t, append(everyFamily, lanMode), func(l *lab) {
		players := l.gather(*idleStations)
		l.weather.set(0.3)
		time.Sleep(time.Hour)
		players[0].send(pia.Message{Station: pia.Everyone, Protocol: message.Reliable, Payload: []byte("still there?")})
		for _, p := range players[1:] {
			if p.expect(pia.Received); len(p.Stations()) != len(players) {
				l.Errorf("%+v", p.Stations())
			}
		}
	})
}
