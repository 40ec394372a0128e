package nl80211

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"

	"airbridge/radio"
	"airbridge/radio/dot11"
)

// connectPatience bounds the wait for the outcome of an attempt, which the kernel reports within a second or two.
const connectPatience = 10 * time.Second

type station struct {
	anchor
	outcomes  chan error
	connected atomic.Bool
}

func (d *device) NewStation(tuning radio.Tuning, bss radio.BSS, address dot11.MAC) (_ radio.KernelStation, err error) {
	if !d.card.station {
		return nil, d.lacks("station mode")
	}
	s := &station{anchor: anchor{device: d, bss: bss, address: address, sink: tuning.Sink}, outcomes: make(chan error, 1)}
	defer s.undo.runIf(&err)
	if err := s.start(unix.NL80211_IFTYPE_STATION, s.handle); err != nil {
		return nil, err
	}
	// Some drivers show the access point's action frames only to the registration, others only to the monitor.
	if len(bss.Action) > 0 {
		if err := s.register(dot11.Action, bss.Action, d.card.multicastRegisters); err != nil {
			return nil, err
		}
	}
	if err := s.startMonitor(tuning); err != nil {
		return nil, err
	}
	s.undo.add(s.disconnect)
	return s, nil
}

func (s *station) handle(command uint8, f fields) {
	switch command {
	case unix.NL80211_CMD_CONNECT:
		var outcome error
		if status := f.uint16(unix.NL80211_ATTR_STATUS_CODE); f.has(unix.NL80211_ATTR_TIMED_OUT) {
			outcome = radio.ErrNoResponse
		} else if status != dot11.StatusSuccess {
			outcome = &radio.RefusedError{Status: status}
		}
		s.connected.Store(outcome == nil)
		select {
		case s.outcomes <- outcome:
		default:
		}
	case unix.NL80211_CMD_DISCONNECT:
		if !s.connected.Swap(false) {
			return
		}
		if f.has(unix.NL80211_ATTR_DISCONNECTED_BY_AP) {
			s.sink.Failed(&radio.DeauthenticatedError{Reason: f.uint16(unix.NL80211_ATTR_REASON_CODE)})
		} else {
			s.sink.Failed(cmp.Or(s.device.Fault(), radio.ErrSignalLost))
		}
	default:
		s.anchor.handle(command, f)
	}
}

func (s *station) Connect(ctx context.Context) error {
	if err := s.events.do(request{"connect", unix.NL80211_CMD_CONNECT, s.index, s.writeConnect}); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(connectPatience):
		return errors.Join(radio.ErrNoResponse, s.disconnect())
	case err := <-s.outcomes:
		if err != nil {
			return err
		}
	}
	if err := errors.Join(s.addKey(dot11.PairwiseKeyID, s.bss.BSSID[:]), s.addGroupKey()); err != nil {
		return err
	}
	err := s.do("turn power saving off", unix.NL80211_CMD_SET_POWER_SAVE, func(e *netlink.AttributeEncoder) {
		e.Uint32(unix.NL80211_ATTR_PS_STATE, unix.NL80211_PS_DISABLED)
	})
	if errors.Is(err, radio.ErrUnsupported) {
		return nil // The card has none.
	}
	return err
}

func (s *station) writeConnect(e *netlink.AttributeEncoder) {
	s.writeNetwork(e)
	e.Bytes(unix.NL80211_ATTR_MAC, s.bss.BSSID[:])
	e.Flag(unix.NL80211_ATTR_DISABLE_HT, driverNamed(s.device.card.driver).noHT)
	if s.bss.Key != nil {
		e.Flag(unix.NL80211_ATTR_PRIVACY, true)
		e.Uint32(unix.NL80211_ATTR_CIPHER_SUITES_PAIRWISE, suiteCCMP)
		e.Uint32(unix.NL80211_ATTR_CIPHER_SUITE_GROUP, suiteCCMP)
		e.Uint32(unix.NL80211_ATTR_AKM_SUITES, suitePSK)
		e.Bytes(unix.NL80211_ATTR_IE, s.bss.RSN().Append(nil))
	}
}

func (s *station) disconnect() error {
	s.connected.Store(false)
	return s.events.do(request{"disconnect", unix.NL80211_CMD_DISCONNECT, s.index, func(e *netlink.AttributeEncoder) {
		e.Uint16(unix.NL80211_ATTR_REASON_CODE, dot11.ReasonLeaving)
	}})
}
