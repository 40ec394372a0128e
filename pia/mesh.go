package pia

// Pia 5 connects each pair of stations with the Station Protocol, and then seats them with the Mesh Protocol.
//
//	families 3 and 4:  request →  ← inverse request   response →  ← response
//	family 9:          request →  ← response

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"airbridge/pia/message"
	"airbridge/pia/packet"
)

// meshPeer is what Pia 5 keeps for a peer.
type meshPeer struct {
	location                      message.Location
	connectionID, ownConnectionID uint8
	// What we have sent, and whether it has introduced itself.
	requested, inverted, responded, connected bool
	unacked                                   []*retry
	// requestAck is the ack id of its request.
	requestAck uint32
	// firstNonce is that of the packet that has connected it.
	firstNonce uint64

	// connectAt is when a guest opens the connection to another, or opens it anew.
	connectAt time.Duration
	// A host's: the update session that it has acknowledged, and whether it has answered the migration.
	sequence uint32
	migrated bool
}

// predates reports whether a packet was sent shortly before the connection was made, and so may be for a station that had
// our address before us. In families 3 and 4 only the nonce shows that, which counts all of a sender's packets.
func (p *meshPeer) predates(nonce uint64) bool {
	if !p.connected {
		p.firstNonce = nonce
	}
	return nonce < p.firstNonce && p.firstNonce-nonce < 1<<16
}

// mesh is what a guest and a host have in common.
type mesh struct {
	*engine
	location     message.Location
	introduction message.Introduction
	connectionID uint8
	ackID        uint32
}

func newMesh(e *engine) mesh {
	player := message.PlayerInfo{Name: e.name, Account: packet.Name{Encoding: packet.UTF8}, Language: 1}
	if fixed := e.profile.PlayerName; fixed != "" {
		player.Name, player.Account = playerName(fixed), e.name
	}
	if tail := e.profile.PlayerTail; len(tail) >= 2 {
		player.Account.Encoding, player.Language = tail[0], tail[1]
		copy(player.HistoryKey[:], tail[2:])
	}
	m := mesh{
		engine: e, location: message.NewLocation(e.network.Self, e.id, e.network.ownIDs().ServiceVariable),
		introduction: message.Introduction{NetworkID: e.network.ID, PlayerCount: 1, Participants: 1, Players: []message.PlayerInfo{player}},
		connectionID: uint8(2 + e.random()%254), ackID: e.random(),
	}
	if copy(m.introduction.Token[:], e.profile.Token) == 0 && e.family.inverse {
		rand.Read(m.introduction.Token[:16])
	}
	return m
}

// acknowledge goes before any answer: Shield ignores an inverse request while its own is unacknowledged.
func (m *mesh) acknowledge(p *peer, ackID uint32) {
	m.send(p, classHandshake, message.Station, &message.StationAck{AckID: ackID})
}

func (m *mesh) greeting(p *peer) message.Greeting {
	return message.Greeting{Target: p.id, Protocols: m.versions(), Location: m.location, Introduction: m.introduction}
}

// request opens a connection, or with inverse answers one, unless that has been done.
func (m *mesh) request(p *peer, inverse bool) {
	r, sent := &message.ConnectionRequest{ConnectionID: m.connectionID, Version: message.StationVersion, Greeting: m.greeting(p)}, &p.mesh.requested
	if r.NetworkID = 0; inverse {
		r.Inverse, r.InverseID, sent = true, p.mesh.connectionID, &p.mesh.inverted
	}
	if !*sent {
		*sent, p.mesh.ownConnectionID = true, m.connectionID
		m.insist(p, message.Station, r, &r.AckID)
	}
}

func (m *mesh) respond(p *peer) {
	if !p.mesh.responded {
		p.mesh.responded = true
		r := &message.ConnectionResponse{Greeting: m.greeting(p)}
		m.insist(p, message.Station, r, &r.AckID)
	}
}

