// Package piavec describes the Pia test vectors that more than one package runs.
package piavec

import (
	"net/netip"

	"airbridge/radio/testvec"
)

// Inputs is what a packet's key and IV are made from. A vector gives only what its kind of session needs.
type Inputs struct {
	GameKey    testvec.Hex `json:"game_key"`
	SessionKey testvec.Hex `json:"session_key"`
	AppData    testvec.Hex `json:"application_data"`
	KeyParam   testvec.Hex `json:"key_param"`
	SSID       testvec.Hex
	NetworkID  uint32      `json:"network_id"`
	MAC        testvec.Hex `json:"source_mac"`
	IP         netip.Addr  `json:"source_ip"`
}
