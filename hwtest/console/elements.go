package console

import (
	"bytes"
	"encoding/hex"
	"slices"

	"airbridge/radio/dot11"
)

func element(id dot11.ElementID, digits string) dot11.Element {
	data, err := hex.DecodeString(digits)
	if err != nil {
		panic(err)
	}
	return dot11.Element{ID: id, Data: data}
}

// What a Switch 2 sends.
var (
	wmmParameters = element(221, "0050f2020101801003a4000027a4000042435e0062322f00")
	wmmRequest    = element(221, "0050f202000100")
	nintendo      = element(221, "0022aa100102")
	hostRSN       = element(48, "0100000fac040100000fac040100000fac020c00")
	guestRSN      = element(48, "0100000fac040100000fac040100000fac020000")
)

func rates(channel dot11.Channel) dot11.Elements {
	if channel.Is5GHz() {
		return dot11.Elements{element(1, "8c129824b048606c")}
	}
	return dot11.Elements{element(1, "82848b960c121824"), element(50, "3048606c")}
}

// htElements offers 802.11n, which a peer is free to decline.
func htElements(channel dot11.Channel) dot11.Elements {
	operation := dot11.Element{ID: 61, Data: make([]byte, 22)}
	operation.Data[0] = byte(channel)
	return dot11.Elements{element(45, "0d0903ff00000000000000000000000100000000000000000000"), operation}
}

// listsAllRates reports whether a frame has every rate of the band.
func listsAllRates(m *dot11.Management, channel dot11.Channel) bool {
	listed := m.Elements.Rates()
	return !slices.ContainsFunc(rates(channel).Rates(), func(rate byte) bool {
		return !slices.Contains(listed, rate|0x80) && !slices.Contains(listed, rate&0x7f)
	})
}

func hasWMM(m *dot11.Management) bool {
	return slices.ContainsFunc(m.Elements, func(e dot11.Element) bool { return e.ID == 221 && bytes.HasPrefix(e.Data, wmmRequest.Data[:4]) })
}
