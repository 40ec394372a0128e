package nl80211

import (
	"fmt"
	"sync"

	"github.com/mdlayher/netlink"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"airbridge/radio"
	"airbridge/radio/dot11"
)

// monitor is the passive monitor, which is all that is ever read.
type monitor struct {
	device *device
	index  uint32
	socket *socket
	undo   undo
	// home is the channel that the card was on when the monitor came up.
	home dot11.Channel

	// mu is held while the sink runs.
	mu     sync.Mutex
	sink   radio.Sink
	failed bool
}

// attachPassive points the passive monitor at a sink, and creates it if there is none that works. It does not tune it.
func (d *device) attachPassive(tuning radio.Tuning) (*monitor, error) {
	if m := d.passive; m != nil && m.setSink(tuning.Sink) {
		return m, m.SetFilter(tuning.Filter)
	}
	_ = d.dropPassive() // It has failed, and said so.
	m, err := d.newMonitor(tuning)
	d.passive = m
	return m, err
}

func (d *device) newMonitor(tuning radio.Tuning) (_ *monitor, err error) {
	m := &monitor{device: d, sink: tuning.Sink}
	defer m.undo.runIf(&err)
	program, err := bpf.Assemble(tuning.Filter.Program())
	if err != nil {
		return nil, err
	}
	i, err := d.addMonitor(&m.undo, dot11.MAC{})
	if err != nil {
		return nil, err
	}
	m.index = uint32(i.Index)
	replies, err := d.commands.ask(request{"read the monitor's channel", unix.NL80211_CMD_GET_INTERFACE, m.index, none}, 0)
	if err != nil {
		return nil, err
	}
	m.home = dot11.ChannelAt(int(parseFields(replies[0].Data).uint32(unix.NL80211_ATTR_WIPHY_FREQ)))
	if m.socket, err = openSocket(&m.undo, i, unix.ETH_P_ALL, program); err != nil {
		return nil, err
	}
	m.socket.read(m.deliver, m.fail)
	return m, nil
}

func (d *device) dropPassive() error {
	m := d.passive
	if d.passive = nil; m == nil {
		return nil
	}
	return m.undo.run()
}

// restPassive sets the passive monitor down, until wakePassive or dropPassive. The driver sees the same as if it were
// deleted, for which the kernel would wait out several more RCU grace periods.
func (d *device) restPassive() error {
	m := d.passive
	if m == nil || !m.setSink(nil) {
		return d.dropPassive()
	}
	if err := d.setLink("set the monitor down", m.index, 0, unix.IFF_UP, nil); err != nil {
		return err
	}
	m.socket.reading.Wait() // The socket reports the change once, and is bound again when the interface comes up.
	return nil
}

// wakePassive follows restPassive, and otherwise does as attachPassive.
func (d *device) wakePassive(tuning radio.Tuning) (*monitor, error) {
	m := d.passive
	if m == nil {
		return d.attachPassive(tuning)
	}
	if err := m.SetFilter(tuning.Filter); err != nil {
		return nil, err
	}
	if err := d.setLink("set the monitor up", m.index, unix.IFF_UP, unix.IFF_UP, nil); err != nil {
		return nil, err
	}
	m.sink, m.failed = tuning.Sink, false
	m.socket.read(m.deliver, m.fail)
	return m, nil
}

// setSink reports whether the monitor still works.
func (m *monitor) setSink(sink radio.Sink) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sink = sink
	return !m.failed
}

func (m *monitor) deliver(packet []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.sink != nil {
		m.sink.Monitored(packet)
	}
}

func (m *monitor) fail(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.failed = true; m.sink != nil {
		m.sink.Failed(err)
	}
}

// Listen leaves the monitor fit to inject on the channel. Linux 6.1 takes an injected frame's band, and the leave to
// send it, from the monitor's home and not from where it was tuned since; a frame that fails is dropped in silence.
func (d *device) Listen(tuning radio.Tuning) (radio.Monitor, error) {
	m, err := d.tunePassive(tuning)
	if mayTransmit := d.card.channels; err == nil && mayTransmit[tuning.Channel] &&
		(!mayTransmit[m.home] || m.home.Is5GHz() != tuning.Channel.Is5GHz()) {
		if err = d.dropPassive(); err == nil {
			m, err = d.tunePassive(tuning)
		}
	}
	if err != nil {
		_ = d.dropPassive()
		return nil, err
	}
	return m, nil
}

func (d *device) tunePassive(tuning radio.Tuning) (*monitor, error) {
	m, err := d.attachPassive(tuning)
	if err != nil {
		return nil, err
	}
	return m, m.Tune(tuning.Channel)
}

func (m *monitor) Tune(channel dot11.Channel) error {
	return m.device.commands.do(request{fmt.Sprint("tune to channel ", channel), unix.NL80211_CMD_SET_CHANNEL, m.index,
		func(e *netlink.AttributeEncoder) { writeChannel(e, channel) }})
}

func (m *monitor) SetFilter(filter dot11.Filter) error {
	program, err := bpf.Assemble(filter.Program())
	if err == nil {
		err = m.socket.conn.SetBPF(program)
	}
	return explain("set the frame filter", err)
}

func (m *monitor) Traffic() (uint64, error) {
	link, err := m.device.link(m.index)
	if err != nil {
		return 0, err
	}
	return link.Attributes.Stats64.RXBytes, nil
}

func (m *monitor) Dropped() (uint64, error) {
	stats, err := m.socket.conn.Stats()
	if err != nil {
		return 0, explain("read the socket's counters", err)
	}
	return uint64(stats.Drops), nil
}

// Close ends a use, and keeps the interface for the next.
func (m *monitor) Close() error {
	m.setSink(nil)
	return nil
}

// injector transmits through a monitor.
type injector struct {
	out  *socket
	undo undo
}

func (i *injector) Inject(packet []byte) error { return i.out.write(packet) }

func (i *injector) Close() error { return i.undo.run() }

// Acknowledge tunes the passive monitor first: on Linux 6.12 an active one alone gets no channel, and no error.
func (d *device) Acknowledge(tuning radio.Tuning, address dot11.MAC) (_ radio.Injector, err error) {
	if !d.card.activeMonitor || driverNamed(d.card.driver).deafWhenActive {
		return nil, d.lacks("working active monitor, which the raw strategy needs")
	}
	passive, err := d.Listen(tuning)
	if err != nil {
		return nil, err
	}
	i := &injector{undo: undo{passive.Close}}
	defer i.undo.runIf(&err)
	active, err := d.addMonitor(&i.undo, address)
	if err != nil {
		return nil, err
	}
	i.out, err = openSocket(&i.undo, active, 0, nil)
	return i, err
}
