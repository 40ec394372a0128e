package pia_test

import (
	"bytes"
	"context"
	"errors"
	"net"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/ldn"
	"airbridge/pia"
	"airbridge/pia/message"
	"airbridge/pia/packet"
	"airbridge/pia/reliable"
)

func TestStationsComeAndGo(t *testing.T) {
	inLab(t, everyProfile, func(l *lab) {
		players := l.gather(4)
		time.Sleep(5 * time.Second)
		hostClock, _ := players[0].Clock()
		for i, p := range players {
			for _, s := range p.Stations()[1:] {
				roundTrip := 2 * time.Millisecond
				if i > 0 && !s.Host && l.wire == nil {
					roundTrip *= 2 // The host relays it.
				}
				if other := players[s.Index].Self(); s.Name != other.Name || s.ID != other.ID || s.Host != (s.Index == 0) || s.RoundTrip.Round(time.Millisecond) != roundTrip {
					l.Errorf("station %d knows %+v, which is %+v", i, s, other)
				}
			}
			if clock, known := p.Clock(); known != (i == 0 || l.title.Pia.Family != 16) || known && (clock-hostClock).Abs() > 2*time.Millisecond {
				l.Errorf("station %d has the clock %v (%v), and the host %v", i, clock, known, hostClock)
			}
		}

		start := time.Now()
		if l.check(players[1].Leave(l.Context())); time.Since(start) > 50*time.Millisecond || !errors.Is(players[1].Err(), net.ErrClosed) {
			l.Errorf("leaving took %v: %v", time.Since(start), players[1].Err())
		}
		l.check(players[0].Kick(2))
		if e := players[0].expect(pia.Left); e.Station.Index != 1 || e.Err != nil || !errors.Is(players[0].expect(pia.Left).Err, pia.ErrKicked) {
			l.Errorf("%+v", e)
		}
		players[3].expect(pia.Left)
		players[3].expect(pia.Left)
		if <-players[2].Done(); !errors.Is(players[2].Err(), pia.ErrKicked) && !errors.Is(players[2].Err(), ldn.ReasonKicked) {
			l.Error(players[2].Err())
		}

		late := must(l.tryJoin())
		if e := players[3].expect(pia.Joined); e.Station.Index != 1 || late.Self().Index != 1 {
			l.Errorf("the free seat was not given again: %+v", e)
		}
		players[3].send(pia.Message{Station: 1, Protocol: message.Reliable, Payload: []byte("a new stream")})
		late.expect(pia.Joined)
		late.expect(pia.Joined)
		late.expect(pia.Received)

		l.check(players[0].Leave(l.Context()))
		for _, p := range []player{late, players[3]} {
			if <-p.Done(); !errors.Is(p.Err(), pia.ErrHostLeft) {
				l.Error(p.Err())
			}
		}
	})
}

func TestSilenceEndsASeatAfterTenSeconds(t *testing.T) {
	inLab(t, everyFamily, func(l *lab) {
		players := l.gather(3)
		time.Sleep(5 * time.Second)
		players[0].send(pia.Message{Station: 1, Protocol: message.Reliable})
		players[1].seat.mute.Store(true)
		start := time.Now()
		e := players[0].expect(pia.Left)
		if took := time.Since(start); !errors.Is(e.Err, pia.ErrSilent) || took < 9*time.Second || took > 10*time.Second+5*time.Millisecond {
			l.Errorf("%v after %v", e.Err, took)
		}
		if first, second := players[0].Flush(l.Context()), players[0].Flush(l.Context()); !errors.Is(first, pia.ErrUndelivered) || second != nil {
			l.Error(first, second)
		}
		players[2].expect(pia.Left)
		if <-players[1].seat.Done(); !errors.Is(players[1].seat.Err(), ldn.ReasonKicked) {
			l.Error(players[1].seat.Err())
		}
		players[0].seat.mute.Store(true)
		if <-players[2].Done(); !errors.Is(players[2].Err(), pia.ErrSilent) {
			l.Error(players[2].Err())
		}
	})
}

func TestLeavingTheNetworkIsLeavingTheSession(t *testing.T) {
	inLab(t, []string{"swsh", "za"}, func(l *lab) {
		players := l.gather(2)
		start := time.Now()
		l.check(players[1].seat.Close())
		if players[0].expect(pia.Left); time.Since(start) > time.Second {
			l.Error(time.Since(start))
		}
	})
}

