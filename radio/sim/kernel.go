package sim

import (
	"sync"

	"airbridge/radio"
	"airbridge/radio/dot11"
)

// kernelTap is how the simulated kernel sends: at the lowest rate, with a card's retries.
var kernelTap = dot11.Radiotap{Rate: dot11.Mbps, Retries: 7}

// kernel is the data path of mac80211, for a station and an access point alike.
type kernel struct {
	*port
	bss radio.BSS

	mu          sync.Mutex
	peers       map[dot11.MAC]*kernelPeer
	transmitter *dot11.Transmitter
	receiver    *dot11.Receiver
	hardware    *dot11.Cipher // nil without a key
	reshaped    int
}

type kernelPeer struct {
	history    dot11.History
	authorized bool
}

func (k *kernel) start(d *Device, tuning radio.Tuning, bss radio.BSS, address dot11.MAC, hear func(*dot11.Frame) bool) (err error) {
	if d.quirks.DownOnStart {
		return radio.ErrDown
	}
	k.bss, k.peers = bss, map[dot11.MAC]*kernelPeer{}
	k.transmitter, k.receiver = dot11.NewTransmitter(bss.Key, 0), dot11.NewReceiver(bss.Key, false)
	if bss.Key != nil {
		k.hardware = dot11.NewCipher(*bss.Key)
	}
	k.mu.Lock() // Frames wait until the port is known.
	defer k.mu.Unlock()
	k.port, err = d.open(tuning, address, func(f *dot11.Frame) bool {
		k.mu.Lock()
		started := k.port != nil
		k.mu.Unlock()
		return started && hear(f)
	})
	return err
}

func (k *kernel) isAP() bool { return k.address == k.bss.BSSID }

func (k *kernel) add(peer dot11.MAC) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.peers[peer] = new(kernelPeer)
}

func (k *kernel) Authorize(peer dot11.MAC) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if p := k.peers[peer]; p != nil {
		p.authorized = true
	}
	return nil
}

func (k *kernel) passes(p *kernelPeer, packet *dot11.Ethernet) bool {
	return p != nil && (p.authorized || packet.Type == k.bss.Control)
}

func (k *kernel) Send(packet dot11.Ethernet) error {
	ds := dot11.ToDS
	if k.isAP() {
		ds = dot11.FromDS
	}
	h := packet.Header(k.bss.BSSID, ds)
	k.mu.Lock()
	defer k.mu.Unlock()
	if !h.Receiver.IsGroup() && !k.passes(k.peers[h.Receiver], &packet) {
		return nil
	}
	return k.send(kernelTap, dot11.Frame{Header: h, Body: packet.AppendBody(nil)})
}

// Inject protects a frame only when its radiotap header asks for that.
func (k *kernel) Inject(packet []byte) error {
	if tap, frame, err := dot11.ParsePacket(packet); err == nil && tap.Flags&dot11.Encrypt != 0 {
		k.mu.Lock()
		defer k.mu.Unlock()
		return k.send(tap, frame)
	}
	return k.port.Inject(packet)
}

// send numbers, protects and transmits a frame. The caller holds mu.
func (k *kernel) send(tap dot11.Radiotap, frame dot11.Frame) error {
	frame, err := dot11.Parse(k.transmitter.Append(nil, frame))
	if err != nil {
		return err
	}
	return k.transmit(tap, frame)
}

// hearData delivers a data frame if the kernel would take it, and leaves it as the card's decryption would.
func (k *kernel) hearData(f *dot11.Frame, taken bool) {
	var packet dot11.Ethernet
	k.mu.Lock()
	p := k.peers[f.Transmitter]
	if taken = taken && p != nil; taken {
		var err error
		packet, err = k.receiver.Receive(f, &p.history)
		taken = err == nil && k.passes(p, &packet)
	}
	k.mu.Unlock()
	if taken {
		k.sink.Delivered(packet)
	}
	k.decryptInHardware(f)
}

func (k *kernel) decryptInHardware(f *dot11.Frame) {
	stale := k.quirks.StaleKey && k.isAP() && f.Receiver.IsGroup()
	if k.hardware == nil || !stale && len(k.quirks.Shapes) == 0 {
		return
	}
	switch opened, err := k.hardware.Open(f); {
	case err != nil:
	case stale:
		f.Body = reshape(dot11.Stripped, f.Body, f.Body[8:len(f.Body)-8])
	default:
		f.Body = reshape(k.quirks.Shapes[k.reshaped%len(k.quirks.Shapes)], f.Body, opened.Plaintext)
		k.reshaped++
	}
}
