package air

import (
	"bytes"
	"testing"
	"testing/synctest"

	"airbridge/ldn"
	"airbridge/ldn/frame"
	"airbridge/ldn/internal/ldnvec"
	"airbridge/radio"
	"airbridge/radio/dot11"
	"airbridge/radio/sim"
)

// TestHostAnswerVectors gives each request to the host's own logic, which must answer as the other implementation did.
func TestHostAnswerVectors(t *testing.T) {
	vectors, reject := ldnvec.Authentications(t)
	networkOf := func(v ldnvec.Authentication) *ldn.Network {
		return &ldn.Network{
			ID: v.Fields.ID(), Protocol: v.Protocol, Version: v.Fields.Version, ServerRandom: [16]byte(v.Fields.ServerRandom),
			Policy: v.HostState.Policy, Members: []ldn.Member{{Platform: v.Fields.Platform}}, Air: ldn.Air{Token: uint64(v.HostState.Token)},
		}
	}
	answered := 0
	for i, want := range vectors {
		if !want.Fields.IsResponse {
			continue
		}
		n, set, deviceID := networkOf(want), want.Keys(t), uint64(0)
		if want.Fields.Challenge != nil {
			deviceID = uint64(want.Fields.Challenge.Host)
		}
		request, status := judge(n, ldn.MAC{}, false, vectors[i-1].Message, set)
		if got, err := respond(n, request, status, deviceID, set); !bytes.Equal(got, want.Message) {
			t.Errorf("%s: status %d, %v", want.Name, status, err)
		}
		for _, bad := range reject {
			if _, status := judge(n, ldn.MAC{}, false, bad.Message, set); status == frame.StatusSuccess {
				t.Errorf("%s was accepted", bad.Name)
			}
		}
		answered++
	}
	if answered == 0 {
		t.Error("no responses")
	}
}

// TestSessionVectors hosts each recorded network, and plays the recorded station's frames at it.
func TestSessionVectors(t *testing.T) {
	ldnvec.EachSession(t, func(t *testing.T, s ldnvec.Session) {
		inLab(t, sim.Config{}, func(l *lab) {
			var host ldn.Hosted
			var packets [][]byte
			for i, step := range s.Frames {
				f, err := dot11.Parse(step.Frame)
				l.check(err)
				switch {
				case step.Advertisement != nil && host == nil:
					n := step.Advertisement.Network(s.Protocol)
					n.Passphrase, n.Air.Channel, n.Air.NoChallenge = s.Passphrase, s.Channel, true // Our token would be another.
					host = l.hostOn(New(Config{Keys: s.Keys(t)}, radio.NewCard(l.device(), l.options)), n, nil)
				case step.Advertisement != nil:
					got, want := host.Network().Members, step.Advertisement.Network(s.Protocol).Members
					if len(got) != len(want) || got[len(got)-1] != want[len(want)-1] {
						l.Errorf("frame %d: our table is %+v, theirs %+v", i, got, want)
					}
				case f.Transmitter == s.Station:
					l.air.Inject(s.Channel, f)
					if step.Data != nil && dot11.EtherType(step.Data.EtherType) == dot11.IPv4 && !step.Duplicate {
						packets = append(packets, step.Data.Payload)
					}
				case f.Kind == dot11.Deauthentication:
					l.check(host.Kick(s.Station))
				}
				synctest.Wait()
			}
			if l.expect(host, packets...); len(packets) == 0 {
				l.Error("the session has no packets")
			}
		})
	})
}