func TestGuestsJoinAtOnce(t *testing.T) {
	inLab(t, everyFamily, func(l *lab) {
		l.host(pia.MaxStations)
		l.weather.set(1)
		var joining sync.WaitGroup
		sessions := make([]*pia.Session, 3)
		for i := range sessions {
			_, transport, config := l.arrive()
			joining.Go(func() { sessions[i] = must(pia.Join(l.Context(), transport, config)) })
		}
		l.weather.set(0)
		joining.Wait()
		time.Sleep(5 * time.Second)
		for _, s := range sessions {
			l.Cleanup(s.Close)
			if len(s.Stations()) != 4 {
				l.Errorf("%+v", s.Stations())
			}
		}
	})
}

// TestGuestsMeetAfterAnOutage loses all of one guest's long messages to the other, so that only one of them is connected.
func TestGuestsMeetAfterAnOutage(t *testing.T) {
	inLab(t, []string{"lgpe", "swsh"}, func(l *lab) {
		players := l.gather(2)
		s, transport, config := l.arrive()
		s.cut.Store(new(func(p ldn.Packet) bool {
			return p.Destination == players[1].Self().Address.Addr() && len(p.Bytes) > 800
		}))
		late := l.add(must(pia.Join(l.Context(), transport, config)), s)
		if time.Sleep(25 * time.Second); len(players[1].Stations()) != 2 {
			l.Fatal("they have met already")
		}
		s.cut.Store(nil)
		if time.Sleep(15 * time.Second); len(players[1].Stations()) != 3 || len(late.Stations()) != 3 {
			l.Error(players[1].Stations(), late.Stations())
		}
	})
}

func TestJoinFailures(t *testing.T) {
	inLab(t, []string{"swsh", "sv"}, func(l *lab) {
		host := l.host(pia.MaxStations)
		key := l.title.GameKey
		l.title.GameKey = []byte("another game key")
		if _, err := l.tryJoin(); !errors.Is(err, pia.ErrWrongKey) {
			l.Error(err)
		}
		l.title.GameKey = key
		host.Close()
		if _, err := l.tryJoin(); !errors.Is(err, pia.ErrNoAnswer) {
			l.Error(err)
		}
	})
	inLab(t, []string{lanMode}, func(l *lab) {
		l.host(2)
		_, late, config := l.arrive()
		must(l.tryJoin())
		if _, err := pia.Join(l.Context(), late, config); !errors.Is(err, pia.ErrRefused) {
			l.Error(err)
		}
	})
}

func TestWhatCannotBeSent(t *testing.T) {
	inLab(t, []string{"bdsp"}, func(l *lab) {
		players := l.gather(2)
		for _, m := range []pia.Message{
			{Protocol: message.Broadcast}, {Protocol: message.Bulk}, {Protocol: message.Mesh}, {Protocol: "0x58"}, {Protocol: "nonsense"}, {Protocol: "256"},
			{Protocol: message.Reliable, Port: pia.MaxPort + 1}, {Protocol: message.Reliable, Payload: make([]byte, reliable.MaxMessage+1)},
			{Protocol: message.Unreliable, Payload: make([]byte, pia.MaxUnreliable+1)},
		} {
			if err := players[1].Send(l.Context(), m); !errors.Is(err, pia.ErrInvalid) {
				l.Errorf("%s: %v", m.Protocol, err)
			}
		}
		if err := players[1].Send(l.Context(), pia.Message{Station: 1, Protocol: message.Reliable}); !errors.Is(err, pia.ErrNoStation) {
			l.Error(err)
		}
		if !errors.Is(players[1].Kick(0), pia.ErrInvalid) || !errors.Is(players[0].SetGameData(make([]byte, 369)), pia.ErrInvalid) {
			l.Error("a guest kicks, or the data overflows")
		}
		for sent, got := range map[message.Protocol]message.Protocol{"clone": "clone", "0x99": "0x99", "124": message.Reliable} {
			players[1].send(pia.Message{Protocol: sent, Port: 3})
			if m := players[0].expect(pia.Received).Message; m.Protocol != got || m.Port != 3 || m.Station != 1 {
				l.Errorf("%+v", m)
			}
		}
	})
}

