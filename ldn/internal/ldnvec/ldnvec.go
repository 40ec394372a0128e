// Package ldnvec reads the LDN test vectors that more than one package runs.
package ldnvec

import (
	"net/netip"
	"path/filepath"
	"testing"

	"airbridge/ldn"
	"airbridge/ldn/keys"
	"airbridge/radio/dot11"
	"airbridge/radio/testvec"
)

// Entry is what every vector has.
type Entry struct {
	Name     string
	KeysFile string `json:"keys_file"`
	Protocol ldn.Protocol
}

// Keys loads the entry's key file.
func (e Entry) Keys(t testing.TB) *keys.Set {
	t.Helper()
	set, err := keys.Load(testvec.Path(t, "ldn/"+e.KeysFile))
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// Identity is how a vector names a network.
type Identity struct {
	Communication ldn.CommunicationID `json:"local_communication_id"`
	Scene         uint16              `json:"scene_id"`
	Session       testvec.Hex         `json:"session_id"`
	ServerRandom  testvec.Hex         `json:"server_random"`
	Version       uint8
}

// ID returns the network's id.
func (i Identity) ID() ldn.ID {
	return ldn.ID{Communication: i.Communication, Scene: i.Scene, Session: ldn.SessionID(i.Session)}
}

// Advertisement is the fields of one.
type Advertisement struct {
	Identity
	HostMAC        ldn.MAC `json:"host_mac"`
	Format, Band   uint8
	Channel        dot11.Channel
	Counter, Token testvec.Number
	Security       ldn.Security `json:"security_level"`
	Policy         ldn.Policy   `json:"accept_policy"`
	AppVersion     uint16       `json:"app_version"`
	Limit          int          `json:"max_participants"`
	AppData        testvec.Hex  `json:"application_data"`
	Participants   []struct {
		Index    int
		IP       netip.Addr
		MAC      ldn.MAC
		Platform ldn.Platform
		Name     string
	}
}

// Network returns what the advertisement should be read as. The vectors give one application version, for all members.
func (a *Advertisement) Network(protocol ldn.Protocol) ldn.Network {
	n := ldn.Network{
		ID: a.ID(), Protocol: protocol, Version: a.Version, Security: a.Security, ServerRandom: [16]byte(a.ServerRandom),
		Policy: a.Policy, Limit: a.Limit, AppData: a.AppData,
		Air: ldn.Air{
			BSSID: a.HostMAC, Channel: a.Channel, Format: a.Format, Counter: uint32(a.Counter), Token: uint64(a.Token),
			StatedBand: a.Band, StatedChannel: a.Channel,
		},
	}
	for _, p := range a.Participants {
		n.Members = append(n.Members, ldn.Member{Slot: p.Index, Addr: p.IP, MAC: p.MAC, Name: p.Name, Platform: p.Platform, AppVersion: a.AppVersion})
	}
	return n
}

// Authentication is a vector of a request or a response.
type Authentication struct {
	Entry
	Message testvec.Hex
	Fields  struct {
		Identity
		Status       uint8
		IsResponse   bool        `json:"is_response"`
		ClientRandom testvec.Hex `json:"client_random"`
		Name         string
		AppVersion   uint16 `json:"app_version"`
		Platform     ldn.Platform
		Challenge    *struct {
			Flags        uint8
			Token, Nonce testvec.Number
			Station      testvec.Number   `json:"station_device_id"`
			Host         testvec.Number   `json:"host_device_id"`
			StationExtra testvec.Hex      `json:"station_extra"`
			HostExtra    testvec.Hex      `json:"host_extra"`
			P            []testvec.Number `json:"list_p"`
			Q            []testvec.Number `json:"list_q"`
		}
	}
	// HostState is given with a response, which answers the entry before it.
	HostState struct {
		Token  testvec.Number
		Policy ldn.Policy `json:"accept_policy"`
	} `json:"host_state"`
}

// Authentications returns the vectors, and the messages that must be refused.
func Authentications(t testing.TB) (vectors, reject []Authentication) {
	file := testvec.Load[struct{ Vectors, Reject []Authentication }](t, testvec.Path(t, "ldn/authentication.json"))
	return file.Vectors, file.Reject
}

// Session is one whole join, frame by frame.
type Session struct {
	Entry
	Passphrase testvec.Hex
	DataKey    testvec.Hex `json:"data_key"`
	Channel    dot11.Channel
	Host       ldn.MAC `json:"host_mac"`
	Station    ldn.MAC `json:"station_mac"`
	Frames     []struct {
		Milliseconds  int `json:"t_ms"`
		Frame         testvec.Hex
		Advertisement *Advertisement
		Duplicate     bool
		Data          *struct {
			EtherType testvec.Number
			Payload   testvec.Hex
		}
	}
}

// EachSession runs a subtest for every session.
func EachSession(t *testing.T, test func(*testing.T, Session)) {
	var sessions []Session
	for _, path := range testvec.Glob(t, "ldn/session-*.json") {
		s := testvec.Load[Session](t, path)
		s.Name = filepath.Base(path)
		sessions = append(sessions, s)
	}
	testvec.Each(t, sessions, func(s Session) string { return s.Name }, test)
}
