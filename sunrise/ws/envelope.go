// Package ws is the account's RPC as bytes: requests, replies, and the bit-packed objects that they carry.
package ws

import (
	"errors"
	"slices"

	"airbridge/sunrise/internal/bitio"
	"airbridge/sunrise/queuez"
)

// SOID names an account, a character or an item.
type SOID = queuez.SOID

// Opcode names a call.
type Opcode uint16

// The opcodes that have an action.
const (
	OpOverrides       Opcode = 205
	OpSubscribe       Opcode = 206
	OpDismantle       Opcode = 402
	OpEquip           Opcode = 403
	OpUnequip         Opcode = 404
	OpSetFlags        Opcode = 406
	OpSelected        Opcode = 501
	OpBootstrap       Opcode = 503
	OpPick            Opcode = 504
	OpChangeCharacter Opcode = 505
	OpLoot            Opcode = 601
	OpSaveSettings    Opcode = 701
	OpWriteBack       Opcode = 702
	OpPickAbility     Opcode = 801
	OpBuy             Opcode = 901
	OpInsertPlug      Opcode = 903
	OpTakeQuest       Opcode = 904
	OpClaimRecord     Opcode = 1801
	OpAcquire         Opcode = 1820
	OpEquipTitle      Opcode = 1821
	OpApplyPlug       Opcode = 1901
	OpClaimReward     Opcode = 2400
)

// ErrMalformed is a body that does not have its opcode's layout, or fields that do not fit it.
var ErrMalformed = errors.New("malformed ws message")

// Header starts every request and reply.
type Header struct {
	Opcode      Opcode
	Transaction uint32
}

// HeaderSize is in bytes.
const HeaderSize = 6

func (h *Header) walk(c *bitio.Coder) {
	bitio.Uint(c, &h.Opcode, 16)
	bitio.Uint(c, &h.Transaction, 32)
}

// blob is one of the two trailers. An empty one is written as absent.
func blob(c *bitio.Coder, data *[]byte) {
	if !c.Flag(len(*data) > 0) {
		return
	}
	if size := int(c.Bits(uint64(len(*data)), 16)); !c.Writing() {
		*data = make([]byte, min(size, c.Left()))
	}
	for i := range *data {
		bitio.Uint(c, &(*data)[i], 8)
	}
}

// end is two absent trailers and the padding, after which nothing may come.
func end(c *bitio.Coder) {
	c.Const(0, 2)
	c.Zeros()
	c.Require(c.Left() < 8)
}

func verdict(c *bitio.Coder) error {
	if !c.OK() {
		return ErrMalformed
	}
	return nil
}

// Shape is the status that an opcode's reply starts with.
type Shape uint8

// The shapes. Each has the fields of the one before it, and one more.
const (
	NoStatus Shape = iota
	CodeOnly
	Pair
	PairAndFlag
)

var (
	codeOnlyOpcodes = []Opcode{
		205, 206, 304, 305, 1101, 1102, 1214, 1218, 1225, 1226, 1231, 1232, 1233, 1234, 1235, 1237, 1239, 1241, 1242,
		1244, 1245, 1301, 1822, 2100,
	}
	pairOpcodes = []Opcode{
		105, 106, 303, 402, 403, 404, 405, 406, 501, 502, 503, 504, 505, 506, 601, 701, 702, 801, 802, 803, 804,
		902, 903, 904, 905, 1103, 1201, 1202, 1203, 1205, 1206, 1207, 1208, 1209, 1210, 1211, 1212, 1213, 1215, 1216,
		1219, 1220, 1221, 1222, 1223, 1224, 1227, 1228, 1229, 1230, 1236, 1238, 1240, 1243, 1307, 1309, 1310, 1401,
		1615, 1616, 1617, 1618, 1701, 1702, 1801, 1802, 1803, 1820, 1821, 1901, 2002, 2200, 2300, 2400,
	}
)

// Shape returns the shape on record for the opcode.
func (o Opcode) Shape() Shape {
	switch {
	case o == 104 || o == OpBuy:
		return PairAndFlag
	case slices.Contains(pairOpcodes, o):
		return Pair
	case slices.Contains(codeOnlyOpcodes, o):
		return CodeOnly
	}
	return NoStatus
}
