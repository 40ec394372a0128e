package console

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/titles"
	"airbridge/pia/message"
	"airbridge/pia/packet"
)

// edit changes the messages of a type.
func edit[M message.Message](change func(M)) tamper {
	return func(_ *packet.Packet, _ *packet.Message, m message.Message) bool {
		if m, ok := m.(M); ok {
			change(m)
		}
		return true
	}
}

// withhold drops the messages of a type, or those of them of which something holds.
func withhold[M message.Message](holds ...func(M) bool) tamper {
	return func(_ *packet.Packet, _ *packet.Message, m message.Message) bool {
		typed, ok := m.(M)
		return !ok || holds != nil && !holds[0](typed)
	}
}

func withholdProtocol(id uint16) tamper {
	return func(_ *packet.Packet, raw *packet.Message, _ message.Message) bool { return raw.Protocol != id }
}

func editPacket(change func(*packet.Packet, *packet.Message)) tamper {
	return func(p *packet.Packet, raw *packet.Message, _ message.Message) bool {
		change(p, raw)
		return true
	}
}

type (
	profile = titles.Profile
	segment = *message.Segment
)

func TestEachRuleOfPiaCatchesAWrongPeer(t *testing.T) {
	const hosts, joins = true, false
	shorten := editPacket(func(_ *packet.Packet, m *packet.Message) {
		if len(m.Payload) == 840 {
			m.Payload = append(m.Payload[:300:300], m.Payload[836:]...)
		}
	})
	for i, c := range []struct {
		rule    error
		title   string
		console bool
		tamper  tamper
		profile func(*profile)
	}{
		{ErrAdvertisement, "bdsp", joins, nil, func(p *profile) { p.SystemVersion = 5 }},
		{ErrPacket, "za", hosts, editPacket(func(p *packet.Packet, _ *packet.Message) { p.Format = packet.V15 }), nil},
		{ErrAddressing, "swsh", hosts, editPacket(func(_ *packet.Packet, m *packet.Message) { m.Flags = 1 }), nil},
		{ErrAddressing, "sv", hosts, editPacket(func(p *packet.Packet, _ *packet.Message) { p.Footer = nil }), nil},
		{ErrAddressing, "frlg", joins, editPacket(func(p *packet.Packet, _ *packet.Message) { p.Flags = 0 }), nil},
		{ErrHandshake, "za", hosts, editPacket(func(p *packet.Packet, _ *packet.Message) { p.Nonce = 5 }), nil},
		{ErrHandshake, "bdsp", hosts, withhold[*message.StationAck](), nil},
		{ErrHandshake, "lgpe", joins, withhold[*message.MeshJoinResponse](), nil},
		{ErrAckOrder, "swsh", joins, withholdFirstAck(), nil},
		{ErrNoNotice, "za", joins, withhold[*message.NetStatus](), nil},
		{ErrNoNotice, "lgpe", joins, withhold[*message.LocalUpdate](), nil},
		{ErrNoNoticeAck, "pla", hosts, withhold[*message.NetStatusAck](), nil},
		{ErrNoNoticeAck, "bdsp", hosts, edit(func(a *message.LocalAck) { a.Sequence-- }), nil},
		{ErrIdentity, "lgpe", hosts, edit(func(r *message.ConnectionResponse) { r.NetworkID++ }), nil},
		{ErrIdentity, "swsh", joins, edit(func(r *message.ConnectionRequest) { r.InverseID++ }), nil},
		{ErrProtocols, "bdsp", hosts, nil, func(p *profile) { p.Protocols = p.Protocols[2:] }},
		{ErrProtocols, "frlg", hosts, edit(func(j *message.SessionJoin) { j.AppVersion++ }), nil},
		{ErrIntroduction, "swsh", hosts, shorten, nil},
		{ErrIntroduction, "lgpe", joins, nil, func(p *profile) { p.PlayerName = "" }},
		{ErrIntroduction, "za", hosts, nil, func(p *profile) { p.Token = nil }},
		{ErrSlots, "sv", joins, nil, func(p *profile) { p.Slots = 2 }},
		{ErrSlots, "swsh", joins, nil, func(p *profile) { p.Slots = 8 }},
		{ErrJoinAck, "sv", joins, nil, func(p *profile) { p.JoinAck = true }},
		{ErrJoinAck, "pla", joins, nil, func(p *profile) { p.JoinAck = false }},
		{ErrJoinResponse, "frlg", joins, withhold[*message.SessionJoinResponse](), nil},
		{ErrJoinResponse, "pla", joins, nil, func(p *profile) { p.FirstUpdate = 0 }},
		{ErrJoinResponse, "sv", joins, withhold[*message.SessionJoinResponse](), nil},
		{ErrNoUpdate, "za", joins, nil, func(p *profile) { p.SecondUpdateMS = 0 }},
		{ErrNoUpdate, "bdsp", joins, withhold[*message.MeshUpdate](), nil},
		{ErrNoProperty, "sv", joins, nil, func(p *profile) { p.PropertyAtOnce = false }},
		{ErrNoProperty, "frlg", hosts, withhold[*message.NetPropertyAck](), nil},
		{ErrNoRTT, "sv", hosts, edit(func(m *message.RoundTrip) { m.Target = 0 }), nil},
		{ErrNoProbe, "lgpe", joins, withhold(func(m *message.RoundTrip) bool { return !m.Response }), nil},
		{ErrNoClock, "bdsp", joins, withhold[*message.Sync](), nil},
		{ErrNoClock, "sv", joins, withhold[*message.Clone](), nil},
		{ErrNoKeepAlive, "lgpe", hosts, withholdProtocol(8), nil},
		{ErrNoKeepAlive, lanTitle, hosts, withhold[*message.LANKeepAlive](), nil},
		{ErrNoIdleAcks, "sv", hosts, nil, func(p *profile) { p.StreamPorts = 7 }},
		{ErrWindow, "bdsp", hosts, edit(func(s segment) { s.Flags &^= message.FlagOpening }), nil},
		{ErrWindow, "za", hosts, edit(func(s segment) { s.Pending++ }), nil},
		{ErrWindow, "sv", joins, nil, func(p *profile) { p.DestinationBits = 8 }},
		{ErrOverrun, "frlg", hosts, nil, func(p *profile) { p.Window = 7 }},
		{ErrNoWindowAck, "lgpe", hosts, edit(func(s segment) { s.Expected = 0xfffff82f }), nil},
		{ErrTransfer, "swsh", hosts, edit(func(p *message.BulkPiece) { p.Total++ }), nil},
		{ErrNoExchange, "pla", joins, withhold(func(s segment) bool { return s.Bits > 0 && !s.IsAck() }), nil},
		{ErrNoSession, lanTitle, joins, withhold[*message.LANSession](), nil},
		{ErrNoSession, lanTitle, hosts, withhold[*message.LANSessionRequest](), nil},
		{ErrOtherMode, lanTitle, hosts, editPacket(func(_ *packet.Packet, m *packet.Message) {
			if m.Protocol == 0x58 {
				m.Protocol, m.Payload = 0x24, append([]byte{1, 0x21}, make([]byte, 18)...)
			}
		}), nil},
		{ErrNonce, "swsh", hosts, editPacket(func(p *packet.Packet, _ *packet.Message) { p.Nonce = 5 }), nil},
		{ErrParting, "bdsp", joins, edit(func(r *message.MeshLeaveResponse) { r.HostIndex = 1 }), nil},
		{ErrParting, "za", joins, withhold[*message.SessionLeaveResponse](), nil},
		{ErrMigration, "swsh", hosts, withhold[*message.MeshUpdate](), nil},
		{ErrMigration, "lgpe", hosts, withhold[*message.MeshMigrationResponse](), nil},
		{ErrMigration, "sv", hosts, withhold[*message.SessionMigrationAck](), nil},
	} {
		m := &match{title: c.title, consoleHosts: c.console, tamper: c.tamper, profile: c.profile}
		t.Run(fmt.Sprint(i, "-", m), func(t *testing.T) { catches(t, m, c.rule) })
	}
	t.Run("low network id", func(t *testing.T) {
		catches(t, &match{title: "swsh", advertisement: func(n *ldn.Network) { n.AppData[3] = 0x80 }}, ErrAdvertisement)
	})
}

