package main

// What decode --write gives Wireshark. A writer's first error stays with it, and ends the run at the next flush.

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"

	"github.com/gopacket/gopacket/layers"

	"airbridge/ldn"
	"airbridge/ldn/frame"
	"airbridge/ldn/sniff"
	"airbridge/radio/dot11"
	"airbridge/radio/pcap"
)

// openExport gives a timeline its file, if there is a path. With "-", the summary goes to standard error.
func (a *app) openExport(t *timeline, path string) (closeFile func() error, err error) {
	if path == "" {
		return func() error { return nil }, nil
	}
	out, closeFile, err := a.createCapture(path)
	if err != nil {
		return nil, err
	}
	if t.export, err = pcap.NewWriter(out, layers.LinkTypeEthernet); err != nil {
		return nil, cmp.Or(err, closeFile())
	}
	if path == "-" {
		t.silent, t.out = true, a.aside()
	}
	return closeFile, nil
}

func (t *timeline) flushExport() error {
	if t.export == nil {
		return nil
	}
	return t.export.Flush()
}

func comment(events ...event) string {
	text := make([]byte, 0, 2*lineSize)
	for _, e := range events {
		text = appendText(text, nil, e)
	}
	return string(bytes.TrimSpace(text))
}

// exportFrame writes a packet as it was captured.
func (t *timeline) exportFrame(at *sniff.Origin, events ...event) {
	if t.export != nil {
		_ = t.export.Write(at.Packet, comment(events...))
	}
}

func (t *timeline) exportEthernet(at *sniff.Origin, e dot11.Ethernet, comment string) {
	t.exported = e.Append(t.exported[:0])
	_ = t.export.Write(pcap.Packet{Time: at.Time, Link: layers.LinkTypeEthernet, Data: t.exported}, comment)
}

// exportStep writes a management frame. A step that is a packet is written with that, which follows.
func (t *timeline) exportStep(at *sniff.Origin, e stepEvent) {
	if e.Step == sniff.Request || e.Step == sniff.Response || e.Step == sniff.Disconnect {
		t.stepComment = comment(e)
	} else {
		t.exportFrame(at, e)
	}
}

// exportOther writes a packet that completes no datagram. Fragments of UDP wait for theirs.
func (t *timeline) exportOther(at *sniff.Origin, e dot11.Ethernet) {
	const protocolAt = 9
	if t.export == nil {
		return
	}
	meaning := fmt.Sprintf("%v from %s", layers.EthernetType(e.Type), e.Source)
	if packet, ok := ldn.ParsePacket(e.Payload); ok && e.Type == dot11.IPv4 {
		protocol := layers.IPProtocol(packet.Bytes[protocolAt])
		if protocol == layers.IPProtocolUDP {
			return
		}
		e.Payload, meaning = packet.Bytes, fmt.Sprintf("%s > %s: %v", packet.Source, packet.Destination, protocol)
	} else if e.Type == frame.EtherType {
		meaning, t.stepComment = cmp.Or(t.stepComment, "an LDN message"), ""
	}
	t.exportEthernet(at, e, meaning)
}

// exportDatagram writes a whole datagram, with Pia in the clear if it opened.
func (t *timeline) exportDatagram(at *sniff.Origin, e dot11.Ethernet, udp *udpEvent) {
	if t.export == nil {
		return
	}
	forms := []ldn.Datagram{udp.Datagram.Datagram}
	if udp.Pia != nil && udp.Err == nil {
		if payload, err := t.dissector.Clear(udp.Datagram); err == nil {
			forms = []ldn.Datagram{{Source: udp.Source, Destination: udp.Destination, Payload: payload}, forms[0]}
		}
	}
	id := binary.BigEndian.Uint16(e.Payload[4:])
	for _, form := range forms { // Inflated, it may no longer fit in a datagram.
		if packet, err := form.Packet(id); err == nil {
			e.Payload = packet
			t.exportEthernet(at, e, comment(udp))
			return
		}
	}
}
