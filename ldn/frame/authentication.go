package frame

import (
	"bytes"
	"fmt"

	"airbridge/ldn"
	"airbridge/ldn/keys"
)

const (
	authenticationPrefix = "\x00\x22\xaa\x01\x02\x00"
	authHeaderSize       = 72
	// challengeVersion is the first version whose payloads have room for the challenge.
	challengeVersion = 3
)

// Status is a host's verdict on a request.
type Status uint8

// The verdicts.
const (
	StatusSuccess      Status = 0
	StatusDenied       Status = 1
	StatusMalformed    Status = 2
	StatusBadVersion   Status = 4
	StatusBadChallenge Status = 6
)

func (s Status) String() string {
	switch s {
	case StatusSuccess:
		return "accepted"
	case StatusDenied:
		return "its accept policy does not allow this station"
	case StatusMalformed:
		return "it took the request for malformed"
	case StatusBadVersion:
		return "it does not serve this LDN version"
	case StatusBadChallenge:
		return "it rejected the challenge"
	}
	return fmt.Sprintf("status %d", uint8(s))
}

// AuthHeader is the clear part of an authentication request or response.
type AuthHeader struct {
	// Protocol is 3 if the payload is encrypted, and otherwise 1.
	Protocol     ldn.Protocol
	Version      uint8
	Status       Status
	IsResponse   bool
	ID           ldn.ID
	ServerRandom [16]byte
	// ClientRandom is picked by the station and echoed by the host.
	ClientRandom [16]byte
}

// ParseAuthHeader reads the header of an authentication message, which is the payload of a packet of EtherType.
func ParseAuthHeader(message []byte) (AuthHeader, error) {
	b, ok := bytes.CutPrefix(message, []byte(authenticationPrefix))
	if !ok {
		return AuthHeader{}, ErrOtherKind
	}
	if len(b) < authHeaderSize {
		return AuthHeader{}, fmt.Errorf("%w: the authentication header is cut short", ErrMalformed)
	}
	h := AuthHeader{
		Protocol: ldn.Protocol1, Version: b[0], Status: Status(b[2]), IsResponse: b[3] != 0,
		ID: parseID(b[8:], le), ServerRandom: [16]byte(b[0x28:]), ClientRandom: [16]byte(b[0x38:]),
	}
	if b[5] != 0 {
		h.Protocol = ldn.Protocol3
	}
	return h, nil
}

// statedSize returns the length of a message whose header is whole.
func statedSize(message []byte) int {
	header := message[len(authenticationPrefix):]
	size := len(authenticationPrefix) + authHeaderSize + int(header[1]) + int(header[4])<<8
	if header[5] != 0 {
		size += tagSize
	}
	return size
}

// TrimAuthentication returns a message without what a card or a capture may leave after it.
func TrimAuthentication(message []byte) []byte {
	if _, err := ParseAuthHeader(message); err != nil {
		return message
	}
	return message[:min(len(message), statedSize(message))]
}

// openAuth returns the header and the plain payload of a message that must be a response, or must not.
func openAuth(message []byte, isResponse bool, set *keys.Set) (AuthHeader, []byte, error) {
	h, err := ParseAuthHeader(message)
	if err != nil {
		return h, nil, err
	}
	if h.IsResponse != isResponse {
		return h, nil, fmt.Errorf("%w: a request and a response are mixed up", ErrMalformed)
	}
	header, payload := message[len(authenticationPrefix):][:authHeaderSize], message[len(authenticationPrefix)+authHeaderSize:]
	if len(message) != statedSize(message) {
		return h, nil, fmt.Errorf("%w: the authentication's size does not match its packet", ErrMalformed)
	}
	if h.Protocol != ldn.Protocol3 {
		return h, payload, nil
	}
	deriver, err := set.For(h.Protocol)
	if err != nil {
		return h, nil, err
	}
	payload, err = openGCM(deriver.Authentication(h.ClientRandom), header[:12], payload, header)
	return h, payload, err
}

func (h *AuthHeader) seal(isResponse bool, payload []byte, set *keys.Set) ([]byte, error) {
	message := append([]byte(authenticationPrefix), make([]byte, authHeaderSize)...)
	header := message[len(authenticationPrefix):]
	header[0], header[1], header[2], header[4] = h.Version, byte(len(payload)), byte(h.Status), byte(len(payload)>>8)
	if isResponse {
		header[3] = 1
	}
	putID(header[8:], h.ID, le)
	copy(header[0x28:], h.ServerRandom[:])
	copy(header[0x38:], h.ClientRandom[:])
	if h.Protocol == ldn.Protocol3 {
		deriver, err := set.For(h.Protocol)
		if err != nil {
			return nil, err
		}
		header[5] = 1
		payload = sealGCM(deriver.Authentication(h.ClientRandom), header[:12], payload, header)
	}
	return append(message, payload...), nil
}

const (
	shortRequestSize = 0x40
	requestSize      = 0x64
	responseSize     = 0x84
)

// Request is a station's request for a seat.
type Request struct {
	AuthHeader
	Name       string
	AppVersion uint16
	Platform   ldn.Platform
	// Challenge is nil if there is none. Version 2 has no room for one.
	Challenge *ChallengeRequest
}

// ParseRequest reads a request. On an error it returns as much of the header as there is,
// and on ErrBadChallenge everything but the challenge.
func ParseRequest(message []byte, set *keys.Set) (Request, error) {
	h, b, err := openAuth(message, false, set)
	r := Request{AuthHeader: h}
	if err != nil {
		return r, err
	}
	if len(b) < shortRequestSize {
		return r, fmt.Errorf("%w: the request is cut short", ErrMalformed)
	}
	r.Name, r.AppVersion, r.Platform = parseName(b), be.Uint16(b[0x20:]), ldn.Platform(b[0x22])
	if h.Version >= challengeVersion && len(b) > requestSize {
		r.Challenge, err = parseChallengeRequest(b[requestSize:])
	}
	return r, err
}

// Marshal returns the message.
func (r *Request) Marshal(set *keys.Set) ([]byte, error) {
	b := make([]byte, requestSize)
	putName(b, r.Name)
	be.PutUint16(b[0x20:], r.AppVersion)
	b[0x22] = byte(r.Platform)
	if r.Version < challengeVersion {
		b = b[:shortRequestSize]
	} else if r.Challenge != nil {
		b = append(b, r.Challenge.marshal()...)
	}
	return r.seal(false, b, set)
}

// Response is a host's answer to a Request.
type Response struct {
	AuthHeader
	Platform ldn.Platform
	// Challenge is nil if there is none, as in a refusal.
	Challenge *ChallengeResponse
}

// ParseResponse reads a response.
func ParseResponse(message []byte, set *keys.Set) (Response, error) {
	h, b, err := openAuth(message, true, set)
	r := Response{AuthHeader: h}
	if err != nil || len(b) == 0 {
		return r, err
	}
	if r.Platform = ldn.Platform(b[0]); len(b) > responseSize {
		r.Challenge, err = parseChallengeResponse(b[responseSize:])
	}
	return r, err
}

// Marshal returns the message.
func (r *Response) Marshal(set *keys.Set) ([]byte, error) {
	b := make([]byte, responseSize)
	b[0] = byte(r.Platform)
	if r.Version < challengeVersion {
		b = nil
	} else if r.Challenge != nil {
		b = append(b, r.Challenge.marshal()...)
	}
	return r.seal(true, b, set)
}
