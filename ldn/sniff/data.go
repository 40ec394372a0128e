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
		d.noteSequence(h.current, f)
		return false
	}
	s, opened, err := d.open(h, f, !mayWait || h.silent)
	if err != nil && mayWait && !h.silent && !errors.Is(err, ErrOtherWiFi) && !errors.Is(err, ErrSnapped) {
		return true
	}
	if d.noteSequence(s, f); err == nil && f.IsFragment() {
		err = ErrFragment
	}
	if err != nil {
		d.handler.Closed(&d.origin, err)
		return false
	}
	if d.isDuplicate(s, f, &opened) {
		d.stats.Duplicates++
		return false
	}
	for packet, err := range dot11.Packets(&f.Header, opened.Plaintext) {
		if err != nil {
			d.handler.Closed(&d.origin, err)
		} else if s.isRelayed(f, &packet) {
			d.stats.Duplicates++
		} else {
			d.deliver(packet)
		}
	}
	return false
}

func (d *Decoder) noteSequence(s *session, f *dot11.Frame) {
	if s != nil {
		d.origin.Network = &s.Network
		d.stats.Missed += s.noteSequence(&f.Header)
	}
}

func (d *Decoder) deliver(packet dot11.Ethernet) {
	if _, whole := ldn.ParsePacket(packet.Payload); packet.Type == dot11.IPv4 && !whole && d.origin.Truncated {
		d.handler.Closed(&d.origin, ErrSnapped)
		return
	}
	if packet.Type == frame.EtherType {
		packet.Payload = frame.TrimAuthentication(packet.Payload)
		d.hearMessage(packet)
	}
	d.handler.Packet(&d.origin, packet)
}

func (d *Decoder) isDuplicate(s *session, f *dot11.Frame, opened *dot11.Opened) bool {
	// tcpdump shows a frame that is handed to the kernel to encrypt, and then the frame that was sent.
	if d.content.Tap.Flags&dot11.Encrypt != 0 && f.Flags&dot11.Protected == 0 {
		return true
	}
	history := &s.flow(flow{f.Transmitter, f.Receiver}).history
	if history.IsStale(&f.Header, opened) {
		// A reader wants every packet that verifies. This is a sender whose new association was not captured.
		*history = dot11.History{}
	}
	duplicate := history.IsRetry(&f.Header) || !history.IsFresh(&f.Header, opened)
	history.Note(&f.Header)
	return duplicate
}

// open returns the content of a frame and its network. The error is nil only if that is not.
// A frame gets two turns at most, and only its last counts against a network's patience with passphrases.
func (d *Decoder) open(h *host, f *dot11.Frame, lastTurn bool) (*session, dot11.Opened, error) {
	s := h.current
	switch {
	case s == nil && h.ordinary:
		return nil, dot11.Opened{}, ErrOtherWiFi
	case s == nil:
		return nil, dot11.Opened{}, ErrNoAdvertisement
	case f.Flags&dot11.Protected == 0:
		return s, dot11.Opened{Shape: dot11.Stripped, Plaintext: f.Body}, nil
	}
	for _, known := range []*session{s, h.previous} {
		if known != nil && known.cipher != nil {
			if opened, ok := d.decrypt(known.cipher, f); ok {
				return known, opened, nil
			}
		}
	}
	if opened, err := dot11.Decrypted(f); err == nil {
		return s, opened, nil
	}
	switch {
	case d.origin.Truncated:
		return s, dot11.Opened{}, ErrSnapped
	case s.Err != nil:
		return s, dot11.Opened{}, s.Err
	case s.cipher != nil:
		return s, dot11.Opened{}, ErrCorrupt
	}
	opened, err := d.search(s, f, lastTurn)
	return s, opened, err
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
