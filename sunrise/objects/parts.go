package objects

import (
	"math"

	"airbridge/sunrise/account"
	"airbridge/sunrise/catalogue"
	"airbridge/sunrise/ws"
)

// worn is what a character has in an object slot. The definition of an empty one is nil.
type worn struct {
	definition *catalogue.Item
	soid       ws.SOID
	score      int32
}

type outfit [catalogue.ObjectSlots]worn

const emblemSlot = 13

// maxLevel keeps the sum of an outfit's scores within 32 bits.
const maxLevel = math.MaxInt32 / 10 / catalogue.ObjectSlots

func outfitOf(a account.Account, c *account.Character) (o outfit) {
	placed := a.Equipment(c)
	for position, item := range &c.Equipped {
		if item.SOID == 0 {
			continue
		}
		if placed[0].Row != account.NoRow {
			w := worn{definition: placed[0].Definition, soid: item.SOID}
			if item.Level > 0 {
				w.score = max(750, 10*min(item.Level, maxLevel))
			}
			o[catalogue.Slots[position]] = w
		}
		placed = placed[1:]
	}
	return o
}

// power returns how many scores are above 0, their total, and its mean.
func (o *outfit) power() (count, total, mean int32) {
	for _, w := range o {
		if w.score > 0 {
			count, total = count+1, total+w.score
		}
	}
	return count, total, total / max(count, 1)
}

func (m image) identity(a account.Account, c *account.Character) {
	m[8], m[9], m[10] = c.Race, c.Gender, uint8(c.Class)
	copy(m[12:], a.Catalogue.Customisation[:])
}

func (m image) reset(a account.Account) {
	le.PutUint64(m[16:], uint64(a.SignIn))
	le.PutUint64(m[24:], uint64(a.SignIn))
}

func (m image) roster(a account.Account) {
	m.i32(0, int32(len(a.Characters)))
	for i := range a.Characters {
		entry := m[8+168*i:]
		entry.soid(0, a.Characters[i].SOID)
		for slot, w := range outfitOf(a, &a.Characters[i]) {
			entry.index(8+8*slot, w.definition)
			entry.flag(12+8*slot, w.definition != nil)
		}
	}
}

const rowSize = 32

// rows fills an array of some rows, and the bitmap of those that are unseen.
func (m image) rows(count int, shown []*account.Placed, unseen image) {
	for row := range count {
		m.none(rowSize*row, 2)
	}
	for _, p := range shown {
		row := m[rowSize*p.Row:]
		row.index(0, p.Definition)
		row.soid(8, p.SOID)
		row.i32(16, p.Quantity)
		row.i32(20, p.Serial)
		if p.Item != nil {
			row[24] = p.Item.Flags
		}
		if !p.Seen {
			unseen[p.Row/8] |= 1 << (p.Row % 8)
		}
	}
}

// bank writes the flags of a bank as bytes, or its values as 32-bit numbers. It leaves out slots that the game lacks.
func (m image) bank(a account.Account, character int, bank catalogue.Bank) {
	for _, u := range a.Unlocks.Bank(character, bank) {
		switch {
		case u.Slot < 0 || u.Slot >= catalogue.BankSizes[bank] || u.Lane != 0:
		case bank == catalogue.AccountValues || bank == catalogue.CharacterValues:
			m.i32(4*int(u.Slot), u.Value)
		default:
			m[u.Slot] = byte(u.Value)
		}
	}
}

func (m image) progressions(a account.Account, character int, bank catalogue.Bank, order []uint8) {
	for i := range catalogue.MaxProgressions {
		m.none(16*i+12, 2)
	}
	for i, index := range order {
		for lane := range 3 {
			m.i32(16*i+4*lane, a.Unlocks.Get(account.Place{Character: int8(character), Bank: bank, Slot: int32(index), Lane: uint8(lane)}))
		}
		m.u16(16*i+12, uint16(index))
	}
}

// maxChanges is the length of the change list, which makes the game show a pickup. Only the one push that carries the pickup fills it.
const maxChanges = 16

func (m image) changes(serials []int32) {
	serials = serials[:min(len(serials), maxChanges)]
	m.u16(0, uint16(len(serials)))
	m.u16(2, uint16(len(serials)))
	for i, serial := range serials {
		record := m[4+12*i:]
		record.u16(0, uint16(i))
		record.i32(4, serial)
		record[8] = 1
	}
}
