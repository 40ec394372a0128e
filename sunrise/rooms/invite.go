package rooms

import (
	"cmp"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"fmt"
	"hash/crc32"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"airbridge/sunrise"
)

// ErrBadInvite is returned for text that is not an invite. The error never quotes it.
var ErrBadInvite = errors.New("not an invite")

const (
	scheme           = "sunrise"
	credentialPrefix = "room-"
)

var digits = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

// Secret is what the members of a room share. The server never learns it.
type Secret [16]byte

// NewSecret returns a random one.
func NewSecret() (s Secret) {
	rand.Read(s[:])
	return s
}

func (s Secret) derive(purpose string) []byte {
	key, _ := hkdf.Key(sha256.New, s[:], nil, "airbridge room "+purpose, sha256.Size) // Only a far longer key fails.
	return key
}

// Key returns the key that only the members have.
func (s Secret) Key() []byte { return s.derive("tunnel") }

// credential is what the server is shown, and Lock what it keeps.
func (s Secret) credential() string {
	return credentialPrefix + digits.EncodeToString(s.derive("credential"))
}

// Lock lets the server know a credential, and nothing more.
type Lock [sha256.Size]byte

// Lock returns the lock that the secret opens.
func (s Secret) Lock() Lock { return lockOf(s.credential()) }

func lockOf(credential string) Lock { return sha256.Sum256([]byte(credential)) }

// Invite is all that it takes to enter a room.
type Invite struct {
	// Address is the server's HOST:PORT.
	Address string
	// Pin is zero only for a server on loopback that has no TLS.
	Pin    sunrise.Pin
	Secret Secret
}

// String names the server and no more, so that an invite is not logged by accident.
func (i Invite) String() string { return scheme + "://" + i.Address + "/…" }

// Reveal returns the invite as it is handed to a friend.
func (i Invite) Reveal() string {
	return scheme + "://" + i.Address + "/" + digits.EncodeToString(checked(slices.Concat(i.Pin[:], i.Secret[:])))
}

// checked adds a check for slips of the hand.
func checked(b []byte) []byte {
	sum := crc32.ChecksumIEEE(b)
	return append(b, byte(sum>>8), byte(sum))
}

// ParseInvite reads an invite, with whatever white space, quotes or full stop a message has put in and around it.
func ParseInvite(text string) (i Invite, err error) {
	u, err := url.Parse(strings.Trim(strings.Join(strings.Fields(text), ""), "\"'`<>“”‘’."))
	if err != nil || u.Scheme != scheme || u.Hostname() == "" {
		return i, fmt.Errorf("%w: it does not begin with %s://HOST", ErrBadInvite, scheme)
	}
	const size = len(i.Pin) + len(i.Secret)
	b, err := digits.DecodeString(strings.ToLower(strings.Trim(u.Path, "/")))
	if err != nil || len(b) < size || !slices.Equal(b, checked(b[:size:size])) {
		return i, fmt.Errorf("%w: what follows the host is cut short or mistyped", ErrBadInvite)
	}
	address := net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), strconv.Itoa(sunrise.DefaultPort)))
	return Invite{address, sunrise.Pin(b), Secret(b[len(i.Pin):])}, nil
}

// Remote returns how the invite's holder reaches the server.
func (i Invite) Remote() sunrise.Remote {
	return sunrise.Remote{Address: i.Address, Pin: i.Pin, Credential: i.Secret.credential()}
}
