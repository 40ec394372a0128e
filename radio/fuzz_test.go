package radio_test

import (
	"bytes"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/radio"
	"airbridge/radio/dot11"
	"airbridge/radio/sim"
)

// A script is a run of steps: the kind and flags of a frame, a byte that picks its three addresses and what to do with
// it, the length of its body, and the body.
const (
	sealIt   = 0x40
	thenWait = 0x80
)

var cast = [4]dot11.MAC{testBSS.BSSID, {2, 0, 0, 0, 0, 2}, {2, 0, 0, 0, 0, 3}, dot11.Broadcast}

func step(kind dot11.Kind, flags dot11.Flags, to, from, third, how byte, body string) []byte {
	return append([]byte{byte(kind), byte(flags), to | from<<2 | third<<4 | how, byte(len(body))}, body...)
}

func (s *scene) play(script []byte) {
	const maxSteps = 64
	cipher := dot11.NewCipher(*testBSS.Key)
	for n := uint16(0); len(script) >= 4 && n < maxSteps; n++ {
		picks, end := script[2], min(len(script), 4+int(script[3]))
		f := dot11.Frame{Header: dot11.Header{
			Kind: dot11.Kind(script[0]), Flags: dot11.Flags(script[1]), Sequence: n / 2 << 4,
			Receiver: cast[picks&3], Transmitter: cast[picks>>2&3], Address3: cast[picks>>4&3],
		}, Body: script[4:end]}
		if picks&sealIt != 0 {
			f.Body, f.Flags = cipher.Seal(nil, f.Header, 0, uint64(n), f.Body)[f.Size():], f.Flags|dot11.Protected
		}
		s.air.Inject(testBSS.Channel, f)
		if s.sent(); picks&thenWait != 0 {
			time.Sleep(100 * time.Millisecond)
		}
		script = script[end:]
	}
}

// FuzzFrames plays any frames, in anyone's name, at an access point and at a station that is associating or has.
// Afterwards the access point must serve a newcomer, and no goroutine may be left.
func FuzzFrames(f *testing.F) {
	const association, packet = "\x31\x04\x0a\x00\x00\x03net\x01\x01\x82", "\xaa\xaa\x03\x00\x00\x00\x88\xb5data"
	for mode := range byte(4) {
		f.Add(mode, slices.Concat(
			step(dot11.ProbeResponse, 0, 1, 0, 0, 0, "timestmp\x64\x00\x11\x05"),
			step(dot11.Authentication, 0, 1, 0, 0, thenWait, "\x00\x00\x02\x00\x01\x00"),
			step(dot11.AssociationRequest, 0, 0, 2, 0, 0, association),
			step(dot11.Data, dot11.ToDS, 0, 2, 3, sealIt, packet),
			step(dot11.QoSData, 0, 3, 2, 0, sealIt|thenWait, packet),
			step(dot11.Action, 0, 1, 0, 0, 0, "\x03\x00\x07\x02\x10\x00\x00\x10\x00"),
			step(dot11.Deauthentication, 0, 3, 0, 0, 0, "\x03\x00"),
		))
	}
	f.Fuzz(func(t *testing.T, mode byte, script []byte) {
		options := radio.Options{Strategy: []radio.Strategy{radio.Raw, radio.Anchored}[mode&1]}
		withAP(t, sim.Quirks{}, options, func(t *testing.T, s *scene) {
			card, associated := radio.NewCard(s.air.NewDevice(sim.Quirks{}), options), make(chan *radio.Station)
			if mode&2 != 0 { // The script alone answers the station, until it ends.
				check(t, s.ap.Close())
			}
			go func() {
				station, err := card.Associate(t.Context(), radio.StationConfig{BSS: testBSS, Address: cast[1]}, new(recorder))
				if _, refused := errors.AsType[*radio.RefusedError](err); err == nil {
					station.SetPeers(cast[2:3])
				} else if !refused && !errors.Is(err, radio.ErrNoResponse) && !errors.Is(err, radio.ErrNotAcknowledged) && !errors.Is(err, radio.ErrNotAcknowledging) {
					t.Error(err)
				}
				associated <- station
			}()
			synctest.Wait()
			s.play(script)
			if station := <-associated; station != nil {
				check(t, station.Close())
			}
			if mode&2 != 0 {
				return
			}
			newcomer, err := s.associate(t, dot11.MAC{2, 0, 0, 0, 0, 4})
			check(t, err)
			message := bytes.Repeat([]byte("news"), 100) // No step is so long.
			check(t, newcomer.Send(dot11.Ethernet{Destination: testBSS.BSSID, Type: control, Payload: message}))
			if synctest.Wait(); !slices.Contains(s.handler.payloads, string(message)) {
				t.Error("the newcomer was not heard")
			}
		})
	})
}
