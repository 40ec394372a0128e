package mitm

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"airbridge/bridge/internal/netinfo"
	"airbridge/ldn"
)

// Port is that of ldn_mitm, for UDP and TCP.
const Port = 11452

const (
	magic      = "\x00\x14\x45\x11"
	headerSize = 12
	// maxSize bounds a packet with its header, and a body once expanded.
	maxSize = 2048
)

// ErrMalformed is returned for bytes that are not a packet of ldn_mitm.
var ErrMalformed = errors.New("malformed ldn_mitm packet")

type kind uint8

const (
	scan kind = iota
	scanResponse
	connect
	syncNetwork
)

// packet is a message, with its body expanded.
type packet struct {
	kind kind
	body []byte
}

// bytes returns the packet as ldn_mitm sends it: compressed, unless that makes it longer.
func (p packet) bytes() []byte {
	b := append(make([]byte, 0, headerSize+len(p.body)), magic...)
	body, isCompressed, expanded := p.body, byte(0), 0
	if short := compress(p.body); len(p.body) > 0 && len(short) <= len(p.body) {
		body, isCompressed, expanded = short, 1, len(p.body)
	}
	b = binary.LittleEndian.AppendUint16(append(b, byte(p.kind), isCompressed), uint16(len(body)))
	return append(binary.LittleEndian.AppendUint32(b, uint32(expanded)), body...)
}

// compress writes each run of 1 to 256 zeros as a zero and a count.
func compress(plain []byte) (b []byte) {
	for len(plain) > 0 {
		run := min(len(plain)-len(bytes.TrimLeft(plain, "\x00")), 256)
		if b = append(b, plain[0]); run > 0 {
			b = append(b, byte(run-1))
		}
		plain = plain[max(run, 1):]
	}
	return b
}

func expand(b []byte) (plain []byte, err error) {
	for i := 0; i < len(b); i++ {
		if plain = append(plain, b[i]); b[i] == 0 {
			if i++; i == len(b) {
				return nil, fmt.Errorf("%w: a run of zeros has no count", ErrMalformed)
			}
			plain = append(plain, make([]byte, b[i])...)
		}
		if len(plain) > maxSize {
			return nil, fmt.Errorf("%w: it expands to over %d bytes", ErrMalformed, maxSize)
		}
	}
	return plain, nil
}

// readPacket reads one packet, and no more.
func readPacket(r io.Reader) (p packet, err error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return p, err
	}
	size, expanded := binary.LittleEndian.Uint16(header[6:]), binary.LittleEndian.Uint16(header[8:])
	if string(header[:len(magic)]) != magic || size > maxSize-headerSize {
		return p, fmt.Errorf("%w: its header is %x", ErrMalformed, header)
	}
	p = packet{kind(header[4]), make([]byte, size)}
	if _, err := io.ReadFull(r, p.body); err != nil || header[5] == 0 {
		return p, err
	}
	if p.body, err = expand(p.body); err == nil && len(p.body) != int(expanded) {
		err = fmt.Errorf("%w: it expands to %d bytes, not %d", ErrMalformed, len(p.body), expanded)
	}
	return p, err
}

// network reads the body of a scanResponse or a syncNetwork.
func (p packet) network() (ldn.Network, error) {
	info, _, err := netinfo.Parse[netinfo.Network](p.body)
	if err != nil {
		return ldn.Network{}, err
	}
	return info.Network()
}

// networkPacket returns a scanResponse or a syncNetwork. Stations pass over a host that has no name.
func networkPacket(k kind, info netinfo.Network) []byte {
	if host := &info.Nodes[0]; host.Name.String() == "" {
		copy(host.Name[:], "Player")
	}
	return packet{k, netinfo.Append(nil, info)}.bytes()
}
