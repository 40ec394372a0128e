package frame

import (
	"fmt"
	"net/netip"
	"slices"

	"airbridge/ldn"
	"airbridge/radio/dot11"
)

// The fixed body, of formats 1 and 2, has eight slots whether they are taken or not.
const (
	fixedBodySize = 0x500
	fixedSlotsAt  = 0x18
	fixedSlotSize = 56
	fixedAppData  = 0x1da
	fixedTokenAt  = 0x4f8
)

// The compact body, of format 3, has an entry for each taken slot.
const (
	compactEntriesAt = 0x28
	compactEntrySize = 48
)

var errBody = fmt.Errorf("%w: the advertisement's body contradicts itself", ErrMalformed)

func fixedBody(n *ldn.Network) []byte {
	b := make([]byte, fixedBodySize)
	copy(b, n.ServerRandom[:])
	be.PutUint16(b[0x10:], uint16(n.Security))
	b[0x12] = byte(n.Policy)
	putOccupancy(b[0x14:], n)
	for _, m := range n.Members {
		slot := b[fixedSlotsAt+m.Slot*fixedSlotSize:]
		putMember(slot, m, 1)
		be.PutUint16(slot[44:], m.AppVersion)
	}
	be.PutUint16(b[fixedAppData:], uint16(len(n.AppData)))
	copy(b[fixedAppData+2:], n.AppData)
	be.PutUint64(b[fixedTokenAt:], n.Air.Token)
	return b
}

func parseFixedBody(n *ldn.Network, b []byte) error {
	if len(b) != fixedBodySize {
		return errBody
	}
	n.ServerRandom, n.Air.Token = [16]byte(b), be.Uint64(b[fixedTokenAt:])
	n.Security, n.Policy = ldn.Security(be.Uint16(b[0x10:])), ldn.Policy(b[0x12])
	parseOccupancy(b[0x14:], n)
	for index := range ldn.MaxMembers {
		// A vacated slot may keep its address and name.
		slot := b[fixedSlotsAt+index*fixedSlotSize:]
		if m, connected := parseMember(slot); connected != 0 {
			m.Slot, m.AppVersion = index, be.Uint16(slot[44:])
			n.Members = append(n.Members, m)
		}
	}
	return parseAppData(b[fixedAppData:], n)
}

func compactBody(n *ldn.Network) []byte {
	b := make([]byte, compactEntriesAt+len(n.Members)*compactEntrySize)
	copy(b, n.ServerRandom[:])
	be.PutUint64(b[0x10:], n.Air.Token)
	b[0x18], b[0x19] = byte(n.Security), byte(n.Policy)
	be.PutUint16(b[0x1a:], n.Host().AppVersion)
	putOccupancy(b[0x24:], n)
	for i, m := range n.Members {
		putMember(b[compactEntriesAt+i*compactEntrySize:], m, byte(m.Slot))
	}
	return append(be.AppendUint16(b, uint16(len(n.AppData))), n.AppData...)
}

func parseCompactBody(n *ldn.Network, b []byte) error {
	if len(b) < compactEntriesAt {
		return errBody
	}
	n.ServerRandom, n.Air.Token = [16]byte(b), be.Uint64(b[0x10:])
	n.Security, n.Policy = ldn.Security(b[0x18]), ldn.Policy(b[0x19])
	end := compactEntriesAt + parseOccupancy(b[0x24:], n)*compactEntrySize
	if len(b) < end+2 {
		return errBody
	}
	var taken [ldn.MaxMembers]bool
	for entry := range slices.Chunk(b[compactEntriesAt:end], compactEntrySize) {
		m, slot := parseMember(entry)
		if slot >= ldn.MaxMembers || taken[slot] {
			return errBody
		}
		// This format has one application version, for all.
		m.Slot, m.AppVersion, taken[slot] = int(slot), be.Uint16(b[0x1a:]), true
		n.Members = append(n.Members, m)
	}
	slices.SortFunc(n.Members, func(a, b ldn.Member) int { return a.Slot - b.Slot })
	return parseAppData(b[end:], n)
}

// putOccupancy writes the band and channel, the limit and the number of members.
func putOccupancy(b []byte, n *ldn.Network) {
	be.PutUint16(b, uint16(n.Air.StatedBand)<<10|uint16(n.Air.StatedChannel))
	b[2], b[3] = byte(n.Limit), byte(len(n.Members))
}

func parseOccupancy(b []byte, n *ldn.Network) (members int) {
	where := be.Uint16(b)
	n.Air.StatedBand, n.Air.StatedChannel, n.Limit = uint8(where>>10), dot11.Channel(where&0x3ff), int(b[2])
	return int(b[3])
}

// putMember writes what both bodies say of a member. The mark is "connected" in one and the slot in the other.
func putMember(b []byte, m ldn.Member, mark byte) {
	copy(b, m.Addr.AsSlice())
	copy(b[4:], m.MAC[:])
	b[10], b[11] = mark, byte(m.Platform)
	putName(b[12:], m.Name)
}

func parseMember(b []byte) (m ldn.Member, mark byte) {
	return ldn.Member{Addr: netip.AddrFrom4([4]byte(b)), MAC: ldn.MAC(b[4:]), Platform: ldn.Platform(b[11]), Name: parseName(b[12:])}, b[10]
}

func parseAppData(b []byte, n *ldn.Network) error {
	size := int(be.Uint16(b))
	if size > ldn.MaxAppData || size > len(b)-2 {
		return errBody
	}
	n.AppData = append([]byte(nil), b[2:2+size]...)
	return nil
}