func TestTheLongestPayloadsFitInAPacket(t *testing.T) {
	inLab(t, everyProfile, func(l *lab) {
		players := l.gather(2)
		for protocol, size := range map[message.Protocol]int{message.Unreliable: pia.MaxUnreliable, message.Reliable: reliable.MaxMessage} {
			players[0].send(pia.Message{Station: 1, Protocol: protocol, Payload: noise(size), Compress: true})
			if m := players[1].expect(pia.Received).Message; !bytes.Equal(m.Payload, noise(size)) {
				l.Errorf("%s: %d bytes", protocol, len(m.Payload))
			}
		}
	})
}

func TestASlowReceiverHoldsItsSenderUp(t *testing.T) {
	inLab(t, []string{"lgpe", "za"}, func(l *lab) {
		players, sent := l.gather(2), 0
		ctx, cancel := context.WithTimeout(l.Context(), time.Minute)
		defer cancel()
		for ; ; sent++ {
			m := numbered(sent)
			if m.Protocol = message.Reliable; players[0].Send(ctx, m) != nil {
				break
			}
		}
		if sent < pia.MaxBacklog || sent > pia.MaxBacklog+1000 || players[1].Stats().Drops[pia.DropBacklog] == 0 {
			l.Errorf("%d were taken", sent)
		}
		players[1].receiveInOrder(sent)
	})
}

func TestTransfersInBadWeather(t *testing.T) {
	blocks := [][]byte{noise(1), noise(1384), append(make([]byte, 5000), noise(57344)...), noise(reliable.MaxBlock)}
	inLab(t, []string{"swsh", lanMode, "pla", "sv", "za"}, func(l *lab) {
		players := l.gather(3)
		l.weather.set(0.3)
		for i, block := range blocks {
			m := pia.Message{Station: pia.Everyone, Protocol: message.Bulk, Payload: block, Compress: i == 2}
			if l.title.Pia.Family != 4 {
				m.Protocol, m.Transfer = message.Stream, uint8(i)
				if err := players[0].Send(l.Context(), m); !errors.Is(err, pia.ErrNotPosted) {
					l.Fatal(err)
				}
				for _, p := range players[1:] {
					l.check(p.Expect(l.Context(), 0, 0, m.Transfer, len(block)))
					if e := players[0].expect(pia.Posted); e.Capacity != len(block) || e.Message.Transfer != m.Transfer {
						l.Fatalf("%+v", e)
					}
				}
			}
			players[0].send(m)
			for _, p := range players[1:] {
				if got := p.expect(pia.Received).Message; !bytes.Equal(got.Payload, block) || got.Transfer != m.Transfer {
					l.Errorf("block %d has %d bytes", i, len(got.Payload))
				}
			}
		}
		l.check(players[0].Flush(l.Context()))
	})
}

func TestGameDataAndPlayersAreAdvertised(t *testing.T) {
	inLab(t, []string{"swsh", lanMode, "frlg"}, func(l *lab) {
		players := l.gather(3)
		synctest.Wait()
		l.check(players[0].SetGameData([]byte("playing")))
		if time.Sleep(time.Second); string(players[2].GameData()) != "playing" {
			l.Errorf("%q", players[2].GameData())
		}
		if l.title.Key == "frlg" {
			if h, _, _ := packet.ParseAppHeader6(players[1].seat.Network().AppData); h.Players != 3 {
				l.Errorf("%+v", h)
			}
		}
	})
}

// TestMoreBlocksThanThereIsRoomFor has them wait their turn.
func TestMoreBlocksThanThereIsRoomFor(t *testing.T) {
	inLab(t, []string{lanMode}, func(l *lab) {
		const blocks = reliable.MaxHeld/reliable.MaxBlock + 2
		players, block := l.gather(2), noise(reliable.MaxBlock)
		for port := range uint8(blocks) {
			players[0].send(pia.Message{Station: 1, Protocol: message.Bulk, Port: port, Payload: block})
		}
		for range blocks {
			if m := players[1].expect(pia.Received).Message; !bytes.Equal(m.Payload, block) {
				l.Errorf("port %d: %d bytes", m.Port, len(m.Payload))
			}
		}
		if l.check(players[0].Flush(l.Context())); players[1].Stats().Drops[reliable.DropNoRoom] == 0 {
			l.Error("there was room for all")
		}
	})
}
