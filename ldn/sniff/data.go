package sniff

import (
	"errors"

	"airbridge/ldn"
	"airbridge/ldn/frame"
	"airbridge/radio/dot11"
)

// hearData decodes a data frame, or reports that it waits.
func (d *Decoder) hearData(f *dot11.Frame, mayWait bool) (waits bool) {
	h := d.host(f.BSSID())
	if !f.Kind.HasPayload() {
		d.noteFrame(h.current(), f)
		return false
	}
	s, opened, err := d.open(h, f, !mayWait || h.silent)
	if err != nil && mayWait && !h.silent && !errors.Is(err, ErrOtherWiFi) && !errors.Is(err, ErrSnapped) {
		return true
	}
	if err == nil && f.IsFragment() {
		err = ErrFragment
	}
	switch {
	case err != nil:
		d.noteFrame(s, f)
		d.handler.Closed(&d.origin, err)
	case d.content.Tap.Flags&dot11.Encrypt != 0 && f.Flags&dot11.Protected == 0:
		// tcpdump shows a frame that is handed to the kernel to encrypt, and then the frame that was sent.
		d.stats.Duplicates++
	default:
		d.hearPackets(s, f, &opened)
	}
	return false
}

func (d *Decoder) hearPackets(s *session, f *dot11.Frame, opened *dot11.Opened) {
	d.origin.Network = &s.Network
	index, frameCopied := 0, false
	for packet, err := range dot11.Packets(&f.Header, opened.Plaintext) {
		if err != nil {
			d.handler.Closed(&d.origin, err)
			break
		}
		if packet.Type == frame.EtherType {
			packet.Payload = frame.TrimAuthentication(packet.Payload)
		}
		var copied bool
		if copied, frameCopied = d.recent.isCopiedPacket(f, opened, index, &packet); copied {
			d.stats.Duplicates++
		} else {
			d.deliver(packet)
		}
		index++
	}
	if !frameCopied {
		d.stats.Missed += s.noteSequence(&f.Header)
	}
}

// noteFrame counts a frame that gives no packet towards a network, if it has one, and reports whether it is a copy.
func (d *Decoder) noteFrame(s *session, f *dot11.Frame) (copied bool) {
	if s == nil {
		return false
	}
	d.origin.Network = &s.Network
	if copied = d.recent.isCopy(f) && !s.isNext(&f.Header); !copied {
		d.stats.Missed += s.noteSequence(&f.Header)
	}
	return copied
}

func (d *Decoder) deliver(packet dot11.Ethernet) {
	if _, whole := ldn.ParsePacket(packet.Payload); packet.Type == dot11.IPv4 && !whole && d.origin.Truncated {
		d.handler.Closed(&d.origin, ErrSnapped)
		return
	}
	if packet.Type == frame.EtherType {
		d.hearMessage(packet)
	}
	d.handler.Packet(&d.origin, packet)
}

// open returns the content of a frame and its network, which is nil only with an error.
// A frame gets two turns at most, and only its last counts against a network's patience with passphrases.
func (d *Decoder) open(h *host, f *dot11.Frame, lastTurn bool) (*session, dot11.Opened, error) {
	s := h.current()
	switch {
	case s == nil && h.ordinary:
		return nil, dot11.Opened{}, ErrOtherWiFi
	case s == nil && h.snapped:
		return nil, dot11.Opened{}, ErrSnapped
	case s == nil:
		return nil, dot11.Opened{}, ErrNoAdvertisement
	case f.Flags&dot11.Protected == 0:
		return s, dot11.Opened{Shape: dot11.Stripped, Plaintext: f.Body}, nil
	}
	for _, known := range h.sessions {
		if known.cipher != nil {
			if opened, ok := d.decrypt(known.cipher, f); ok {
				return known, opened, nil
			}
		}
	}
	if opened, err := dot11.Decrypted(f); err == nil {
		return s, opened, nil
	}
	if d.origin.Truncated {
		return s, dot11.Opened{}, ErrSnapped
	}
	return d.search(h, f, lastTurn)
}

// decrypt tries a frame with and without its last four bytes, which may be an FCS that the capture does not announce.
func (d *Decoder) decrypt(cipher *dot11.Cipher, f *dot11.Frame) (dot11.Opened, bool) {
	for range 2 {
		trial := *f
		if d.junkFCS {
			trial.Body = f.Body[:max(0, len(f.Body)-4)]
		}
		if opened, err := cipher.Open(&trial); err == nil {
			return opened, true
		}
		d.junkFCS = !d.junkFCS
	}
	return dot11.Opened{}, false
}
