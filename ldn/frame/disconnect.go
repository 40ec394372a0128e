package frame

import (
	"bytes"
	"fmt"

	"airbridge/ldn"
)

const (
	disconnectPrefix = "\x00\x22\xaa\x01\x03\x00"
	disconnectSize   = 32
)

// Disconnect returns the message with which a host tells a station that its seat is gone.
func Disconnect(reason ldn.Reason) []byte {
	body := [disconnectSize]byte{byte(reason)}
	return append([]byte(disconnectPrefix), body[:]...)
}

// ParseDisconnect reads a disconnect, which is the payload of a packet of EtherType.
func ParseDisconnect(message []byte) (ldn.Reason, error) {
	body, ok := bytes.CutPrefix(message, []byte(disconnectPrefix))
	switch {
	case !ok:
		return 0, ErrOtherKind
	case len(body) < disconnectSize:
		return 0, fmt.Errorf("%w: the disconnect is cut short", ErrMalformed)
	}
	return ldn.Reason(body[0]), nil
}
