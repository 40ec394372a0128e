package radio

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"airbridge/radio/dot11"
)

// AP is a card acting as an access point.
type AP struct {
	node
	gate    APHandler
	kernel  KernelAP // nil under Raw
	started time.Time
	// roster is held, before mu, while a station is entered, authorized or removed. The kernel takes tens of
	// milliseconds over that, which packets must not wait for.
	roster sync.Mutex

	stopBeacons context.CancelFunc
	beaconing   sync.WaitGroup
	closing     func() error
}

// StartAP opens a network. A station can send only packets of the control type until it is authorized.
func (c *Card) StartAP(bss BSS, handler APHandler) (*AP, error) {
	a := &AP{gate: handler, started: time.Now()}
	a.closing = sync.OnceValue(a.stop)
	tuning, err := a.prepare(c, bss, bss.BSSID, handler, a)
	if err != nil {
		return nil, err
	}
	if c.options.Strategy == Raw {
		tuning.Filter.SSID = bss.SSID
		a.injector, err = c.device.Acknowledge(tuning, bss.BSSID)
	} else {
		a.kernel, err = c.device.NewAP(tuning, bss)
		a.injector, a.anchor = a.kernel, a.kernel
	}
	if err != nil {
		c.release()
		return nil, err
	}
	var ctx context.Context
	ctx, a.stopBeacons = context.WithCancel(context.Background())
	a.ready.Store(true)
	if a.kernel == nil || c.options.InjectBeacons {
		a.beaconing.Go(func() { a.beacon(ctx) })
	}
	return a, nil
}

// Announce broadcasts an action frame. Its address 3 is the broadcast address too: a console ignores one with the BSSID there.
func (a *AP) Announce(body []byte) error {
	return a.sendFrame(dot11.Frame{
		Header: dot11.Header{Kind: dot11.Action, Receiver: dot11.Broadcast, Transmitter: a.self, Address3: dot11.Broadcast},
		Body:   body,
	})
}

// Authorize lets a station send and receive packets of every type. It does nothing for a station that has gone.
func (a *AP) Authorize(station dot11.MAC) error {
	a.roster.Lock()
	defer a.roster.Unlock()
	a.mu.Lock()
	p := a.peers[station]
	if p != nil {
		p.authorized = true
	}
	a.mu.Unlock()
	if p == nil || a.kernel == nil {
		return nil
	}
	return a.kernel.Authorize(station)
}

// Send sends a packet to a station or to the group. Its source may be any address that the caller stands for.
func (a *AP) Send(packet dot11.Ethernet) error {
	if !packet.Destination.IsGroup() || !a.options.UnicastBroadcasts {
		return a.sendData(packet, dot11.FromDS)
	}
	var each []dot11.MAC
	a.mu.Lock()
	for address, p := range a.peers {
		if p.authorized && address != packet.Source {
			each = append(each, address)
		}
	}
	a.mu.Unlock()
	return a.sendToEach(packet, dot11.FromDS, each)
}

// Remove deauthenticates a station and forgets it. The handler is not told.
func (a *AP) Remove(station dot11.MAC) { a.forget(station, dot11.ReasonUnspecified) }

// Close deauthenticates every station, stops transmitting and frees the card.
func (a *AP) Close() error { return a.closing() }

func (a *AP) stop() error {
	a.ready.Store(false)
	a.mu.Lock()
	stations := slices.Collect(maps.Keys(a.peers))
	a.mu.Unlock()
	for _, station := range stations {
		a.forget(station, dot11.ReasonLeaving)
	}
	a.stopBeacons()
	a.beaconing.Wait()
	if len(stations) > 0 {
		time.Sleep(DrainTime)
	}
	return a.close()
}

func (a *AP) beacon(ctx context.Context) {
	ticker := time.NewTicker(BeaconInterval * 1024 * time.Microsecond)
	defer ticker.Stop()
	for count := 0; ; count = (count + DTIMPeriod - 1) % DTIMPeriod {
		// Consoles do not doze, so the TIM stays empty.
		m, tail := a.bss.Beacon()
		m.Timestamp = a.timestamp()
		m.Elements = append(append(m.Elements, dot11.Element{ID: dot11.ElementTIM, Data: []byte{byte(count), DTIMPeriod, 0, 0}}), tail...)
		a.sendLossy(m.Frame())
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

func (a *AP) timestamp() uint64 { return uint64(time.Since(a.started).Microseconds()) }

func (a *AP) wants(h *dot11.Header) bool {
	if h.DS() == 0 {
		// What stations send straight to each other is theirs.
		return a.peers[h.Receiver] == nil
	}
	return a.anchor == nil && h.DS() == dot11.ToDS
}

// deliver relays what a station sent by way of us, and passes up what is not for another station alone.
func (a *AP) deliver(packet dot11.Ethernet, direct bool) {
	a.mu.Lock()
	from, to := a.touch(packet.Source), a.peers[packet.Destination]
	control := packet.Type == a.bss.Control
	allowed := from != nil && (from.authorized || control)
	relay := !direct && !control && (to != nil && to.authorized || packet.Destination.IsGroup() && len(a.peers) > 1)
	a.mu.Unlock()
	if allowed && relay {
		_ = a.Send(packet) // As good as lost on the air.
	}
	if allowed && to == nil {
		a.handler.Receive(packet)
	}
}
