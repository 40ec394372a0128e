package console

import (
	"math/rand/v2"
	"slices"

	"airbridge/ldn"
	"airbridge/ldn/frame"
	"airbridge/radio"
	"airbridge/radio/dot11"
)

// maxUnacknowledged is how many frames in a row a peer may leave unacknowledged, each after the card's own retries.
const maxUnacknowledged = 3

// heard is a frame from the air, or the echo of one of ours.
type heard struct {
	dot11.Radiotap
	dot11.Frame
}

// counterKey names a run of packet numbers.
type counterKey struct {
	sender     ldn.MAC
	keyID, tid uint8
}

// antenna sends and opens single frames.
type antenna struct {
	injector radio.Injector
	frames   chan heard
	failed   func(error)

	cipher         *dot11.Cipher
	pn             uint64
	sequence       uint16
	highest        map[counterKey]uint64
	unacknowledged map[ldn.MAC]int
}

func openAntenna(config Config, address ldn.MAC, ssid string, bssids []ldn.MAC, failed func(error)) (*antenna, error) {
	a := &antenna{
		frames: make(chan heard, 1024), failed: failed,
		pn:      rand.Uint64N(1 << 47), // A console starts anywhere.
		highest: map[counterKey]uint64{}, unacknowledged: map[ldn.MAC]int{},
	}
	filter := dot11.Filter{Action: []byte(frame.AdvertisementPrefix), SSID: ssid, Networks: bssids}
	var err error
	a.injector, err = config.Device.Acknowledge(radio.Tuning{Channel: config.Channel, Filter: filter, Sink: a}, address)
	return a, err
}

func (a *antenna) Monitored(packet []byte) {
	if tap, f, err := dot11.ParsePacket(slices.Clone(packet)); err == nil {
		select {
		case a.frames <- heard{tap, f}:
		default:
		}
	}
}

func (a *antenna) Managed([]byte)           {}
func (a *antenna) Delivered(dot11.Ethernet) {}
func (a *antenna) Failed(err error)         { a.failed(err) }

// htRadiotap asks for HT MCS 3, at which consoles advertise.
var htRadiotap = []byte{0, 0, 0x0d, 0, 0, 0x80, 0x08, 0, 0x18, 0, 0x07, 0, 3}

func (a *antenna) send(f dot11.Frame) {
	a.sequence += 16
	f.Sequence = a.sequence
	packet := dot11.Radiotap{Rate: 54 * dot11.Mbps, Retries: 7}.Append(nil)
	switch {
	case f.Kind == dot11.Action && f.Receiver.IsGroup():
		packet = f.Append(slices.Clone(htRadiotap))
	case f.Kind.IsData():
		a.pn++
		packet = a.cipher.Seal(packet, f.Header, keyIDFor(f.Receiver), a.pn, f.Body)
	default:
		packet = f.Append(packet)
	}
	if err := a.injector.Inject(packet); err != nil {
		a.failed(err)
	}
}

func keyIDFor(receiver ldn.MAC) uint8 { return receiver[0] & 1 }

// open returns the content of a data frame if it is protected, under the right key id, with a rising packet number.
func (a *antenna) open(f *dot11.Frame) (dot11.Ethernet, bool) {
	if a.cipher == nil || !f.Kind.HasPayload() || f.Flags&dot11.Protected == 0 {
		return dot11.Ethernet{}, false
	}
	o, err := a.cipher.Open(f)
	run := counterKey{f.Transmitter, o.KeyID, f.TID()}
	if err != nil || o.KeyID != keyIDFor(f.Receiver) || o.PN <= a.highest[run] {
		return dot11.Ethernet{}, false
	}
	a.highest[run] = o.PN
	e, err := dot11.ParseEthernet(&f.Header, o.Plaintext)
	return e, err == nil
}

// forget lets a sender's packet numbers start again.
func (a *antenna) forget(sender ldn.MAC) {
	for run := range a.highest {
		if run.sender == sender {
			delete(a.highest, run)
		}
	}
}

// isDeaf takes the echo of a frame, and reports whether it is time to give up on its receiver.
func (a *antenna) isDeaf(echo heard) bool {
	if !echo.Unacknowledged {
		delete(a.unacknowledged, echo.Receiver)
		return false
	}
	a.unacknowledged[echo.Receiver]++
	return a.unacknowledged[echo.Receiver] >= maxUnacknowledged
}
