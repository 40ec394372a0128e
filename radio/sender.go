package radio

import (
	"net"
	"sync"
	"time"

	"airbridge/radio/dot11"
)

// An injected frame gets no rate control, so unicast has fixed rates that both bands have.
const (
	managementRate = 6 * dot11.Mbps
	dataRate       = 24 * dot11.Mbps
	unicastRetries = 7
)

// DrainTime is how long a frame is given to leave the card, before what it needs is taken away.
const DrainTime = 50 * time.Millisecond

// sender is the way out of a node. For each key exactly one party numbers the packets: the kernel if there is an anchor.
type sender struct {
	bss     BSS
	self    dot11.MAC
	options Options

	injector Injector
	anchor   Anchor // nil under Raw

	// sending keeps frames in the order of their packet numbers.
	sending     sync.Mutex
	transmitter *dot11.Transmitter
	packet      []byte
	closed      bool
}

func (s *sender) prepare(bss BSS, self dot11.MAC, options Options) {
	s.bss, s.self, s.options = bss, self, options
	key := bss.Key
	if options.Strategy == Anchored {
		key = nil
	}
	s.transmitter = dot11.NewTransmitter(key, firstPN(time.Now()))
}

// firstPN follows the clock, because the key outlives an association and a packet number must never come round again.
// It ticks every 10 µs, which no card can outrun, and fills 48 bits in 89 years.
func firstPN(now time.Time) uint64 {
	const epoch = 946_684_800_000_000 // the year 2000, in microseconds
	return uint64(max(0, now.UnixMicro()-epoch)) / 10
}

// begin starts a packet with the radiotap header for a frame. The caller holds sending.
func (s *sender) begin(kind dot11.Kind, group bool) []byte {
	tap := dot11.Radiotap{Rate: managementRate, Retries: unicastRetries}
	switch {
	case group:
		tap = dot11.Radiotap{Rate: s.options.BroadcastRate}
	case kind.IsData():
		tap.Rate = dataRate
	}
	if kind.IsData() && s.anchor != nil && s.bss.Key != nil {
		tap.Flags = dot11.Encrypt
	}
	return tap.Append(s.packet[:0])
}

func (s *sender) inject(packet []byte) error {
	s.packet = packet
	if s.closed {
		return net.ErrClosed
	}
	return s.injector.Inject(packet)
}

func (s *sender) sendFrame(f dot11.Frame) error {
	s.sending.Lock()
	defer s.sending.Unlock()
	return s.inject(s.transmitter.Append(s.begin(f.Kind, f.Receiver.IsGroup()), f))
}

// sendLossy sends a frame that may as well be lost on the air. A card that has failed says so through its Sink.
func (s *sender) sendLossy(f dot11.Frame) { _ = s.sendFrame(f) }

// sendData sends a packet with the given DS bits.
func (s *sender) sendData(packet dot11.Ethernet, ds dot11.Flags) error {
	if len(packet.Payload) > MTU {
		return ErrTooLarge
	}
	s.sending.Lock()
	defer s.sending.Unlock()
	// The kernel's own group frames would go at the lowest rate, and always with a DS bit.
	group := packet.Destination.IsGroup() && ds != dot11.ToDS
	if s.anchor != nil && !group && !s.closed {
		return s.anchor.Send(packet)
	}
	return s.inject(s.transmitter.AppendEthernet(s.begin(dot11.Data, group), &packet, s.bss.BSSID, ds))
}

// sendToEach sends a group packet as one unicast frame for each station.
func (s *sender) sendToEach(packet dot11.Ethernet, ds dot11.Flags, stations []dot11.MAC) error {
	for _, packet.Destination = range stations {
		if err := s.sendData(packet, ds); err != nil {
			return err
		}
	}
	return nil
}

func (s *sender) close() error {
	s.sending.Lock()
	s.closed = true
	s.sending.Unlock()
	return s.injector.Close()
}
