package bap

import (
	"net/netip"

	"google.golang.org/protobuf/encoding/protowire"
)

// Outcome is a SignOn's result.
type Outcome uint64

// The outcomes.
const (
	Granted Outcome = iota
	Queued
	Failed
	Denied
	Throttled
)

// SignOn is the reply to a SignOn request. Only one that is Granted has more than its Outcome.
type SignOn struct {
	Outcome Outcome
	Keys    Keys
	Token   Token
	// Time and Expiry are in Unix seconds.
	Time, Expiry int64
	// Server is where the link is, and Client the caller. The format has no IPv6: such an address is sent as 0.0.0.0.
	Server       netip.AddrPort
	Client       netip.Addr
	Entitlements []uint64
}

// message is a protocol buffer that is being written.
type message []byte

func (m message) number(field protowire.Number, value uint64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), value)
}

func (m message) bytes(field protowire.Number, value []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), value)
}

func packAddr(a netip.Addr) uint64 {
	if a = a.Unmap(); !a.Is4() {
		return 0
	}
	return uint64(be.Uint32(a.AsSlice()))
}

func unpackAddr(n uint64) netip.Addr {
	return netip.AddrFrom4([4]byte(be.AppendUint32(nil, uint32(n))))
}

// Encode returns the body of the HTTP response.
func (s SignOn) Encode() []byte {
	m := message{}.number(1, uint64(s.Outcome))
	if s.Outcome != Granted {
		return m
	}
	grant := message{}.bytes(1, make([]byte, 16)).bytes(2, s.Keys.Encryption[:]).bytes(3, s.Keys.MAC[:]).bytes(4, s.Token[:]).
		number(5, uint64(s.Expiry)).number(6, packAddr(s.Server.Addr())).number(7, uint64(s.Server.Port()))
	var owned message
	for _, id := range s.Entitlements {
		owned = owned.number(1, id)
	}
	return m.bytes(2, grant).bytes(4, message{}.number(1, 1).number(2, 1)).number(5, 1).bytes(6, []byte("d2legacy")).number(8, 0).
		bytes(10, owned).number(12, uint64(s.Time)).bytes(13, []byte("live")).number(14, packAddr(s.Client))
}

// fields is a protocol buffer that has been read.
type fields struct {
	numbers map[protowire.Number][]uint64
	bytes   map[protowire.Number][]byte
}

func (f fields) number(field protowire.Number) uint64 {
	if values := f.numbers[field]; values != nil {
		return values[len(values)-1]
	}
	return 0
}

func parseFields(b []byte) (f fields, ok bool) {
	f = fields{map[protowire.Number][]uint64{}, map[protowire.Number][]byte{}}
	for len(b) > 0 {
		field, kind, size := protowire.ConsumeField(b)
		if size < 0 {
			return f, false
		}
		_, _, tag := protowire.ConsumeTag(b)
		switch kind {
		case protowire.VarintType:
			value, _ := protowire.ConsumeVarint(b[tag:])
			f.numbers[field] = append(f.numbers[field], value)
		case protowire.BytesType:
			f.bytes[field], _ = protowire.ConsumeBytes(b[tag:])
		}
		b = b[size:]
	}
	return f, true
}

// ParseSignOn reads that body, and skips the fields that it does not know.
func ParseSignOn(b []byte) (SignOn, error) {
	top, topOK := parseFields(b)
	if outcome := Outcome(top.number(1)); topOK && outcome != Granted {
		return SignOn{Outcome: outcome}, nil
	}
	grant, grantOK := parseFields(top.bytes[2])
	owned, ownedOK := parseFields(top.bytes[10])
	if !topOK || !grantOK || !ownedOK || len(grant.bytes[2]) != 16 || len(grant.bytes[3]) != 16 || len(grant.bytes[4]) != len(Token{}) {
		return SignOn{}, violation("a malformed SignOn reply")
	}
	return SignOn{
		Keys: Keys{[16]byte(grant.bytes[2]), [16]byte(grant.bytes[3])}, Token: Token(grant.bytes[4]),
		Time: int64(top.number(12)), Expiry: int64(grant.number(5)),
		Server: netip.AddrPortFrom(unpackAddr(grant.number(6)), uint16(grant.number(7))), Client: unpackAddr(top.number(14)),
		Entitlements: owned.numbers[1],
	}, nil
}
