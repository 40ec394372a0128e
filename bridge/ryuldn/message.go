package ryuldn

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"

	"airbridge/bridge/internal/netinfo"
	"airbridge/ldn"
)

const (
	magic      = "RLDN"
	version    = 1
	headerSize = 12
	// maxSize is one more than the longest message, header included.
	maxSize = 131072
)

// ErrMalformed is returned for bytes that are not a message of RyuLDN.
var ErrMalformed = errors.New("malformed RyuLDN message")

type kind uint8

// Those that a server has no use for, such as a host's offer to relay packets itself, are left out.
const (
	initialize       kind = 0
	create           kind = 2
	createPrivate    kind = 3
	syncNetwork      kind = 7
	reject           kind = 8
	rejectReply      kind = 9
	scan             kind = 10
	scanReply        kind = 11
	scanReplyEnd     kind = 12
	connect          kind = 13
	connectPrivate   kind = 14
	connected        kind = 15
	disconnect       kind = 16
	proxyConfig      kind = 17
	proxyConnect     kind = 18
	proxyData        kind = 20
	proxyDisconnect  kind = 21
	setAcceptPolicy  kind = 22
	setAdvertiseData kind = 23
	ping             kind = 254
	networkError     kind = 255
)

// fault is the body of a networkError.
type fault int32

const (
	faultFull fault = 2 + iota
	faultVersionTooLow
	faultVersionTooHigh
	faultFailed
	faultNotFound
	faultTimeout
	faultRejected
	faultKickFailed
)

func (f fault) Error() string { return fmt.Sprintf("RyuLDN error %d", int32(f)) }

// readMessage reads one message into a buffer, which it may grow, and returns the body.
func readMessage(r io.Reader, buffer []byte) (kind, []byte, error) {
	header := slices.Grow(buffer[:0], headerSize)[:headerSize]
	if _, err := io.ReadFull(r, header); err != nil {
		return 0, nil, err
	}
	k, size := kind(header[4]), binary.LittleEndian.Uint32(header[8:])
	if string(header[:len(magic)]) != magic || header[5] != version || size >= maxSize-headerSize {
		return 0, nil, fmt.Errorf("%w: its header is %x", ErrMalformed, header)
	}
	body := slices.Grow(header[:0], int(size))[:size]
	_, err := io.ReadFull(r, body)
	return k, body, err
}

func appendHeader(b []byte, k kind, size int) []byte {
	return binary.LittleEndian.AppendUint32(append(append(b, magic...), byte(k), version, 0, 0), uint32(size))
}

// message returns a message whose body has a fixed size.
func message[T any](k kind, body T) []byte {
	return netinfo.Append(appendHeader(nil, k, binary.Size(body)), body)
}

type identity struct {
	ID  [16]byte
	MAC ldn.MAC
}

type security struct {
	Mode, Size uint16
	Passphrase [ldn.MaxPassphrase]byte
}

func (s *security) passphrase() []byte {
	return append([]byte{}, s.Passphrase[:min(s.Size, ldn.MaxPassphrase)]...)
}

type user struct {
	Name netinfo.Name
	_    [15]byte
}

type networkConfig struct {
	netinfo.Intent
	Channel    uint16
	Limit      uint8
	_          byte
	AppVersion uint16
	_          [10]byte
}

// parameter fixes a private network's identity beforehand.
type parameter struct {
	SecurityParameter [16]byte
	Session           ldn.SessionID
}

// The application data follows either request to create.
type (
	createRequest struct {
		Security    security
		User        user
		Network     networkConfig
		GameVersion [16]byte
		_           [0x18]byte
	}
	createPrivateRequest struct {
		Security  security
		Parameter parameter
		User      user
		Network   networkConfig
		_         [0x60 + 0x28]byte
	}
)

type (
	connectRequest struct {
		Security   security
		User       user
		AppVersion uint32
		_          [8]byte
		Network    netinfo.Network
	}
	connectPrivateRequest struct {
		Security   security
		Parameter  parameter
		User       user
		AppVersion uint32
		_          [8]byte
		Network    networkConfig
	}
)

type rejection struct{ Slot, Reason uint32 }

type addressConfig struct{ Addr, Mask netinfo.Addr }

type pingBody struct{ Requester, ID uint8 }

// filter says which networks a scan wants.
type filter struct {
	netinfo.Intent
	Session ldn.SessionID
	Type    uint32
	BSSID   ldn.MAC
	SSID    netinfo.SSID
	_       [16]byte
	Flags   uint32
}

func (f *filter) matches(n *netinfo.Network) bool {
	for bit, same := range []bool{
		f.Communication == n.Communication, f.Session == n.Session, f.Type&uint32(n.Type) != 0,
		f.BSSID == n.BSSID, f.SSID == n.SSID, f.Scene == n.Scene,
	} {
		if f.Flags>>bit&1 != 0 && !same {
			return false
		}
	}
	return true
}

const (
	routeSize   = 16
	protocolUDP = 17
)

// parseData reads the body of a proxyData. The payload points into it.
func parseData(b []byte) (d ldn.Datagram, protocol uint32, err error) {
	if len(b) < routeSize+4 || binary.LittleEndian.Uint32(b[routeSize:]) > uint32(len(b)-routeSize-4) {
		return d, 0, fmt.Errorf("%w: a packet is cut short", ErrMalformed)
	}
	endpoint := func(b []byte) netip.AddrPort {
		return netip.AddrPortFrom(netinfo.Addr(b).Addr(), binary.LittleEndian.Uint16(b[4:]))
	}
	d = ldn.Datagram{Source: endpoint(b), Destination: endpoint(b[6:]), Payload: b[routeSize+4:][:binary.LittleEndian.Uint32(b[routeSize:])]}
	return d, binary.LittleEndian.Uint32(b[12:]), nil
}

// appendData adds a whole proxyData to b.
func appendData(b []byte, d ldn.Datagram) []byte {
	b = appendHeader(b, proxyData, routeSize+4+len(d.Payload))
	for _, endpoint := range [...]netip.AddrPort{d.Source, d.Destination} {
		addr := netinfo.NewAddr(endpoint.Addr())
		b = binary.LittleEndian.AppendUint16(append(b, addr[:]...), endpoint.Port())
	}
	b = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(b, protocolUDP), uint32(len(d.Payload)))
	return append(b, d.Payload...)
}
