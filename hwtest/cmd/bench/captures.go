package main

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/netip"
	"os"
	"strings"

	"github.com/gopacket/gopacket/layers"

	"airbridge/ldn"
	"airbridge/ldn/keys"
	"airbridge/ldn/sniff/snifftest"
	"airbridge/ldn/titles"
	"airbridge/pia/message"
	"airbridge/pia/packet"
	"airbridge/radio/dot11"
	"airbridge/radio/pcap"
)

// content is what a capture holds. Its datagrams have 60 to 1454 bytes.
type content int

const (
	randomOnAir content = iota
	unreliableOnAir
	// piaOnAir has reliable messages and acknowledgements too, which are explained and joined.
	piaOnAir
	// crowded is piaOnAir, with nine frames in ten from 40 ordinary networks.
	crowded
	// piaOnWire is LAN mode.
	piaOnWire
)

// datagrams returns how many of a capture's frames are the game's.
func (c content) datagrams(frames int) int {
	if c == crowded {
		return frames / 10
	}
	return frames
}

var (
	keyFile    = fmt.Sprintf("aes_kek_generation_source = %032x\naes_key_generation_source = %032x\nmaster_key_00 = %032x\n", 1, 2, 3)
	keySet, _  = keys.Parse(strings.NewReader(keyFile))
	scarlet, _ = titles.Builtin().ByKey("sv")
	// captured is the network of every capture.
	captured = snifftest.NewNetwork(scarlet.NewNetwork(ldn.Member{}), keySet)
)

// writeCapture writes a file, with gzip if its name says so, and the keys that open it.
func (b *bench) writeCapture(name string, c content, frames int) error {
	file, err := os.Create(b.path(name))
	if err != nil {
		return err
	}
	if strings.HasSuffix(name, ".gz") {
		packed := gzip.NewWriter(file)
		err = errors.Join(c.write(packed, frames), packed.Close())
	} else {
		err = c.write(file, frames)
	}
	return errors.Join(err, file.Close(), os.WriteFile(b.path("keys"), []byte(keyFile), 0o600))
}

func (c content) write(out io.Writer, frames int) error {
	session, err := packet.DeriveLDNSession(packet.V11, packet.Key(scarlet.GameKey), captured.ID.Session, nil)
	if err != nil {
		return err
	}
	w, err := pcap.NewWriter(out, layers.LinkTypeIEEE80211Radio)
	if c == piaOnWire {
		session = packet.DeriveLANSession(packet.Key(scarlet.GameKey), packet.KeyParameter{})
	}
	var (
		codec packet.Codec
		talk  [2]talker
	)
	source, noise := rand.NewChaCha8([32]byte{}), make([]byte, 1454)
	for i := 0; i < frames && err == nil; i++ {
		if i%50 == 0 {
			_ = w.Write(c.announcement(i), "") // An error shows in the next call too.
		}
		payload := noise[:60+rand.New(source).IntN(1454-60+1)]
		if _, _ = source.Read(payload); c == crowded && i%10 != 0 {
			err = w.Write(snifftest.Packet(i, neighbour(i, payload)), "")
			continue
		}
		slot := int(source.Uint64() % 2)
		if c != randomOnAir {
			p := packet.Packet{Header: packet.Header{Format: packet.V11, Encrypted: true, Nonce: uint64(i)}, Messages: talk[slot].next(payload, c != unreliableOnAir)}
			payload, err = codec.Seal(nil, &p, session, packet.Sender{Addr: captured.Members[slot].Addr})
		}
		if c == piaOnWire {
			err = errors.Join(err, w.Write(onWire(i, captured.Broadcast(slot, payload)), ""))
		} else {
			err = errors.Join(err, w.Write(snifftest.Packet(i, captured.Say(slot, payload)), ""))
		}
	}
	return errors.Join(err, w.Flush())
}

// talker makes a station's messages. In a mix every third packet has a reliable one, and every third an acknowledgement as well.
type talker struct{ packets, reliable uint32 }

// next returns messages that make a packet of about the size of some noise.
func (t *talker) next(noise []byte, mixed bool) []packet.Message {
	const headers, ackSize, unreliable, reliable = 28 + 16 + 15, 48, 0x68, 0x7c
	segment := func(s *message.Segment) packet.Message {
		return packet.Message{Protocol: reliable, Payload: message.Dialect{Family: packet.V11}.Append(nil, s)}
	}
	switch t.packets++; {
	case mixed && t.packets%3 == 0:
		flags := uint16(message.FlagData | message.FlagStart | message.FlagEnd)
		if t.reliable++; t.reliable == 1 {
			flags |= message.FlagOpening
		}
		return []packet.Message{segment(&message.Segment{Flags: flags, Sequence: t.reliable, Pending: t.reliable, Data: noise[min(headers+9, len(noise)-1):]})}
	case mixed && t.packets%3 == 1:
		ack := &message.Segment{Pending: t.reliable + 1, Acks: []message.Ack{{ID: uint16(t.reliable)}}}
		return []packet.Message{{Protocol: unreliable, Payload: noise[min(headers+ackSize, len(noise)-1):]}, segment(ack)}
	}
	return []packet.Message{{Protocol: unreliable, Payload: noise[headers:]}}
}

// announcement returns what the key of a capture's datagrams comes from.
func (c content) announcement(number int) pcap.Packet {
	if c != piaOnWire {
		return snifftest.Packet(number, captured.Advertisement())
	}
	e := captured.Broadcast(0, (&packet.BrowseReply{Session6: new(packet.Session6)}).Append(nil))
	d, _ := new(ldn.Reassembler).Add(e.Payload, snifftest.Time(number))
	d.Source = netip.AddrPortFrom(d.Source.Addr(), packet.BrowsePort6)
	e.Payload, _ = d.Packet(uint16(number)) // It fitted before.
	return onWire(number, e)
}

func onWire(number int, e dot11.Ethernet) pcap.Packet {
	return pcap.Packet{Time: snifftest.Time(number), Link: layers.LinkTypeEthernet, Data: e.Append(nil)}
}

// neighbour returns a beacon or a protected data frame of an ordinary network.
func neighbour(number int, noise []byte) dot11.Frame {
	bssid := dot11.MAC{2, 0x77, 0, 0, 0, byte(number / 10 % 40)}
	header := dot11.Header{Kind: dot11.Beacon, Receiver: dot11.Broadcast, Transmitter: bssid, Address3: bssid}
	if number%10 < 3 {
		return dot11.Frame{Header: header, Body: append(make([]byte, 12), "\x00\x04home\x01\x04\x82\x84\x8b\x96"...)}
	}
	header.Kind, header.Flags, header.Receiver = dot11.Data, dot11.FromDS|dot11.Protected, dot11.MAC{2, 0x78, 0, 0, 0, 1}
	noise[3] = 0x20 // CCMP's extended IV
	return dot11.Frame{Header: header, Body: noise}
}
