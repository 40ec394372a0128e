package message

// kind is a type of message.
type kind struct {
	name string
	make func() Message
}

func of[T any, P interface {
	*T
	Message
}](name string) kind {
	return kind{name, func() Message { return P(new(T)) }}
}

// typed is a protocol whose messages have a type byte.
type typed struct {
	typeAt int
	kinds  map[uint8]kind
}

var typedProtocols = map[Protocol]typed{
	Local: {1, map[uint8]kind{
		localUpdate: of[LocalUpdate]("update session"), localAck: of[LocalAck]("ack"),
		LocalDestroy: of[LocalEnd]("destroy network"), LocalMigration: of[LocalEnd]("start host migration"),
	}},
	LAN: {0, map[uint8]kind{
		lanHostRequest: of[LANHostRequest]("host request"), lanHost: of[LANHost]("host"), lanSessionRequest: of[LANSessionRequest]("session request"),
		lanSession: of[LANSession]("session"), lanKeepAlive: of[LANKeepAlive]("keep-alive"),
	}},
	Station: {0, map[uint8]kind{
		connectionRequest: of[ConnectionRequest]("connection request"), connectionResponse: of[ConnectionResponse]("connection response"),
		disconnectRequest: of[DisconnectRequest]("disconnection request"), disconnectResponse: of[DisconnectResponse]("disconnection response"),
		stationAck: of[StationAck]("ack"),
	}},
	Mesh: {0, map[uint8]kind{
		meshJoin: of[MeshJoin]("join request"), meshJoinResponse: of[MeshJoinResponse]("join response"), meshUpdate: of[MeshUpdate]("update mesh"),
		meshLeave: of[MeshLeave]("leave request"), meshLeaveResponse: of[MeshLeaveResponse]("leave response"),
		meshMigration: of[MeshMigration]("migration start"), meshMigrationResponse: of[MeshMigrationResponse]("migration response"),
		meshMigrationFinish: of[MeshMigrationFinish]("migration finish"),
	}},
	Net: {1, map[uint8]kind{
		netStatus: of[NetStatus]("connection status"), netStatusAck: of[NetStatusAck]("status ack"),
		netProperty: of[NetProperty]("network property"), netPropertyAck: of[NetPropertyAck]("property ack"),
		netMigration: of[NetMigration]("start host migration"),
	}},
	Session: {0, map[uint8]kind{
		sessionJoin: of[SessionJoin]("join request"), sessionJoinAck: of[SessionJoinAck]("join ack"), sessionJoinResponse: of[SessionJoinResponse]("join response"),
		sessionLeave: of[SessionLeave]("leave request"), sessionLeaveResponse: of[SessionLeaveResponse]("leave response"),
		sessionUpdate: of[SessionUpdate]("update session"), sessionUpdateAck: of[SessionUpdateAck]("update ack"), sessionKick: of[SessionKick]("kick"),
	}},
}

var (
	segmentKind      = of[Segment]("segment")
	plainProtocols   = map[Protocol]kind{RTT: of[RoundTrip]("rtt"), SyncClock: of[Sync]("clock"), CloneClock: of[Clone]("clock"), Bulk: of[BulkPiece]("bulk")}
	sessionMigration = []kind{of[SessionMigration]("start host migration"), of[SessionMigrationAck]("migration ack")}
)

func (d Dialect) kindOf(p Protocol, port uint32, payload []byte) (kind, error) {
	if !d.Known() || p == Session && !d.Family.IsPia6() { // Pia 5 has one of that name, which is silent in a local game.
		return kind{}, ErrOpaque
	}
	if p.Windowed(port) {
		return segmentKind, nil
	}
	if k, ok := plainProtocols[p]; ok {
		return k, nil
	}
	t, ok := typedProtocols[p]
	switch {
	case !ok:
		return kind{}, ErrOpaque
	case len(payload) <= t.typeAt:
		return kind{}, ErrMalformed
	}
	number := payload[t.typeAt]
	if i := number - layouts[d.Family].migrationType(); p == Session && int(i) < len(sessionMigration) {
		return sessionMigration[i], nil
	}
	if k, ok := t.kinds[number]; ok {
		return k, nil
	}
	return kind{"unknown", func() Message { return &Other{typeAt: t.typeAt} }}, nil
}
