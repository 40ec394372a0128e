package ws

import (
	"airbridge/sunrise/internal/bitio"
	"airbridge/sunrise/queuez"
)

// Request is a call's fields. Each kind is a pointer to one of this package's structs.
type Request interface {
	Opcode() Opcode
	// walk covers all that follows the header.
	walk(*bitio.Coder)
}

// NewRequest returns an opcode's request, with its fields at zero.
func NewRequest(opcode Opcode) Request {
	for _, r := range []Request{
		&Subscribe{}, &Dismantle{}, &Equip{}, &Unequip{}, &SetFlags{}, &Bootstrap{}, &Pick{}, &SaveSettings{}, &WriteBack{},
		&PickAbility{}, &Buy{}, &InsertPlug{}, &TakeQuest{}, &ClaimRecord{}, &Acquire{}, &EquipTitle{}, &ApplyPlug{}, &ClaimReward{},
	} {
		if r.Opcode() == opcode {
			return r
		}
	}
	return &Plain{opcode}
}

// ParseRequest reads a request's body. The header is good whenever the body has HeaderSize bytes.
func ParseRequest(body []byte) (h Header, r Request, err error) {
	c := bitio.NewReader(body)
	h.walk(c)
	r = NewRequest(h.Opcode)
	r.walk(c)
	return h, r, verdict(c)
}

// EncodeRequest returns a request's body.
func EncodeRequest(transaction uint32, r Request) ([]byte, error) {
	c := bitio.NewWriter()
	(&Header{r.Opcode(), transaction}).walk(c)
	r.walk(c)
	return c.Bytes(), verdict(c)
}

// openEnd is for a request whose reader ignores whatever follows its fields.
func openEnd(c *bitio.Coder) {
	if c.Writing() {
		end(c)
	}
}

// index is a field that cannot be negative.
func index[T int8 | int16 | int32](c *bitio.Coder, field *T, width int) {
	bitio.Signed(c, field, width)
	c.Require(*field >= 0)
}

// Plain is a request of any opcode whose fields are not read.
type Plain struct {
	Op Opcode `json:"-"`
}

// Opcode returns Op.
func (r *Plain) Opcode() Opcode    { return r.Op }
func (*Plain) walk(c *bitio.Coder) { openEnd(c) }

// Subscribe asks for a family, whose first snapshot comes in the reply.
type Subscribe struct {
	Family int8 `json:"family"`
	Root   SOID `json:"root"`
}

// Opcode returns OpSubscribe.
func (*Subscribe) Opcode() Opcode { return OpSubscribe }

func (r *Subscribe) walk(c *bitio.Coder) {
	bitio.Enum(c, &r.Family, 4)
	c.Require(r.Family >= 0)
	bitio.Uint(c, &r.Root, 64)
	openEnd(c)
}

// Target returns the family that is asked for.
func (r *Subscribe) Target() queuez.Family {
	return queuez.Family{Type: queuez.Type(r.Family), Root: r.Root}
}

// Bootstrap signs in. An Account other than zero becomes the account's SOID.
type Bootstrap struct {
	Account SOID `json:"account,omitempty"`
}

// Opcode returns OpBootstrap.
func (*Bootstrap) Opcode() Opcode { return OpBootstrap }

func (r *Bootstrap) walk(c *bitio.Coder) {
	const unread = 36 * 8
	if c.Writing() || c.Left() >= unread+64 {
		c.Skip(unread)
		bitio.Uint(c, &r.Account, 64)
	}
	openEnd(c)
}

// Pick selects a character.
type Pick struct {
	Character SOID `json:"character"`
}

// Opcode returns OpPick.
func (*Pick) Opcode() Opcode { return OpPick }

func (r *Pick) walk(c *bitio.Coder) {
	bitio.Uint(c, &r.Character, 64)
	openEnd(c)
}
