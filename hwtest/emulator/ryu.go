package emulator

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// ErrTimeout is returned when a peer is slower than the real program allows.
var ErrTimeout = errors.New("no answer in time")

// NetworkError is a RyuLDN server's refusal.
type NetworkError int32

func (e NetworkError) Error() string { return fmt.Sprintf("network error %d", int32(e)) }

// Ryu is Ryujinx's RyuLDN client.
type Ryu struct {
	view
	// Ended has the reason of each disconnection, as the game is told it.
	Ended chan uint32
	// Done is closed with the connection.
	Done chan struct{}
	// MAC is what the server has given it.
	MAC [6]byte

	name     string
	slowness int
	conn     net.Conn
	answers  chan answer
	outbox   chan []byte
	// deaf keeps the client from reading until it hangs up.
	deaf    atomic.Bool
	hungUp  context.Context
	hangUp  context.CancelFunc
	running sync.WaitGroup
}

type answer struct {
	kind byte
	body []byte
}

// NewRyu greets the server at the other end of a connection. Slowness multiplies every deadline.
func NewRyu(conn net.Conn, name string, slowness int) (*Ryu, error) {
	r := &Ryu{
		view: view{received: make(chan Datagram, 4096)}, Ended: make(chan uint32, 16), Done: make(chan struct{}), name: name,
		slowness: slowness, conn: conn, answers: make(chan answer, 512), outbox: make(chan []byte, 4096),
	}
	r.hungUp, r.hangUp = context.WithCancel(context.Background())
	r.running.Go(r.read)
	r.running.Go(func() {
		for {
			select {
			case b := <-r.outbox:
				_, _ = conn.Write(b) // The reader learns of a failure.
			case <-r.Done:
				return
			}
		}
	})
	r.send(1, make([]byte, 128))
	r.send(0, make([]byte, 22))
	a, err := r.await(4*time.Second, 0)
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	r.MAC = [6]byte(a.body[16:])
	return r, nil
}

// Close hangs up without a word.
func (r *Ryu) Close() error {
	defer r.running.Wait()
	r.hangUp()
	return r.conn.Close()
}

// StopReading has the client read no more, as when its process is paused.
func (r *Ryu) StopReading() { r.deaf.Store(true) }

// RyuMessage returns a whole message.
func RyuMessage(kind byte, body []byte) []byte {
	return append(le.AppendUint32([]byte{'R', 'L', 'D', 'N', kind, 1, 0, 0}, uint32(len(body))), body...)
}

func (r *Ryu) send(kind byte, parts ...[]byte) { r.SendRaw(RyuMessage(kind, slices.Concat(parts...))) }

// SendRaw sends any bytes.
func (r *Ryu) SendRaw(b []byte) {
	select {
	case r.outbox <- b:
	case <-r.Done:
	}
}

func (r *Ryu) read() {
	defer close(r.Done)
	in, reason := bufio.NewReader(r.conn), uint32(1)
	for {
		if r.deaf.Load() {
			<-r.hungUp.Done()
		}
		header := make([]byte, 12)
		if _, err := io.ReadFull(in, header); err != nil || string(header[:4]) != "RLDN" || header[5] != 1 {
			return
		}
		body := make([]byte, le.Uint32(header[8:]))
		if _, err := io.ReadFull(in, body); err != nil {
			return
		}
		switch kind := header[4]; kind {
		case 20:
			if r.Table() != nil && le.Uint16(body[10:]) == GamePort && le.Uint32(body[12:]) == 17 {
				r.deliver(addrAt(body), body[20:][:le.Uint32(body[16:])])
			}
		case 17:
			r.mu.Lock()
			r.addr = netip.PrefixFrom(addrAt(body), bits.OnesCount32(le.Uint32(body[4:])))
			r.mu.Unlock()
		case 7:
			r.setTable(body)
		case 8:
			reason = le.Uint32(body[4:])
		case 16:
			r.setTable(nil)
			r.Ended <- reason
		case 254:
			r.send(254, body)
		case 15:
			r.setTable(body)
			fallthrough
		default:
			r.answers <- answer{kind, body}
		}
	}
}

func (r *Ryu) await(patience time.Duration, kinds ...byte) (answer, error) {
	for over := time.After(patience * time.Duration(r.slowness)); ; {
		select {
		case a := <-r.answers:
			if a.kind == 255 {
				return a, NetworkError(le.Uint32(a.body))
			} else if slices.Contains(kinds, a.kind) {
				return a, nil
			}
		case <-over:
			return answer{}, ErrTimeout
		case <-r.Done:
			return answer{}, io.EOF
		}
	}
}

// Scan returns the networks of a game.
func (r *Ryu) Scan(game uint64) (found []Table, err error) {
	r.send(10, le.AppendUint32(padded(append(padded(le.AppendUint64(nil, game), 0x20), 2), 0x5c), 1|4))
	for {
		a, err := r.await(time.Second, 11, 12)
		if err != nil || a.kind == 12 {
			return found, err
		}
		found = append(found, a.body)
	}
}

func (r *Ryu) credentials(room Room) []byte {
	security := append(le.AppendUint16([]byte{1, 0}, uint16(len(room.Passphrase))), room.Passphrase...)
	return slices.Concat(padded(security, 0x44), padded([]byte(r.name), 0x30))
}

// Host opens a network.
func (r *Ryu) Host(room Room) error {
	config := padded(le.AppendUint16(padded(le.AppendUint64(nil, room.Game), 0xa), room.Scene), 0x10)
	config = le.AppendUint16(append(config, 6, 0, room.Limit, 0), room.Version)
	r.send(2, r.credentials(room), padded(config, 0x20), padded([]byte("3.0.3"), 0x28), room.AppData)
	return r.awaitSeat()
}

// Join takes a seat in a network that Scan found.
func (r *Ryu) Join(network Table, room Room) error {
	r.send(13, r.credentials(room), padded(le.AppendUint16(nil, room.Version), 12), network)
	return r.awaitSeat()
}

func (r *Ryu) awaitSeat() error {
	a, err := r.await(4*time.Second, 15)
	if err == nil {
		if _, listed := Table(a.body).Find(r.Addr()); !listed {
			return errors.New("no address that the table lists came before the table")
		}
	}
	return err
}

// SetAppData changes the hosted network's application data.
func (r *Ryu) SetAppData(data []byte) { r.send(23, data) }

// SetPolicy changes its accept policy.
func (r *Ryu) SetPolicy(policy uint8) { r.send(22, []byte{policy}) }

// Kick removes the member in a slot.
func (r *Ryu) Kick(slot int) error {
	r.send(8, le.AppendUint32(le.AppendUint32(nil, uint32(slot)), 5))
	_, err := r.await(4*time.Second, 9)
	return err
}

// Leave leaves or closes the network.
func (r *Ryu) Leave() {
	r.send(16, make([]byte, 4))
	r.setTable(nil)
}

// Send sends a datagram from the game's socket, which is bound to no address.
func (r *Ryu) Send(to netip.Addr, payload []byte) error {
	route := le.AppendUint16(appendAddr(le.AppendUint16(make([]byte, 4), GamePort), to), GamePort)
	r.send(20, le.AppendUint32(le.AppendUint32(route, 17), uint32(len(payload))), payload)
	return nil
}
