package radio

import "airbridge/radio/dot11"

// BSS describes a network.
type BSS struct {
	BSSID   dot11.MAC
	SSID    string
	Channel dot11.Channel
	// Key protects unicast and group data alike. It is nil if data is not encrypted.
	Key *dot11.Key
	// Control is the type of the packets that may pass before a station is authorized.
	Control dot11.EtherType
	// Action is how the bodies of the action frames that the handler wants begin.
	Action []byte
}

// The timing of beacons. The interval is in units of 1024 µs.
const (
	BeaconInterval = 100
	DTIMPeriod     = 3
)

// Capabilities without the privacy bit. These, and the absence of HT and WMM elements, are what consoles are known
// to accept; with those elements they would send QoS data and aggregate it.
const (
	capabilityAnnounced = 0x0501
	capabilityAccepted  = 0x0401
	capabilityRequested = 0x0421
)

// RSN returns the element that announces CCMP with a pre-shared key, or nothing if data is not encrypted.
// A console that sees the privacy bit without it leaves early.
func (b *BSS) RSN() dot11.Elements {
	if b.Key == nil {
		return nil
	}
	return dot11.Elements{{ID: dot11.ElementRSN, Data: []byte{
		1, 0, 0x00, 0x0f, 0xac, 4, 1, 0, 0x00, 0x0f, 0xac, 4, 1, 0, 0x00, 0x0f, 0xac, 2, 0x0c, 0,
	}}}
}

// rates returns the supported rates, and the extended ones if the band has any.
// All twelve are listed on 2.4 GHz: a console that misses 6, 9 and 12 Mbit/s leaves about 3 s after it associates.
func (b *BSS) rates() (supported, extended dot11.Elements) {
	if b.Channel.Is5GHz() {
		return dot11.Elements{{ID: dot11.ElementRates, Data: []byte{0x8c, 0x12, 0x98, 0x24, 0xb0, 0x48, 0x60, 0x6c}}}, nil
	}
	return dot11.Elements{{ID: dot11.ElementRates, Data: []byte{0x82, 0x84, 0x8b, 0x96, 0x0c, 0x12, 0x18, 0x24}}},
		dot11.Elements{{ID: dot11.ElementExtendedRates, Data: []byte{0x30, 0x48, 0x60, 0x6c}}}
}

func (b *BSS) capability(base uint16) uint16 {
	if b.Key != nil {
		return base | dot11.CapabilityPrivacy
	}
	return base
}

func (b *BSS) ssid() dot11.Elements {
	return dot11.Elements{{ID: dot11.ElementSSID, Data: []byte(b.SSID)}}
}

func (b *BSS) channel() dot11.Elements {
	return dot11.Elements{{ID: dot11.ElementChannel, Data: []byte{byte(b.Channel)}}}
}

func (b *BSS) header(kind dot11.Kind, from, to dot11.MAC) dot11.Header {
	return dot11.Header{Kind: kind, Receiver: to, Transmitter: from, Address3: b.BSSID}
}

// announcement returns a beacon or a probe response up to where a TIM would stand, and the elements after that.
func (b *BSS) announcement(kind dot11.Kind, to dot11.MAC, ssid dot11.Elements) (head dot11.Management, tail dot11.Elements) {
	supported, extended := b.rates()
	return dot11.Management{
		Header:     b.header(kind, b.BSSID, to),
		Interval:   BeaconInterval,
		Capability: b.capability(capabilityAnnounced),
		Elements:   append(append(ssid, supported...), b.channel()...),
	}, append(extended, b.RSN()...)
}

// Beacon returns the network's beacon, which hides the SSID, in two parts. The TIM belongs between them.
func (b *BSS) Beacon() (head dot11.Management, tail dot11.Elements) {
	return b.announcement(dot11.Beacon, dot11.Broadcast, dot11.Elements{{ID: dot11.ElementSSID, Data: make([]byte, len(b.SSID))}})
}
