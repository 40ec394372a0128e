package sunrise_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"airbridge/sunrise"
	"airbridge/sunrise/bap"
	"airbridge/sunrise/internal/fixture"
	"airbridge/sunrise/objects"
	"airbridge/sunrise/queuez"
	"airbridge/sunrise/relay"
	"airbridge/sunrise/rooms"
	"airbridge/sunrise/saves"
	"airbridge/sunrise/ws"
)

// liar serves a link from a script. A step is a service and a body; service 0 answers the request, and waits for the next.
type liar struct {
	link  *sunrise.Link
	steps [][]byte
}

func step(service bap.Service, body ...byte) []byte {
	return append(binary.BigEndian.AppendUint16(nil, uint16(service)), body...)
}

func (*liar) Detach() {}

func (l *liar) Handle(request bap.Message) bool {
	for len(l.steps) > 0 {
		m := bap.Message{Service: bap.Service(binary.BigEndian.Uint16(l.steps[0])), Task: request.Task, Body: l.steps[0][2:]}
		if l.steps = l.steps[1:]; m.Service == 0 {
			l.link.Send(request.Respond(m.Body))
			return true
		}
		l.link.Send(m)
	}
	return false
}

// wary is a site that checks what it is told.
type wary struct{ *testing.T }

func (wary) Signal(relay.ID, []byte) {}
func (wary) Datagram([]byte)         {}

func (w wary) Sites(keys []rooms.Key) {
	if len(keys) > rooms.MaxSites {
		w.Errorf("a room of %d", len(keys))
	}
}

// clients each do their whole job with a server.
var clients = []func(*testing.T, sunrise.Remote) error{
	func(t *testing.T, r sunrise.Remote) error {
		c, err := rooms.Enter(t.Context(), r, rooms.Key{1}, relay.Ticket{1}, wary{t})
		if err == nil {
			defer c.Leave(t.Context())
			_, err = rooms.Manage(t.Context(), c.Client, rooms.Order{Verb: rooms.List})
		}
		return err
	},
	func(t *testing.T, r sunrise.Remote) error {
		c, err := saves.Dial(t.Context(), r, func(queuez.Update, queuez.Copy) {})
		if err == nil {
			defer c.Close()
			_, err = c.Subscribe(t.Context(), objects.AccountFamily)
		}
		return err
	},
}

// honestScripts has one for each of the clients.
func honestScripts(t testing.TB) [][]byte {
	pushed := func(notifications [][]byte, err error) []byte {
		fixture.Check(t, err)
		return step(bap.Notification, notifications[0]...)
	}
	room := &queuez.View{Family: queuez.Family{Type: 0x40}}
	for i := range byte(rooms.MaxSites) {
		key := rooms.Key{i}
		room.Entries = append(room.Entries, &queuez.Entry{Ref: queuez.Ref{Key: queuez.SOID(i)}, Content: queuez.Content{Encoding: queuez.Raw, Image: key[:]}})
	}
	var p queuez.Publisher
	a, empty := fixture.New(t), step(0)
	changing := a
	changing.Changing = true
	return [][]byte{
		fixture.Script(empty, empty, step(0, make([]byte, 9)...), pushed(p.Snapshot(room)), step(bap.FirstOwnPush, make([]byte, 9)...), step(bap.FirstOwnPush+1, 3), empty,
			step(0, fmt.Appendf([]byte{0}, `{"rooms":[{"name":"a","sites":1}],"pin":"%043d="}`, 0)...)),
		fixture.Script(empty, empty, step(0, ws.Reply{Header: ws.Header{Opcode: ws.OpBootstrap, Transaction: 1}, SOID: a.SOID}.Encode()...), empty,
			pushed(p.Snapshot(objects.View(a, objects.AccountFamily, objects.Change{}))),
			pushed(p.Changes(objects.View(changing, objects.AccountFamily, objects.Change{Before: a}))), empty),
	}
}

func faceLiar(t *testing.T, client int, script []byte) (err error) {
	inLab(t, sunrise.Config{}, func(l *lab) {
		l.attach = func(link *sunrise.Link) sunrise.Handler { return &liar{link, fixture.Steps(script, 2)} }
		start := time.Now()
		if err = clients[client](l.T, l.remote("ann", "127.0.0.1")); time.Since(start) > time.Minute {
			l.Error("the client waited for", time.Since(start))
		}
	})
	return err
}

// TestTheScriptsReachTheEnd keeps FuzzServer's seeds from going stale.
func TestTheScriptsReachTheEnd(t *testing.T) {
	for client, script := range honestScripts(t) {
		fixture.Check(t, faceLiar(t, client, script))
	}
}

// FuzzServer has a server that holds the link's keys send the clients of rooms and of accounts anything.
func FuzzServer(f *testing.F) {
	for client, script := range honestScripts(f) {
		f.Add(uint8(client), script)
	}
	f.Fuzz(func(t *testing.T, client uint8, script []byte) { _ = faceLiar(t, int(client)%len(clients), script) })
}

// FuzzImpostor answers a client's SignOn and its link with any bytes, and then with nothing.
func FuzzImpostor(f *testing.F) {
	grant := bap.SignOn{Entitlements: []uint64{7}}.Encode()
	frame := func(m bap.Message) []byte { return bap.Frame{Payload: m.Append(nil, bap.Server)}.Append(nil) }
	f.Add(fmt.Appendf(nil, "HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s", len(grant), grant), slices.Concat(
		frame(bap.Message{Service: bap.Start + 1}), frame(bap.Message{Service: bap.Hello + 1, Task: 1, Body: bap.Keys{}.Wrap(bap.Secret{}, [16]byte{})}),
		bap.Secret{}.Stream(bap.Server).Seal(nil, bap.Message{Service: bap.Register + 1, Task: 2})))
	f.Fuzz(func(t *testing.T, signOn, link []byte) {
		synctest.Test(t, func(t *testing.T) {
			network, start := fixture.NewNetwork("127.0.0.1:30974"), time.Now()
			defer network.Close()
			go func() {
				for _, answer := range [][]byte{signOn, link} {
					if conn, err := network.Accept(); err == nil {
						go tell(conn, answer)
					}
				}
			}()
			c, err := sunrise.Remote{Address: "127.0.0.1:30974", DialContext: network.From("127.0.0.1")}.Dial(context.Background(), nil)
			if err == nil {
				<-c.Context().Done()
				c.Close()
			}
			if time.Since(start) > time.Minute {
				t.Error("the client waited for", time.Since(start))
			}
		})
	})
}

// tell returns when the peer has closed.
func tell(conn net.Conn, b []byte) {
	go func() { _, _ = conn.Write(b) }()
	_, _ = io.Copy(io.Discard, conn)
}
