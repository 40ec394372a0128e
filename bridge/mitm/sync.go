package mitm

import (
	"bytes"
	"context"
	"errors"
	"net"
	"time"

	"airbridge/bridge/internal/netinfo"
	"airbridge/ldn"
)

// farewellPatience is how long a peer that has lost its seat may take to read that.
const farewellPatience = time.Second

// keepInformed sends a guest the table after each change, until it hangs up or loses its seat. States that are stale
// by their turn are skipped. The last is sent twice, for a peer that has fallen one behind all the same.
func (h *host) keepInformed(ctx context.Context, conn net.Conn, seat *ldn.Guest) {
	seated, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(seat, stop)()
	send := func(message []byte) bool {
		if conn.SetWriteDeadline(time.Now().Add(peerPatience)) != nil {
			return false
		}
		_, err := conn.Write(message)
		time.Sleep(syncSpacing)
		return err == nil
	}
	// A peer that has stopped reading must not hold up the end of its seat for long.
	defer context.AfterFunc(seat, func() { time.AfterFunc(farewellPatience, func() { conn.Close() }) })()

	var last []byte
	for range h.Changes(seated) {
		for copies := 0; seated.Err() == nil; copies++ {
			s := h.Seating()
			if current := networkPacket(syncNetwork, netinfo.New(&s.Network)); !bytes.Equal(current, last) {
				last, copies = current, 0
			} else if copies != 1 {
				break
			}
			if seat.Err() != nil {
				break
			}
			if !send(last) {
				return
			}
		}
	}
	<-seated.Done()
	if last = farewell(h.Seating(), seat); ctx.Err() == nil && send(last) {
		send(last)
	}
}

// farewell returns a guest's last table. Ryujinx does not tell its game that the connection has closed, so the game
// is shown the host gone, or itself.
func farewell(s *ldn.Seating, seat *ldn.Guest) []byte {
	n := s.Clone()
	if errors.Is(context.Cause(seat), ldn.ReasonClosed) {
		n.Members = []ldn.Member{seat.Member}
	} else {
		n.Unseat(seat.MAC)
	}
	return networkPacket(syncNetwork, netinfo.New(&n))
}
