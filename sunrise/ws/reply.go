package ws

import "airbridge/sunrise/internal/bitio"

// The codes of a reply.
const (
	Success = 0
	Refused = 1
)

// NoVersion says that there is no push to wait for.
const NoVersion = -1

// Reply answers a request. Its opcode decides which fields are sent.
type Reply struct {
	Header
	// Bare is a reply with none of its fields, for an opcode that has no status or whose reply could not be built.
	Bare bool
	Code int8
	// Version is that of family 4 which carries the change.
	Version int32
	Flag    bool
	// SOID is the selected character's for OpSelected, and the account's for OpBootstrap.
	SOID SOID
	// Overrides is for OpOverrides and OpBootstrap.
	Overrides Overrides
	// Snapshot is a queuez notification, for OpSubscribe.
	Snapshot []byte
}

func (r *Reply) walk(c *bitio.Coder) {
	shape := r.Opcode.Shape()
	if r.Bare || shape == NoStatus {
		end(c)
		return
	}
	bitio.Enum(c, &r.Code, 5)
	if shape >= Pair {
		bitio.Signed(c, &r.Version, 32)
	}
	if shape == PairAndFlag {
		r.Flag = c.Flag(r.Flag)
	}
	switch r.Opcode {
	case OpOverrides:
		r.Overrides.walk(c)
	case OpSelected:
		bitio.Uint(c, &r.SOID, 64)
	case OpBootstrap:
		bitio.Uint(c, &r.SOID, 64)
		c.Skip(32 + 32)
		r.Overrides.walk(c)
	case OpLoot:
		c.Skip(32 + 64 + 32)
	}
	blob(c, &r.Snapshot)
	c.Const(0, 1)
	c.Zeros()
}

// Encode returns the reply's body. If its fields do not fit, that is the bare echo, so that the client's task still ends.
func (r Reply) Encode() []byte {
	c := bitio.NewWriter()
	r.Header.walk(c)
	if r.walk(c); !c.OK() {
		return Reply{Header: r.Header, Bare: true}.Encode()
	}
	return c.Bytes()
}

// ParseReply reads a reply's body.
func ParseReply(body []byte) (Reply, error) {
	r := Reply{Version: NoVersion, Bare: len(body) == HeaderSize+1 && body[HeaderSize] == 0}
	c := bitio.NewReader(body)
	r.Header.walk(c)
	r.walk(c)
	return r, verdict(c)
}
