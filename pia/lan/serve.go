package lan

import (
	"net/netip"
	"time"

	"airbridge/ldn"
	"airbridge/pia/packet"
)

const (
	// replyCopies is how often a console sends each reply.
	replyCopies = 3
	// MaxAnswers is the most browse requests that are answered in a second.
	MaxAnswers = 100
)

// Player returns a station as a session lists it.
func Player(name string, constantID uint64, hosts bool) packet.Station {
	const roleHost, rolePlayer = 1, 2
	station := packet.Station{Role: rolePlayer, Name: packet.Name{Encoding: packet.UTF8, Bytes: name}, ConstantID: constantID}
	if hosts {
		station.Role = roleHost
	}
	return station
}

// Serve answers the browse requests on a socket until it fails. The function returns nil for a request that gets no reply.
func (s Subnet) Serve(socket ldn.Socket, reply func(*packet.BrowseRequest) []byte) {
	var second time.Time
	answered := 0
	_ = s.Read(socket, func(payload []byte, from netip.AddrPort) { // It ends when the socket is closed.
		if time.Since(second) >= time.Second {
			second, answered = time.Now(), 0
		}
		request, err := packet.ParseBrowseRequest(payload)
		if err != nil || answered >= MaxAnswers {
			return
		}
		if b := reply(&request); b != nil {
			answered++
			for range replyCopies {
				_, _ = socket.WriteToUDPAddrPort(b, from) // The searcher asks again.
			}
		}
	})
}

// Reply returns a host's reply to a request, or nil if it gets none. Like a console, it makes the key parameter of
// a session that has none yet from this answer.
func Reply(session *packet.Session5, request *packet.BrowseRequest, game packet.Key, broadcast netip.Addr) []byte {
	reply := packet.BrowseReply{Session5: session}
	if Answer(&reply, request, game, broadcast) != nil {
		return nil
	}
	if parameter := &session.KeyParameter; *parameter == (packet.KeyParameter{}) {
		*parameter = reply.Answer.KeyParameter(request.Challenge)
		parameter[len(parameter)-1] = min(parameter[len(parameter)-1], 0xfe) // See challengeKey.
	}
	return reply.Append(nil)
}
