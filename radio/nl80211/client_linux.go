package nl80211

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"

	"github.com/mdlayher/genetlink"
	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"

	"airbridge/radio"
)

var native = binary.NativeEndian

// attributes writes the attributes of a command.
type attributes func(*netlink.AttributeEncoder)

func none(*netlink.AttributeEncoder) {}

// nest writes attributes inside another.
func nest(e *netlink.AttributeEncoder, kind uint16, inner attributes) {
	e.Nested(kind, func(e *netlink.AttributeEncoder) error {
		inner(e)
		return nil
	})
}

// client is an nl80211 socket.
type client struct {
	*genetlink.Conn
	family genetlink.Family
}

func dial() (*client, error) {
	conn, err := genetlink.Dial(&netlink.Config{Strict: true}) // Strict also turns on the kernel's error texts.
	if err != nil {
		return nil, fmt.Errorf("open a netlink socket: %w", err)
	}
	family, err := conn.GetFamily(unix.NL80211_GENL_NAME)
	if err != nil {
		_ = conn.Close()
		if errors.Is(err, os.ErrNotExist) {
			return nil, errNoWiFi
		}
		return nil, fmt.Errorf("find nl80211: %w", err)
	}
	return &client{conn, family}, nil
}

// request is a command, for an interface unless its index is zero.
type request struct {
	// what completes "could not …".
	what    string
	command uint8
	ifindex uint32
	write   attributes
}

func (r request) message() (genetlink.Message, error) {
	e := netlink.NewAttributeEncoder()
	if r.ifindex != 0 {
		e.Uint32(unix.NL80211_ATTR_IFINDEX, r.ifindex)
	}
	r.write(e)
	data, err := e.Encode()
	return genetlink.Message{Header: genetlink.Header{Command: r.command}, Data: data}, explain(r.what, err)
}

// do runs a command that has no reply.
func (c *client) do(r request) error {
	_, err := c.ask(r, netlink.Acknowledge)
	return err
}

// ask runs a command and returns its replies.
func (c *client) ask(r request, flags netlink.HeaderFlags) ([]genetlink.Message, error) {
	m, err := r.message()
	if err != nil {
		return nil, err
	}
	replies, err := c.Execute(m, c.family.ID, netlink.Request|flags)
	return replies, explain(r.what, err)
}

// fields are the attributes of a reply or an event, by type. A missing one reads as zero.
type fields map[uint16][]byte

func parseFields(data []byte) fields {
	f := fields{}
	if d, err := netlink.NewAttributeDecoder(data); err == nil {
		for d.Next() {
			f[d.Type()] = d.Bytes()
		}
	}
	return f
}

func (f fields) has(kind uint16) bool {
	_, ok := f[kind]
	return ok
}

func (f fields) nested(kind uint16) fields { return parseFields(f[kind]) }

func (f fields) text(kind uint16) string { return unix.ByteSliceToString(f[kind]) }

func (f fields) uint32(kind uint16) uint32 {
	if len(f[kind]) != 4 {
		return 0
	}
	return native.Uint32(f[kind])
}

func (f fields) uint16(kind uint16) uint16 {
	if len(f[kind]) != 2 {
		return 0
	}
	return native.Uint16(f[kind])
}

// causes gives the meaning of the kernel's error numbers here.
var causes = map[unix.Errno]error{
	unix.EPERM:      radio.ErrPrivilege,
	unix.EACCES:     radio.ErrPrivilege,
	unix.EROFS:      fmt.Errorf("%w: /proc/sys/net must be writable, to keep the machine's own traffic off the card", radio.ErrPrivilege),
	unix.ERFKILL:    radio.ErrBlocked,
	unix.ENETDOWN:   radio.ErrDown,
	unix.ENODEV:     radio.ErrDown,
	unix.ENXIO:      radio.ErrDown,
	unix.EOPNOTSUPP: radio.ErrUnsupported,
	unix.EBUSY:      fmt.Errorf("%w: another of its interfaces is up", radio.ErrBusy),
	unix.EALREADY:   fmt.Errorf("%w: another program took the new interface", radio.ErrBusy),
	unix.ENOTUNIQ:   fmt.Errorf("%w: another of its interfaces has this MAC address", radio.ErrBusy),
}

// explain says what was being done when the kernel refused, and what the refusal means.
func explain(what string, err error) error {
	if err == nil {
		return nil
	}
	if errno, ok := errors.AsType[unix.Errno](err); ok && causes[errno] != nil {
		return fmt.Errorf("could not %s: %w (%w)", what, causes[errno], errno)
	}
	return fmt.Errorf("could not %s: %w", what, err)
}
