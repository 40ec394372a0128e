package titles

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"airbridge/ldn"
)

// LinkCode says where a game advertises the code that its players agree on.
type LinkCode string

// The places.
const (
	// CodeInPassword is Pia's own way.
	CodeInPassword LinkCode = "password"
	// CodeInData is that with the code filled up with zeros, and again at the start of the game's data, with its length.
	CodeInData  LinkCode = "password-and-data"
	CodeInScene LinkCode = "scene"
)

// Hex is bytes that a title file has as hexadecimal digits.
type Hex []byte

// MarshalText returns the digits.
func (h Hex) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h), nil }

// UnmarshalText reads the digits.
func (h *Hex) UnmarshalText(text []byte) (err error) {
	if *h, err = hex.AppendDecode(nil, text); err != nil {
		return errors.New("it must be pairs of hexadecimal digits, with nothing between them")
	}
	return nil
}

// Mode is how one of a game's activities differs between local wireless and LAN mode.
type Mode struct {
	// Scene is also the number of the game mode.
	Scene uint16 `toml:"scene"`
	// Seats is the limit that a searcher in LAN mode matches. Zero stands for the network's.
	Seats uint8 `toml:"seats,omitempty"`
	// NoData says that a session in LAN mode has none of the game's data.
	NoData bool `toml:"no_data,omitempty"`
	// Attributes says that a searcher in LAN mode matches attributes, which an advertisement lacks.
	Attributes bool `toml:"attributes,omitempty"`
	// LocalOnly says that LAN mode has no such activity.
	LocalOnly bool `toml:"local_only,omitempty"`
}

// Profile is what a title demands of a station in its Pia session, beyond what its family does.
// docs/titles.md describes each setting. One that is zero has its default.
type Profile struct {
	// Family is the version of the packet header.
	Family        uint8 `toml:"family"`
	SystemVersion uint8 `toml:"system_version,omitempty"`
	// LANVersion is the system version in LAN mode, which a title without one lacks.
	LANVersion uint8    `toml:"lan_version,omitempty"`
	LinkCode   LinkCode `toml:"link_code,omitempty"`
	GameData   Hex      `toml:"game_data,omitempty"`
	Slots      uint8    `toml:"slots,omitempty"`

	// Protocols is pairs of an id and a version.
	Protocols  Hex    `toml:"protocols,omitempty"`
	Token      Hex    `toml:"token,omitempty"`
	PlayerName string `toml:"player_name,omitempty"`
	PlayerTail Hex    `toml:"player_tail,omitempty"`

	Routed         bool   `toml:"routed,omitempty"`
	JoinAck        bool   `toml:"join_ack,omitempty"`
	FirstUpdate    uint16 `toml:"first_update,omitempty"`
	SecondUpdateMS uint16 `toml:"second_update_ms,omitempty"`
	PropertyAtOnce bool   `toml:"property_at_once,omitempty"`

	RTTMS           uint16 `toml:"rtt_ms,omitempty"`
	Window          uint8  `toml:"window,omitempty"`
	DestinationBits uint8  `toml:"destination_bits,omitempty"`
	BroadcastPorts  uint8  `toml:"broadcast_ports,omitempty"`
	StreamPorts     uint8  `toml:"stream_ports,omitempty"`

	LANModes []Mode `toml:"lan_modes,omitempty"`
}

// Mode returns what is known of a scene. One that is not listed is the same in both modes.
func (p *Profile) Mode(scene uint16) Mode {
	if i := slices.IndexFunc(p.LANModes, func(m Mode) bool { return m.Scene == scene }); i >= 0 {
		return p.LANModes[i]
	}
	return Mode{Scene: scene}
}

// Validate returns the first setting that is out of its range.
func (p *Profile) Validate() error {
	switch {
	case !slices.Contains([]uint8{3, 4, 9, 11, 15, 16}, p.Family):
		return errors.New("pia.family must be 3, 4, 9, 11, 15 or 16")
	case !slices.Contains([]LinkCode{"", CodeInPassword, CodeInData, CodeInScene}, p.LinkCode):
		return fmt.Errorf("pia.link_code must be %q, %q or %q", CodeInPassword, CodeInData, CodeInScene)
	case len(p.Protocols)%2 != 0, p.Family >= 9 && len(p.Protocols) == 0:
		return errors.New("pia.protocols must be pairs of an id and a version, and is needed from family 9 on")
	case p.RTTMS != 0 && (p.RTTMS < 50 || p.RTTMS > 1000):
		return errors.New("pia.rtt_ms must be 50 to 1000")
	case slices.ContainsFunc(p.LANModes, func(m Mode) bool { return m.Seats > ldn.MaxMembers }):
		return fmt.Errorf("the seats of pia.lan_modes must be at most %d", ldn.MaxMembers)
	}
	for _, limit := range []struct {
		what        string
		value, most int
	}{
		{"slots", int(p.Slots), ldn.MaxMembers}, {"window", int(p.Window), 128}, {"destination_bits", int(p.DestinationBits), 31},
		{"broadcast_ports", int(p.BroadcastPorts), 32}, {"stream_ports", int(p.StreamPorts), 32},
		{"game_data, in bytes,", len(p.GameData), ldn.MaxAppData}, {"protocols, in bytes,", len(p.Protocols), 64}, {"token, in bytes,", len(p.Token), 32},
		{"player_name, in bytes,", len(p.PlayerName), 40}, {"player_tail, in bytes,", len(p.PlayerTail), 66},
	} {
		if limit.value > limit.most {
			return fmt.Errorf("pia.%s must be at most %d", limit.what, limit.most)
		}
	}
	return nil
}
