package main

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/sniff"
	"airbridge/pia/dissect"
	"airbridge/pia/packet"
	"airbridge/radio/dot11"
	"airbridge/radio/pcap"
)

// timeline shows what a sniff.Decoder finds, and exports it.
type timeline struct {
	flags     *decodeFlags
	dissector *dissect.Dissector
	out       *display
	// silent leaves out everything but the summary.
	silent   bool
	export   *pcap.Writer
	exported []byte
	// games labels networks by the table alone, whatever --title says.
	games gameFlags
	start time.Time

	networks   map[ldn.ID]ldn.Network
	summary    decodeSummary
	findings   findings
	udp        udpEvent
	fields     [8 << 10]byte
	lastMoment moment
	// stepComment explains the LDN message that is exported next.
	stepComment string
}

func newTimeline(f *decodeFlags, dissector *dissect.Dissector, out *display) *timeline {
	return &timeline{flags: f, dissector: dissector, out: out, games: gameFlags{table: f.game.table}, networks: map[ldn.ID]ldn.Network{}}
}

func (t *timeline) show(at *sniff.Origin, e event) {
	if !t.silent {
		t.lastMoment = moment{at.Number, at.Time, t.start}
		t.out.showAt(&t.lastMoment, e)
	}
}

func (t *timeline) shows(at *sniff.Origin, members ...ldn.Member) bool {
	for _, m := range members {
		if t.flags.filter.showsMember(at.Network, m) {
			return t.shows(at)
		}
	}
	return members == nil && t.flags.filter.showsNetwork(at.Network, &t.games)
}

// Network implements sniff.Handler.
func (t *timeline) Network(at *sniff.Origin, news ldn.Sighting) {
	if len(t.networks) >= sniff.MaxHosts {
		clear(t.networks)
	}
	before, known := t.networks[news.Network.ID]
	t.networks[news.Network.ID] = news.Network.Clone()
	if !t.shows(at) {
		return
	}
	if news.Err != nil {
		t.summary.count(news.Err, at)
	}
	e, arrival := t.games.list(news).event(), "present"
	if opened, ok := e.(networkEvent); ok && !bytes.Equal(before.AppData, news.Network.AppData) {
		opened.detail = describeAppData(news.Network.AppData, t.flags.excerpt)
		e = opened
	}
	if t.show(at, e); known {
		arrival = "joined"
	}
	comments := []event{e}
	for _, change := range memberEvents(before.Members, news.Network.Members, arrival) {
		if t.shows(at, ldn.Member{Addr: change.IP, MAC: change.MAC, Name: change.Name}) {
			t.show(at, change)
			comments = append(comments, change)
		}
	}
	t.exportFrame(at, comments...)
}

// describeAppData explains Pia's header, if the data seems to have one.
func describeAppData(data []byte, most int) string {
	const longestHeader5 = 24
	if h, game, err := packet.ParseAppHeader6(data); err == nil {
		return fmt.Sprintf("  Pia 6, %d players, password set: %v; the game's data: %s", h.Players, h.Password != [16]byte{}, excerpt(game, most))
	}
	if h, game, err := packet.ParseAppHeader5(data); err == nil && h.Size <= longestHeader5 && data[10] == 0 && data[11] == 0 {
		return fmt.Sprintf("  Pia 5, network %08x, password set: %v; the game's data: %s", h.NetworkID, h.PasswordCRC != 0, excerpt(game, most))
	}
	return "  application data: " + excerpt(data, most)
}

// keyEvent is a network's CCMP key.
type keyEvent struct {
	Session hexBytes `json:"session_id"`
	Key     hexBytes `json:"data_key"`
}

func (keyEvent) kind() string { return "key" }

func (e keyEvent) text() string {
	return fmt.Sprintf("%.4x has the CCMP key %s, of type tk to Wireshark", []byte(e.Session), hex.EncodeToString(e.Key))
}

// Opened implements sniff.Handler.
func (t *timeline) Opened(at *sniff.Origin, passphrase []byte, key dot11.Key) {
	t.findings.passphrase(&t.flags.game, at.Network, passphrase)
	if t.flags.showKeys && t.shows(at) {
		t.show(at, keyEvent{at.Network.ID.Session[:], key[:]})
	}
}

// stepEvent is a step of joining or leaving.
type stepEvent struct {
	Step    sniff.StepKind `json:"step"`
	Station ldn.MAC        `json:"station"`
	Code    int            `json:"code"`
	Name    string         `json:"name,omitempty"`
	line    string
}

func (stepEvent) kind() string   { return "step" }
func (e stepEvent) text() string { return e.line }

// Step implements sniff.Handler.
func (t *timeline) Step(at *sniff.Origin, step sniff.Step) {
	if t.shows(at, ldn.Member{MAC: step.Station, Name: step.Name}) {
		e := stepEvent{step.Kind, step.Station, step.Code, step.Name, step.String()}
		t.show(at, e)
		t.exportStep(at, e)
	}
}

// Closed implements sniff.Handler. Only the first frame for each reason gets a line; the summary counts the rest.
func (t *timeline) Closed(at *sniff.Origin, why error) {
	if !t.shows(at) {
		return
	}
	reason := t.summary.count(why, at)
	if reason.Frames == 1 && at.Network != nil {
		t.show(at, *reason)
	}
	if at.Network != nil {
		t.exportFrame(at, *reason)
	}
}

// Packet implements sniff.Handler.
func (t *timeline) Packet(at *sniff.Origin, e dot11.Ethernet) {
	var d *dissect.Datagram
	if e.Type == dot11.IPv4 {
		d = t.dissector.Add(at.Network, e.Source, e.Payload, at.Time)
	}
	filter := &t.flags.filter
	if d == nil {
		if t.shows(at, ldn.Member{MAC: e.Source}, ldn.Member{MAC: e.Destination}) && !filter.selectsProtocols() {
			t.summary.Other++
			t.exportOther(at, e)
		}
		return
	}
	if d.Found != nil {
		t.findings.gameKey(t.flags, at.Network, *d.Found)
	}
	t.udp = udpEvent{d, filter.messages(d.Pia), t.udp.meanings[:0], at.Network, t.flags.excerpt}
	t.udp.explain(t.dissector, t.fields[:])
	from, to := ldn.Member{Addr: d.Source.Addr(), MAC: e.Source}, ldn.Member{Addr: d.Destination.Addr(), MAC: e.Destination}
	if !t.shows(at, from, to) {
		return
	}
	if d.Err != nil {
		t.summary.count(d.Err, at)
	}
	if filter.selectsProtocols() && len(t.udp.messages) == 0 {
		return
	}
	if t.summary.Datagrams++; d.Pia != nil {
		t.summary.Pia++
	}
	t.show(at, &t.udp)
	t.exportDatagram(at, e, &t.udp)
}

// run shows a whole capture and then its summary, and returns the error that ended the reading.
func (t *timeline) run(packets packetRun, decoder *sniff.Decoder, beforeSummary func()) (err error) {
	var p pcap.Packet
	for p, err = range packets {
		if p.Number == 1 {
			t.start = p.Time
		}
		if err == nil {
			decoder.Add(p)
		}
	}
	decoder.Flush()
	beforeSummary()
	for _, e := range t.findings.entries {
		t.out.show(titleEntryEvent{e.TOML()})
	}
	if lost := t.dissector.Lost(); lost > 0 {
		t.summary.count(errLostDatagram, &sniff.Origin{}).Frames = lost
	}
	t.summary.finish(decoder.Stats(), errors.Is(err, pcap.ErrCutOff))
	t.out.show(t.summary)
	return err
}