func withholdFirstAck() tamper {
	withheld := false
	return withhold(func(*message.StationAck) bool {
		defer func() { withheld = true }()
		return !withheld
	})
}

func catches(t *testing.T, m *match, rule error) {
	synctest.Test(t, func(t *testing.T) {
		s, err := m.start(t)
		if err == nil {
			_ = m.converse(t.Context(), s) // It fails with most of these faults.
		}
		time.Sleep(20 * time.Second)
		if verdict := m.finish(t, s, true); !errors.Is(verdict, rule) {
			t.Errorf("got %q, want %q", verdict, rule)
		}
	})
}

// TestSilenceHasEachTitlesLimit shows the deadlines to be exact, to a frame of the game.
func TestSilenceHasEachTitlesLimit(t *testing.T) {
	for title, limit := range map[string]time.Duration{"za": 10 * time.Second, "pla": 13 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			var mute, last time.Time
			m := &match{title: title, tamper: func(*packet.Packet, *packet.Message, message.Message) bool {
				if mute.IsZero() {
					mute = time.Now().Add(5 * time.Second)
				}
				if time.Now().Before(mute) {
					last = time.Now()
				}
				return time.Now().Before(mute)
			}}
			s := must(m.start(t))
			must(0, m.converse(t.Context(), s))
			verdict := <-m.verdict
			s.Close()
			if took := time.Since(last); !errors.Is(verdict, ErrSilence) || took < limit || took > limit+100*time.Millisecond {
				t.Errorf("%s: %v after %v", title, verdict, took)
			}
		})
	}
}