func (m *mesh) onRequest(p *peer, r *message.ConnectionRequest) Drop {
	inverse, who := m.family.inverse, r.Location.ID
	_, order := m.compareVersions(r.Protocols)
	taken := uint8(message.ResultTaken)
	if inverse {
		order, taken = cmp.Compare(r.Version, message.StationVersion), message.ResultDenied
	}
	refuse := func(result uint8) Drop {
		m.send(p, classHandshake, message.Station, &message.ConnectionResponse{Result: result, Greeting: message.Greeting{Target: who}})
		return ""
	}
	switch {
	case r.Target.Constant != m.id.Constant, (r.Inverse || !inverse) && r.Target.Variable != m.id.Variable:
		return DropNotForUs
	case r.Location.Private.Addr() != p.address.Addr(): // It goes into the table as it is, where another could spoil that for all.
		return DropSource
	case r.Inverse && r.InverseID != m.connectionID:
		return DropConnection
	case !inverse && len(r.Protocols) != len(m.versions()):
		return DropProtocols
	case order < 0:
		return refuse(message.ResultTooOld)
	case order > 0:
		return refuse(message.ResultTooNew)
	case m.isTaken(p, who):
		return refuse(taken)
	case m.hosting == nil && p.listed() && who != p.id, p == m.host && who != p.id, p.gone && who == p.id:
		return DropSource
	}
	m.identify(p, who)
	// A second request is from a station that has given up on its first, and begins again.
	if last := &p.mesh.requestAck; !r.Inverse && *last != r.AckID {
		if *last != 0 {
			p.mesh.inverted, p.mesh.responded, p.mesh.unacked = false, false, nil
		}
		*last = r.AckID
	}
	if p.mesh.location, p.mesh.connectionID = r.Location, r.ConnectionID; !inverse {
		m.respond(p)
		p.introduce(&r.Introduction)
		return ""
	}
	if m.acknowledge(p, r.AckID); r.Inverse {
		m.respond(p)
	} else {
		m.request(p, true)
	}
	return ""
}

// onResponse returns an error for a refusal.
func (m *mesh) onResponse(p *peer, r *message.ConnectionResponse) (Drop, error) {
	switch {
	case r.Result != message.ResultAccepted && (r.Target == m.id || r.Target == message.ID{}):
		return "", fmt.Errorf("%w: %s", ErrRefused, cmp.Or(refusals[r.Result], fmt.Sprint("result ", r.Result)))
	case r.Target != m.id:
		return DropNotForUs, nil
	case !p.mesh.requested && !p.mesh.inverted:
		return DropUnexpected, nil
	}
	m.acknowledge(p, r.AckID)
	settleAll[*message.ConnectionRequest](&p.mesh)
	if p.introduce(&r.Introduction); m.family.inverse {
		m.respond(p)
	}
	return "", nil
}

var refusals = map[uint8]string{message.ResultTooOld: "our protocols are older than its own", message.ResultTooNew: "our protocols are newer than its own"}

// introduce completes a connection. Where a title gives every player one name, the nickname is the account's.
func (p *peer) introduce(i *message.Introduction) {
	if p.mesh.connected = true; len(i.Players) > 0 {
		p.name = cmp.Or(i.Players[0].Account.String(), i.Players[0].Name.String())
	}
}

// table returns the seats of ourselves and some peers.
func (m *mesh) table(counter uint32, peers []*peer) message.MeshTable {
	entries := []message.MeshEntry{{Location: m.location, Index: m.index}}
	for _, p := range peers {
		entries = append(entries, message.MeshEntry{Location: p.mesh.location, Index: p.index, JoinOrder: p.joinOrder})
	}
	slices.SortFunc(entries, func(a, b message.MeshEntry) int { return int(a.Index) - int(b.Index) })
	return message.MeshTable{Stations: uint8(len(entries)), HostIndex: m.index, FragmentCount: 1, Counter: counter, Entries: entries}
}

// update sends our table to every station.
func (m *mesh) update(counter uint32) {
	seated := m.where(isSeated)
	update := &message.MeshUpdate{MeshTable: m.table(counter, seated)}
	for _, p := range seated {
		m.send(p, classGroup, message.Mesh, update)
	}
}
