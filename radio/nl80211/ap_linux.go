package nl80211

import (
	"errors"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"

	"airbridge/radio"
	"airbridge/radio/dot11"
)

type accessPoint struct{ anchor }

func (d *device) NewAP(tuning radio.Tuning, bss radio.BSS) (_ radio.KernelAP, err error) {
	if !d.card.ap {
		return nil, d.lacks("access point mode")
	}
	a := &accessPoint{anchor{device: d, bss: bss, address: bss.BSSID, sink: tuning.Sink}}
	defer a.undo.runIf(&err)
	if err := a.start(unix.NL80211_IFTYPE_AP, a.handle); err != nil {
		return nil, err
	}
	if err := a.events.do(request{"start the access point", unix.NL80211_CMD_START_AP, a.index, a.writeStart}); err != nil {
		return nil, err
	}
	if err := a.addGroupKey(); err != nil {
		return nil, err
	}
	// Package radio relays between stations, by one set of rules for both strategies.
	if err := a.do("isolate the stations", unix.NL80211_CMD_SET_BSS, func(e *netlink.AttributeEncoder) {
		e.Uint8(unix.NL80211_ATTR_AP_ISOLATE, 1)
	}); err != nil {
		return nil, err
	}
	for kind, match := range map[dot11.Kind][]byte{
		dot11.ProbeRequest:       dot11.Elements{{ID: dot11.ElementSSID, Data: []byte(bss.SSID)}}.Append(nil),
		dot11.AssociationRequest: nil, dot11.ReassociationRequest: nil,
		dot11.Authentication: nil, dot11.Deauthentication: nil, dot11.Disassociation: nil,
	} {
		if err := a.register(kind, match, false); err != nil {
			return nil, err
		}
	}
	return a, a.startMonitor(tuning)
}

func (a *accessPoint) writeStart(e *netlink.AttributeEncoder) {
	head, tail := a.bss.Beacon()
	a.writeNetwork(e)
	e.Uint32(unix.NL80211_ATTR_HIDDEN_SSID, unix.NL80211_HIDDEN_SSID_ZERO_CONTENTS)
	e.Uint32(unix.NL80211_ATTR_BEACON_INTERVAL, radio.BeaconInterval)
	e.Uint32(unix.NL80211_ATTR_DTIM_PERIOD, radio.DTIMPeriod)
	e.Bytes(unix.NL80211_ATTR_BEACON_HEAD, new(head.Frame()).Append(nil))
	e.Bytes(unix.NL80211_ATTR_BEACON_TAIL, tail.Append(nil))
}

func (a *accessPoint) SendManagement(frame []byte) error {
	// The reply is a cookie. Asking for none would also turn off the frame's retries.
	_, err := a.device.commands.ask(request{"send a management frame", unix.NL80211_CMD_FRAME, a.index, func(e *netlink.AttributeEncoder) {
		e.Bytes(unix.NL80211_ATTR_FRAME, frame)
	}}, 0)
	return err
}

func (a *accessPoint) AddStation(request *dot11.Management, aid uint16) error {
	rates := request.Elements.Rates()
	if len(rates) == 0 {
		return errors.New("the station lists no rates")
	}
	err := a.do("add a station", unix.NL80211_CMD_NEW_STATION, func(e *netlink.AttributeEncoder) {
		e.Bytes(unix.NL80211_ATTR_MAC, request.Transmitter[:])
		e.Uint16(unix.NL80211_ATTR_STA_AID, aid)
		e.Uint16(unix.NL80211_ATTR_STA_LISTEN_INTERVAL, request.ListenInterval)
		e.Uint16(unix.NL80211_ATTR_STA_CAPABILITY, request.Capability)
		e.Bytes(unix.NL80211_ATTR_STA_SUPPORTED_RATES, rates[:min(len(rates), unix.NL80211_MAX_SUPP_RATES)])
	})
	if err != nil {
		return err
	}
	if err := a.addKey(dot11.PairwiseKeyID, request.Transmitter[:]); err != nil {
		return errors.Join(err, a.RemoveStation(request.Transmitter))
	}
	return nil
}

func (a *accessPoint) RemoveStation(station dot11.MAC) error {
	return a.do("remove a station", unix.NL80211_CMD_DEL_STATION, func(e *netlink.AttributeEncoder) {
		e.Bytes(unix.NL80211_ATTR_MAC, station[:])
	})
}
