package dot11

import (
	"encoding/binary"
	"math"
	"slices"

	"golang.org/x/net/bpf"
)

// MaxFilterNetworks is the most BSSIDs that a Filter takes; the kernel limits the size of a socket's program.
const MaxFilterNetworks = 32

// Filter selects frames behind a radiotap header. The zero value selects none.
type Filter struct {
	// Action selects the action frames whose body begins with these bytes, up to 32.
	Action []byte
	// SSID selects the probe requests that name it.
	SSID string
	// Networks selects the management and data frames of these BSSIDs.
	Networks []MAC
}

// Scratch cells of the program.
const (
	cellFrame = iota
	cellKind
	cellBSSIDHigh
	cellBSSIDLow
)

var (
	accept = bpf.RetConstant{Val: math.MaxInt32}
	reject = bpf.RetConstant{Val: 0}
)

// Program returns the filter as classic BPF. A load past the end of a packet rejects it.
func (f Filter) Program() []bpf.Instruction {
	p := []bpf.Instruction{
		// X becomes the offset of the frame: radiotap's length, which is little-endian.
		bpf.LoadAbsolute{Off: 3, Size: 1},
		bpf.ALUOpConstant{Op: bpf.ALUOpShiftLeft, Val: 8},
		bpf.TAX{},
		bpf.LoadAbsolute{Off: 2, Size: 1},
		bpf.ALUOpX{Op: bpf.ALUOpOr},
		bpf.TAX{},
		bpf.StoreScratch{Src: bpf.RegX, N: cellFrame},
		// Control and extension frames, and other protocol versions.
		bpf.LoadIndirect{Off: 0, Size: 1},
		bpf.StoreScratch{Src: bpf.RegA, N: cellKind},
		bpf.JumpIf{Cond: bpf.JumpBitsNotSet, Val: 0x07, SkipTrue: 1},
		reject,
	}
	p = append(p, offsetByFlags(16, []flagOffset{{ToDS, 4}, {FromDS, 10}})...)
	p = append(p,
		bpf.LoadIndirect{Off: 0, Size: 4}, bpf.StoreScratch{Src: bpf.RegA, N: cellBSSIDHigh},
		bpf.LoadIndirect{Off: 4, Size: 2}, bpf.StoreScratch{Src: bpf.RegA, N: cellBSSIDLow},
	)
	for _, bssid := range f.Networks[:min(len(f.Networks), MaxFilterNetworks)] {
		p = append(p, acceptIf([]comparison{
			{bpf.LoadScratch{Dst: bpf.RegA, N: cellBSSIDHigh}, binary.BigEndian.Uint32(bssid[:])},
			{bpf.LoadScratch{Dst: bpf.RegA, N: cellBSSIDLow}, uint32(binary.BigEndian.Uint16(bssid[4:]))},
		})...)
	}
	p = append(p, offsetByFlags(HeaderSize, []flagOffset{{Order, HeaderSize + 4}})...)
	if len(f.Action) > 0 {
		p = append(p, acceptBody(Action, f.Action)...)
	}
	if f.SSID != "" {
		p = append(p, acceptBody(ProbeRequest, Elements{{ElementSSID, []byte(f.SSID)}}.Append(nil))...)
	}
	return append(p, reject)
}

type flagOffset struct {
	flag   Flags
	offset uint32
}

// offsetByFlags points X into the frame, at the offset of the first flag that is set.
func offsetByFlags(otherwise uint32, choices []flagOffset) []bpf.Instruction {
	p := []bpf.Instruction{bpf.LoadScratch{Dst: bpf.RegX, N: cellFrame}, bpf.LoadIndirect{Off: 1, Size: 1}}
	for i, choice := range choices {
		p = append(p,
			bpf.JumpIf{Cond: bpf.JumpBitsNotSet, Val: uint32(choice.flag), SkipTrue: 2},
			bpf.LoadConstant{Dst: bpf.RegA, Val: choice.offset},
			bpf.Jump{Skip: uint32(3*(len(choices)-1-i) + 1)},
		)
	}
	return append(p, bpf.LoadConstant{Dst: bpf.RegA, Val: otherwise}, bpf.ALUOpX{Op: bpf.ALUOpAdd}, bpf.TAX{})
}

type comparison struct {
	load bpf.Instruction
	want uint32
}

// acceptIf accepts the packet if every comparison holds, and otherwise goes on.
func acceptIf(all []comparison) []bpf.Instruction {
	var p []bpf.Instruction
	for i, c := range all {
		p = append(p, c.load, bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: c.want, SkipTrue: uint8(2*(len(all)-1-i) + 1)})
	}
	return append(p, accept)
}

// acceptBody accepts frames of one kind whose body, which X points at, begins with prefix.
func acceptBody(kind Kind, prefix []byte) []bpf.Instruction {
	all := []comparison{{bpf.LoadScratch{Dst: bpf.RegA, N: cellKind}, uint32(kind)}}
	var at uint32
	for chunk := range slices.Chunk(prefix, 2) {
		want := uint32(chunk[0])
		if len(chunk) == 2 {
			want = uint32(binary.BigEndian.Uint16(chunk))
		}
		all = append(all, comparison{bpf.LoadIndirect{Off: at, Size: len(chunk)}, want})
		at += uint32(len(chunk))
	}
	return acceptIf(all)
}
